// Tokens, for this page and for the API.

import { api, url } from "../../lib/api.js";
import { button, copy, dialog, field, h } from "../../lib/dom.js";
import { relative } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { badge, confirmed, section, tool } from "../../lib/rows.js";
import { nameField, personRow } from "./guests.js";

function secret(label, value) {
  const input = h("input", { value, readOnly: true, onfocus: () => input.select() });
  // The dialog covers toasts, so the outcome is shown in it.
  const outcome = h("small", { role: "status" });
  const take = async () => {
    input.select();
    outcome.textContent = await copy(value).then(
      () => "Copied.",
      (error) => error.message,
    );
  };
  const line = h(
    "div",
    { class: "secret" },
    field(label, input),
    tool("copy", `Copy the ${label.toLowerCase()}`, take),
  );
  return h("div", line, outcome);
}

async function issue(refresh) {
  const roles = [
    h("option", { value: "guest" }, "Guest: only their own chat"),
    h("option", { value: "owner" }, "Owner: everything that you can do"),
  ];
  const content = [nameField("Name", { required: true }), field("Role", h("select", { name: "role" }, roles))];
  const make = ({ name, role }) => api.post("/tokens", { user: name.trim(), role });
  const made = await dialog("New token", content, "Create", make);
  if (!made) return;
  const local = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);
  const shown = [
    h("p", "It is shown only this once. Whoever has the link or the token can sign in."),
    secret("Sign-in link", `${location.origin}/?token=${made.token}`),
    secret("Token", made.token),
    local &&
      h("small", "This link works only on this computer. For another, put in the address that it reaches you by."),
  ];
  await dialog("Copy the token now", shown, "Done", () => true, { cancel: false });
  await refresh();
}

async function revoke({ id, user }, refresh) {
  const warning = "Whoever uses it is signed out at once. Their chats and memories stay.";
  const action = () => api.delete(url`/tokens/${id}`);
  if (await confirmed(`Revoke the token of ${user}?`, warning, "Revoke", action)) await refresh();
}

export const issued = (tokens, refresh) =>
  section(
    "Tokens",
    tokens.map((each) =>
      personRow(
        each.user,
        badge(each.role, each.role === "owner" ? "warn" : ""),
        [h("code", each.id), ` · ${relative(each.created)}`],
        tool("remove", `Revoke the token of ${each.user}`, () => revoke(each, refresh)),
      ),
    ),
    "A token lets another person, device or script sign in to this page and the API.",
    button([icon("add"), "New token"], () => issue(refresh)),
  );
