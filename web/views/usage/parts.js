// The tiles and tables of the Usage view.

import { h } from "../../lib/dom.js";
import { count, dollars } from "../../lib/format.js";

const MOST_ROWS = 12;

export const dearestFirst = (sums) =>
  Object.entries(sums).sort(([, a], [, b]) => b.usd - a.usd || b.requests - a.requests);
export const tile = (name, value, ...more) => h("div", { class: "card" }, h("small", name), h("b", value), more);

export const blockNotices = (blocked) => blocked.map((text) => h("div", { class: "card notice bad" }, h("p", text)));

/** A limit can block well before it is used up, as each request needs room for the most that it could cost. */
export function gauge(name, usd, limit, noun, blocked) {
  const share = limit ? Math.min(1, usd / limit) : 1;
  const state = blocked || share >= 1 ? "full" : share >= 0.8 ? "near" : "";
  const bar = h("span", { class: state });
  bar.style.width = `${share * 100}%`;
  return tile(
    name,
    [dollars(usd), blocked && [" ", h("span", { class: "badge bad" }, "Blocking")]],
    h("small", `of the ${dollars(limit)} ${noun}`),
    h("div", { class: `meter ${state}` }, bar),
  );
}

export function table(title, columns, rows) {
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

export function totals(noun, sums, nameOf = (name) => name) {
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

export function summed(all) {
  const keys = ["usd", "requests", "inputTokens", "outputTokens", "cachedTokens"];
  return Object.fromEntries(keys.map((key) => [key, all.reduce((sum, each) => sum + each[key], 0)]));
}
