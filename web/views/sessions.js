// Chats from every channel, and the rooms.

import { newId } from "../lib/api.js";
import { button, dialog, field, h, heading, tabs } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { chats } from "./sessions/chats.js";
import { newRoom, room, rooms } from "./sessions/rooms.js";
import { openChat } from "./sessions/row.js";

const openById = () =>
  dialog(
    "Open by id",
    field("Session id", h("input", { name: "id", required: true }), "An id that is not in use begins a new chat."),
    "Open",
    (values) => {
      const id = values.id.trim();
      if (!/^(?!\.)[\w.:@-]{1,128}$/.test(id)) {
        throw new Error("An id is 1 to 128 letters, digits and -_.:@, and does not start with a dot.");
      }
      openChat(id);
    },
  );

export default async function (root, { me, signal, path: [part, name] }) {
  const inRooms = part === "rooms";
  const add = (label, action) => button([icon("add"), label], action, { class: "primary" });
  const actions = inRooms
    ? [add("New room", newRoom)]
    : [button("Open by id", openById), add("New chat", () => openChat(`web-${newId().split("-", 2).join("")}`))];
  root.append(heading("Sessions", actions), tabs("sessions", { "": "Chats", rooms: "Rooms" }, inRooms ? part : ""));
  root.append(...(await (inRooms ? (name ? room(name, signal) : rooms(signal)) : chats(me, signal))));
}
