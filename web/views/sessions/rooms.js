// Rooms, and the threads of one.

import { api, url } from "../../lib/api.js";
import { button, dialog, field, h } from "../../lib/dom.js";
import { icon } from "../../lib/icons.js";
import { live } from "../../lib/live.js";
import { badge, confirmed, row, section, tool } from "../../lib/rows.js";
import { openChat, sessionRow } from "./row.js";

const description = (value) => field("Description", h("input", { name: "description", value, maxLength: 500 }));
const webhook = (hint) =>
  field("Discord webhook", h("input", { name: "webhook", type: "url", autocomplete: "off" }), hint);
const MIRROR = "Optional. What the agent writes here is copied to that Discord channel.";
const marks = (room) => [
  room.builtIn && badge("built in"),
  room.mirrored && badge("mirrored", room.problem ? "bad" : "good"),
];

export function newRoom() {
  const name = h("input", { name: "name", required: true, maxLength: 32, autocapitalize: "none" });
  const content = [field("Name", name, "Small letters, digits and hyphens."), description(""), webhook(MIRROR)];
  return dialog("New room", content, "Create", async (values) => {
    const made = await api.post("/rooms", { ...values, name: values.name.trim() });
    location.assign(url`#/sessions/rooms/${made.name}`);
  });
}

async function edit(room, refresh) {
  const content = [
    description(room.description),
    webhook(room.mirrored ? "One is saved, and is never shown. Leave this empty to keep it." : MIRROR),
    room.mirrored && h("label", { class: "row" }, h("input", { type: "checkbox", name: "stop" }), "Stop mirroring"),
  ];
  const save = (values) =>
    api.put(url`/rooms/${room.name}`, {
      description: values.description,
      webhook: values.stop ? "" : values.webhook || null,
    });
  if (await dialog(`Edit #${room.name}`, content, "Save", save)) await refresh();
}

async function remove(room, refresh) {
  const warning = "The room and its mirror go. Its threads stay, and a search of the chats finds them.";
  const action = () => api.delete(url`/rooms/${room.name}`);
  if (await confirmed(`Delete #${room.name}?`, warning, "Delete", action)) await refresh();
}

function newThread(room) {
  const input = h("input", { name: "name", required: true, maxLength: 64 });
  return dialog("New thread", field("Name", input, "It is kept from its first message on."), "Open", (values) => {
    const name = values.name.trim().replace(/\s+/g, "-");
    if (!/^[a-z0-9][\w.-]*$/i.test(name)) {
      throw new Error("A thread's name has letters from A to Z, digits and -_., and starts with a letter or digit.");
    }
    openChat(`${room.sessionId}:${name}`);
  });
}

const roomRow = (room, name, refresh, afterDelete) =>
  row(
    [name, marks(room)],
    [room.description, room.problem && h("span", { class: "problem match" }, room.problem)],
    tool("edit", `Edit #${room.name}`, () => edit(room, refresh)),
    !room.builtIn && tool("remove", `Delete #${room.name}`, () => remove(room, afterDelete)),
  );

export async function rooms(signal) {
  const draw = (found, refresh) => {
    const link = ({ name }) => h("a", { href: url`#/sessions/rooms/${name}` }, `#${name}`);
    const rows = found.rooms.map((each) => roomRow(each, link(each), refresh, refresh));
    return h("ul", { class: "list", ariaLabel: "Rooms" }, rows);
  };
  const about = h("p", { class: "muted" }, "A room keeps the threads on one subject together. Guests cannot see it.");
  return [about, (await live(signal, 60, () => api.get("/rooms"), draw)).element];
}

export async function room(name, signal) {
  const leave = () => location.assign("#/sessions/rooms");
  const draw = (found, refresh) => [
    h("ul", { class: "list" }, roomRow(found, `#${name}`, refresh, leave)),
    h("div", h("a", { class: "button primary", href: url`#/chat/${found.sessionId}` }, `Write in #${name}`)),
    section(
      "Threads",
      found.threads.map((each) =>
        sessionRow({ ...each, id: each.sessionId, title: each.name || "Main thread" }, refresh),
      ),
      "Nothing has been written here yet.",
      button([icon("add"), "New thread"], () => newThread(found)),
    ),
  ];
  return [(await live(signal, 60, () => api.get(url`/rooms/${name}`), draw)).element];
}
