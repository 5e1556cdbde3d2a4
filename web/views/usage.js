// What was spent: today against the cap, by day, and by model, cause and session.

import { api } from "../lib/api.js";
import { h, heading, tabs } from "../lib/dom.js";
import { count, dollars } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { zoneOffer } from "../lib/zone.js";
import { chart, dayName } from "./usage/chart.js";
import { blockNotices, dearestFirst, gauge, summed, table, tile, totals } from "./usage/parts.js";
import { today } from "./usage/today.js";

const SPANS = { 7: "7 days", 30: "30 days", 90: "90 days", 365: "A year" };

function byDay({ days, cap, models }, signal) {
  const shares = (day) => dearestFirst(day.models).map(([name, each]) => h("p", `${name} ${dollars(each.usd)}`));
  const rows = days.filter((day) => day.requests).map((day) => [dayName(day.day), shares(day), dollars(day.usd)]);
  return h(
    "section",
    { class: "card stack" },
    h("h2", "Spend by day"),
    chart(
      days,
      dearestFirst(models).map(([name]) => name),
      cap,
      signal,
    ),
    h("details", h("summary", "Show as a table"), table("Spend by day", ["Day", "Models", "Spend"], rows.reverse())),
  );
}

export default async function (root, { me, signal, path }) {
  const days = path[0] === "today" || Object.hasOwn(SPANS, path[0]) ? path[0] : "30";
  const nav = tabs("usage", { ...SPANS, today: "Today" }, days);
  nav.prepend(nav.lastChild); // An object lists its numbers first.
  root.append(heading("Usage", nav));
  if (days === "today") {
    const { element, refresh } = await today(me, signal);
    return root.append(element, zoneOffer(me, refresh));
  }
  const report = await api.get("/usage", { days });
  const all = summed(report.days);
  root.append(
    ...blockNotices(report.blocked),
    h(
      "div",
      { class: "tiles" },
      gauge("Today", report.today.usd, report.cap, "cap", report.blocked.length > 0),
      tile(`Last ${days} days`, dollars(all.usd), h("small", `${dollars(all.usd / days)} a day`)),
      tile("Tokens in", count(all.inputTokens), h("small", `${count(all.cachedTokens)} cached`)),
      tile(
        "Tokens out",
        count(all.outputTokens),
        h("small", `in ${count(all.requests)} ${all.requests === 1 ? "request" : "requests"}`),
      ),
    ),
  );
  if (!all.requests) {
    const hint = "Once the agent asks a model, its cost shows here by day, model, cause and session.";
    return root.append(
      h("div", { class: "card empty" }, icon("usage"), h("h2", "Nothing spent in these days"), h("p", hint)),
    );
  }
  if (report.unpriced.length) {
    const text = `No price is known for ${report.unpriced.join(", ")}, so the sums may be wrong. Set "price" for its provider in symbiote.json.`;
    root.append(h("p", { class: "card unpriced" }, text));
  }
  const link = (id) => (id ? h("a", { href: `#/chat/${encodeURIComponent(id)}` }, id) : "No session");
  root.append(
    byDay(report, signal),
    totals("Model", report.models),
    totals("Cause", report.causes),
    totals("Session", report.sessions, link),
  );
}
