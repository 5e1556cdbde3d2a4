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

function signInLink(token, me) {
  const link = new URL(`${(me.publicUrl ?? location.origin).replace(/\/$/, "")}/?token=${token}`);
  const local = ["127.0.0.1", "localhost", "[::1]"].includes(link.hostname);
  return [
    secret("Sign-in link", link.href),
    local && h("small", "This link works only on this computer. For people elsewhere, set publicUrl in Settings."),
  ];
}

async function invite(me, refresh) {
  const content = [
    h("p", "They get a chat of their own on this page, and see nothing of yours."),
    nameField("Name", { required: true }),
  ];
  const make = ({ name }) => api.post("/tokens", { user: name.trim(), role: "guest" });
  const made = await dialog("Invite a guest", content, "Create link", make);
  if (!made) return;
  const shown = [
    h(
      "p",
      "It is shown only this once, and whoever has it can chat as this guest. To try it yourself, use a private window.",
    ),
    signInLink(made.token, me),
  ];
  await dialog("Send them this link", shown, "Done", () => true, { cancel: false });
  await refresh();
}

async function issue(me, refresh) {
  const roles = [
    h("option", { value: "guest" }, "Guest: only their own chat"),
    h("option", { value: "owner" }, "Owner: everything that you can do"),
  ];
  const content = [nameField("Name", { required: true }), field("Role", h("select", { name: "role" }, roles))];
  const make = ({ name, role }) => api.post("/tokens", { user: name.trim(), role });
  const made = await dialog("New token", content, "Create", make);
  if (!made) return;
  const shown = [
    h("p", "It is shown only this once. Whoever has the link or the token can sign in."),
    signInLink(made.token, me),
    secret("Token", made.token),
  ];
  await dialog("Copy the token now", shown, "Done", () => true, { cancel: false });
  await refresh();
}

async function revoke({ id, user }, refresh) {
  const warning = "Whoever uses it is signed out at once. Their chats and memories stay.";
  const action = () => api.delete(url`/tokens/${id}`);
  if (await confirmed(`Revoke the token of ${user}?`, warning, "Revoke", action)) await refresh();
}

const tokenRow = (token, refresh) =>
  personRow(
    token.user,
    badge(token.role, token.role === "owner" ? "warn" : ""),
    [h("code", token.id), ` · ${relative(token.created)}`],
    tool("remove", `Revoke the token of ${token.user}`, () => revoke(token, refresh)),
  );

const rowsOf = (tokens, role, refresh) =>
  tokens.filter((each) => each.role === role).map((each) => tokenRow(each, refresh));

export const invited = (tokens, me, refresh) =>
  section(
    "On the web",
    rowsOf(tokens, "guest", refresh),
    "Invite someone with a link. They need only a browser.",
    button([icon("add"), "Invite a guest"], () => invite(me, refresh), { class: "primary" }),
  );

export const issued = (tokens, me, refresh) =>
  section(
    "Tokens",
    rowsOf(tokens, "owner", refresh),
    "A token lets another device or a script sign in to this page and the API.",
    button([icon("add"), "New token"], () => issue(me, refresh)),
  );
