// One connection: its state, the cause of any trouble, and what can be done.

import { button, copy, h } from "../../lib/dom.js";
import { badge, confirmed, tool } from "../../lib/rows.js";
import { apply } from "./dialogs.js";

const TONES = {
  connected: "good",
  ok: "good",
  down: "bad",
  failing: "bad",
  linking: "warn",
  "cooling down": "warn",
  "needs login": "warn",
};

export const mark = ({ state, impaired }) => (impaired ? badge("partly working", "warn") : badge(state, TONES[state]));

export function card(title, status, ...content) {
  const { detail, notes = [], leftOut = {} } = status;
  const lines = [detail, ...notes, ...Object.entries(leftOut).map(([name, why]) => `${name} is left out: ${why}`)];
  return h(
    "div",
    { class: "card stack connection", role: "group", ariaLabel: title, tabIndex: -1, "data-place": title },
    h("header", h("h3", title), status.state && mark(status)),
    lines.filter(Boolean).map((line) => h("small", line)),
    content,
  );
}

export const cards = (title, content, action) =>
  h(
    "section",
    { class: "part", ariaLabel: title },
    h("header", h("h2", title), action),
    h("div", { class: "cards" }, content),
  );

export const actions = (...buttons) => h("div", { class: "row actions" }, buttons);

/** A button whose action may change the settings, after which `refresh` runs. */
export const action = (word, title, run, refresh) =>
  button(word, async () => (await run()) && refresh(), { ariaLabel: `${word} ${title}` });

export const remove = (title, patch, refresh) =>
  tool("remove", `Remove ${title}`, async () => {
    const text = "Symbiote disconnects from it and drops its settings.";
    if (await confirmed(`Remove ${title}?`, text, "Remove", () => apply(patch))) await refresh();
  });

export const install = (command) =>
  command && [
    h("small", "This needs an extra. Run this on Symbiote's machine, then restart it:"),
    h(
      "div",
      { class: "install" },
      h("code", command),
      tool("copy", "Copy the command", () => copy(command)),
    ),
  ];
