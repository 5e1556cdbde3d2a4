// Today's spend against the cap: by whom, and on what.

import { api, url } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, dollars, moment } from "../../lib/format.js";
import { live } from "../../lib/live.js";
import { empty } from "../../lib/rows.js";
import { zoneOf } from "../../lib/zone.js";
import { blockNotices, gauge, summed, tile, totals } from "./parts.js";

const personOf = ({ forGuest, guest }) => (forGuest ? (guest ? `${guest} (guest)` : "Other guests") : "You");
const sumOf = (items) => summed(items.map((item) => item.totals));

const by = (items, keyOf) =>
  Object.fromEntries([...Map.groupBy(items, keyOf)].map(([key, group]) => [key, sumOf(group)]));

function draw({ ends, usd, cap, guestsUsd, guestsCap, blocked, items }, me) {
  const all = sumOf(items);
  const titles = new Map(items.map((item) => [item.session, item.title]));
  const chat = (id) => (titles.get(id) ? h("a", { href: url`#/chat/${id}` }, titles.get(id)) : id || "No chat");
  const tiles = h(
    "div",
    { class: "tiles" },
    gauge("Today", usd, cap, "cap", blocked.length > 0),
    tile("Left", dollars(Math.max(0, cap - usd)), h("small", `until ${moment(ends, zoneOf(me))}`)),
    guestsUsd > 0 && gauge("Guests", guestsUsd, guestsCap, "share", blocked.length > 0),
    tile("Requests", count(all.requests), h("small", `${count(all.inputTokens + all.outputTokens)} tokens`)),
  );
  const tables = [
    totals("Person", by(items, personOf)),
    totals(
      "Chat",
      by(items, (item) => item.session),
      chat,
    ),
    totals(
      "Cause",
      by(items, (item) => item.cause),
    ),
    totals(
      "Model",
      by(items, (item) => item.model),
    ),
  ];
  const none = empty("usage", "Nothing spent today", "Each request to a model shows here, with who it was for.");
  return [blockNotices(blocked), tiles, items.length ? tables : none];
}

export const today = (me, signal) =>
  live(
    signal,
    5,
    () => api.get("/usage/today"),
    (day) => draw(day, me),
  );
