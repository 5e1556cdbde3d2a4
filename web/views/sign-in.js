// Asks for a token over whatever is on the page, so that nothing typed there is lost.

import { api } from "../lib/api.js";
import { dialog, field, h } from "../lib/dom.js";

let open = false;

/** Gives true once signed in; false if it is already asking. */
export async function signIn() {
  if (open) return false;
  open = true;
  const content = [
    h(
      "p",
      { class: "muted" },
      "You are signed out. Open the link that ",
      h("code", "symbiote start"),
      " printed, or paste your token. The owner's is ",
      h("code", "SYMBIOTE_TOKEN"),
      " in the ",
      h("code", ".env"),
      " file.",
    ),
    field("Token", h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" })),
  ];
  // Browsers let a second Escape close any dialog.
  while (!(await dialog("Sign in", content, "Sign in", (values) => api.post("/login", values), { cancel: false })));
  open = false;
  return true;
}
