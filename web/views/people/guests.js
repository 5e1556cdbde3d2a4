// Guests on the chat channels, and the strangers who wrote.

import { api, url } from "../../lib/api.js";
import { channelName, services } from "../../lib/channels.js";
import { button, dialog, field, h } from "../../lib/dom.js";
import { relative } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { badge, confirmed, row, section, tool } from "../../lib/rows.js";

const SAME = "Accounts and tokens with the same name are one guest, and share one memory.";
const nameOf = (account) => account.name || account.id;

export function personRow(name, mark, detail, ...actions) {
  const element = row([name, mark], detail, ...actions);
  element.prepend(h("span", { class: "avatar", ariaHidden: "true" }, [...name][0].toUpperCase()));
  return element;
}

const accountRow = (account, ...actions) =>
  personRow(
    nameOf(account),
    account.as && badge(`as ${account.as}`),
    [
      `${channelName(account.channel)} · ${relative(account.at)}`,
      account.name && h("code", { class: "account" }, account.id),
    ],
    ...actions,
  );

export function nameField(label, props = {}) {
  const rule = "Letters, digits, spaces and .@+-_, starting with a letter or digit.";
  const pattern = String.raw`\s*[\p{L}\p{N}_][\p{L}\p{N}_ .@+\-]*`;
  return field(label, h("input", { name: "name", maxLength: 64, pattern, title: rule, ...props }), SAME);
}

const admit = ({ channel, id }, name = "") => api.post("/people", { channel, id, as: name.trim() || null });

async function add(refresh) {
  const options = services.map(({ name, title }) => h("option", { value: name }, title));
  const content = [
    field("Channel", h("select", { name: "channel" }, options)),
    field(
      "Account",
      h("input", { name: "id", required: true }),
      "Their user id on that service, or a number with its country code.",
    ),
    nameField("Name (optional)"),
  ];
  const submit = ({ channel, id, name }) => admit({ channel, id: id.trim() }, name);
  if (await dialog("Admit a guest", content, "Admit", submit)) await refresh();
}

async function link(guest, refresh) {
  const content = nameField("Name", { value: guest.as ?? "", required: true });
  if (await dialog(`Link ${nameOf(guest)}`, content, "Link", ({ name }) => admit(guest, name))) await refresh();
}

const drop = (account) => api.delete(url`/people/${account.key}`);

async function remove(guest, refresh) {
  const warning = "This account will get no more answers. Its chats and memories stay.";
  if (await confirmed(`Remove ${nameOf(guest)}?`, warning, "Remove", () => drop(guest))) await refresh();
}

export const asking = (requests, refresh) =>
  section(
    "Asking to talk",
    requests.map((each) =>
      accountRow(
        each,
        button("Admit", () => admit(each).then(refresh), { class: "primary", ariaLabel: `Admit ${nameOf(each)}` }),
        tool("close", `Dismiss ${nameOf(each)}`, () => drop(each).then(refresh)),
      ),
    ),
  );

export const admitted = (guests, refresh) =>
  section(
    "In chat apps",
    guests.map((each) =>
      accountRow(
        each,
        tool("edit", `Link ${nameOf(each)}`, () => link(each, refresh)),
        tool("remove", `Remove ${nameOf(each)}`, () => remove(each, refresh)),
      ),
    ),
    "Nobody has been admitted here. A stranger who writes gets no answer, and shows up on this page.",
    button([icon("add"), "Admit a guest"], () => add(refresh)),
  );
