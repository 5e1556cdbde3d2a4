// What was spent: today against the cap, by day, and by model, cause and session.

import { api } from "../lib/api.js";
import { h, heading, tabs } from "../lib/dom.js";
import { count, dollars } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { chart, dayName } from "./usage/chart.js";

const SPANS = { 7: "7 days", 30: "30 days", 90: "90 days", 365: "A year" };
const MOST_ROWS = 12;

const dearestFirst = (sums) => Object.entries(sums).sort(([, a], [, b]) => b.usd - a.usd || b.requests - a.requests);
const tile = (name, value, ...more) => h("div", { class: "card" }, h("small", name), h("b", value), more);

function today({ today: { usd }, cap }) {
  const share = cap ? Math.min(1, usd / cap) : 1;
  const bar = h("span", { class: share >= 1 ? "full" : share >= 0.8 ? "near" : "" });
  bar.style.width = `${share * 100}%`;
  return tile("Today", dollars(usd), h("small", `of the ${dollars(cap)} cap`), h("div", { class: "meter" }, bar));
}

function table(title, columns, rows) {
  const row = ([name, ...cells]) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      cells.map((cell) => h("td", cell)),
    );
  const head = h(
    "tr",
    columns.map((name) => h("th", { scope: "col" }, name)),
  );
  return h("table", { ariaLabel: title }, h("thead", head), h("tbody", rows.map(row)));
}

function totals(noun, sums, nameOf = (name) => name) {
  const entries = dearestFirst(sums);
  const rows = entries.slice(0, MOST_ROWS).map(([name, each]) => [nameOf(name), each]);
  const rest = entries.slice(MOST_ROWS).map(([, each]) => each);
  if (rest.length) rows.push([`${rest.length} more`, summed(rest)]);
  const cells = ([name, each]) => [
    name,
    count(each.requests),
    count(each.inputTokens),
    count(each.outputTokens),
    dollars(each.usd),
  ];
  const title = `By ${noun.toLowerCase()}`;
  return h(
    "section",
    { class: "card stack totals" },
    h("h2", title),
    table(title, [noun, "Requests", "Tokens in", "Tokens out", "Spend"], rows.map(cells)),
  );
}

function summed(all) {
  const keys = ["usd", "requests", "inputTokens", "outputTokens", "cachedTokens"];
  return Object.fromEntries(keys.map((key) => [key, all.reduce((sum, each) => sum + each[key], 0)]));
}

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

export default async function (root, { signal, path }) {
  const days = Object.hasOwn(SPANS, path[0]) ? path[0] : "30";
  root.append(heading("Usage", tabs("usage", SPANS, days)));
  const report = await api.get("/usage", { days });
  const all = summed(report.days);
  root.append(
    h(
      "div",
      { class: "tiles" },
      today(report),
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
