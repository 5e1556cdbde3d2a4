// Asks for a token over whatever is on the page, so that nothing typed there is lost.

import { api } from "../lib/api.js";
import { dialog, field, h } from "../lib/dom.js";

/** Signs in with the token in the address, if there is one. Gives true if that has signed somebody else out. */
export async function openLink() {
  const token = new URLSearchParams(location.search).get("token");
  if (!token) return false;
  history.replaceState(null, "", `/${location.hash}`);
  if ((await api.post("/login", { token, replace: false })).ok) return false;
  const { role, user } = await api.get("/me");
  const content = [
    h("p", `You are signed in as ${role === "owner" ? "the owner" : user}. This guest's link would sign you out.`),
    h("p", { class: "muted" }, "To try the link and stay signed in, open it in a private window."),
  ];
  return dialog("Switch to the guest?", content, "Sign in as the guest", () => api.post("/login", { token }));
}

/** Returns once signed in. */
export async function signIn() {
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
}
