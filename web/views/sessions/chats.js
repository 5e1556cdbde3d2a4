// The list of chats, with its search and its filter.

import { api } from "../../lib/api.js";
import { channelName } from "../../lib/channels.js";
import { button, h, toast } from "../../lib/dom.js";
import { live } from "../../lib/live.js";
import { badge, empty } from "../../lib/rows.js";
import { rename, sessionRow } from "./row.js";

const PAGE = 50;

function chatRow(session, me, refresh) {
  const title = session.title || session.id;
  const other = session.audience.startsWith("group:") ? "group" : "guest";
  const badges = [
    session.channel === "http" ? badge("Web") : badge(channelName(session.channel), "channel"),
    session.audience !== me.audience && badge(other, "warn"),
  ];
  return sessionRow({ ...session, title }, refresh, { badges, action: rename(session.id, title, refresh) });
}

export async function chats(me, signal) {
  const search = h("input", { type: "search", ariaLabel: "Search chats", placeholder: "Search chats", maxLength: 200 });
  const filter = h("select", { ariaLabel: "Channel" }, h("option", { value: "" }, "All channels"));
  let most = PAGE;
  let typing;

  async function load() {
    const [q, channel] = [search.value.trim(), filter.value];
    const { sessions } = await api.get("/sessions", { q });
    // A search reaches into rooms too: a thread whose room was deleted is found no other way.
    const all = sessions.filter((each) => !each.parent && (q || each.channel !== "room"));
    for (const name of new Set(all.map((each) => each.channel))) {
      const known = [...filter.options].some((option) => option.value === name);
      if (!known) filter.append(h("option", { value: name }, channelName(name)));
    }
    const found = all.filter((each) => !channel || each.channel === channel);
    return { found: found.slice(0, most), left: found.length - most, narrowed: Boolean(q || channel) };
  }

  function draw({ found, left, narrowed }, refresh) {
    if (!found.length && narrowed) return empty("sessions", "Nothing matches", "Try fewer words, or another channel.");
    if (!found.length)
      return empty("chat", "No chats yet", `Every chat with ${me.agent}, on any channel, is kept here.`);
    const more = () => {
      most += PAGE;
      return refresh();
    };
    const rows = found.map((each) => chatRow(each, me, refresh));
    return [
      h("ul", { class: "list", ariaLabel: "Chats" }, rows),
      left > 0 && button(`Show more (${left} left)`, more, { class: "more" }),
    ];
  }

  const list = await live(signal, 60, load, draw);
  const narrow = () => {
    most = PAGE;
    list.refresh().catch((error) => toast(error.message, "bad"));
  };
  filter.addEventListener("change", narrow);
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(narrow, 250);
  });
  return [h("div", { class: "filters", role: "search" }, search, filter), list.element];
}
