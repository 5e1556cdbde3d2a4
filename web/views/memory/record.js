// One memory in a list, and forgetting it.

import { api } from "../../lib/api.js";
import { button, dialog, h, toast } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";

export const SOURCES = { chat: "Chat", import: "Imported", comb: "Note", archival: "Archive" };
const EXCERPT = 400;

const cut = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

function confirmForget(record) {
  const content = [
    h("blockquote", { class: "quoted" }, cut(record.text, EXCERPT)),
    h("p", { class: "muted" }, "The message that it came from is erased too. This cannot be undone."),
  ];
  const forget = () => api.post("/memory/forget", { ids: [record.id] });
  return dialog("Forget this memory?", content, "Forget", forget, { danger: true });
}

function score(value) {
  const bar = h("span");
  bar.style.width = `${value * 100}%`;
  return h("span", { class: "score" }, h("span", { class: "meter" }, bar), `Score ${value.toFixed(2)}`);
}

export function recordItem(record, me, onForgotten) {
  const text = h("p", { class: "words", tabIndex: -1 }, cut(record.text, EXCERPT));
  const showAll = ({ target }) => {
    text.textContent = record.text;
    text.focus();
    target.remove();
  };
  const forget = async () => {
    if (!(await confirmForget(record))) return;
    toast("Forgotten.");
    await onForgotten();
  };
  const facts = h(
    "div",
    { class: "row" },
    record.score !== undefined && score(record.score),
    h("span", { class: "badge" }, SOURCES[record.source]),
    record.audience !== me.audience && h("span", { class: "badge" }, "Group"),
    record.untrusted && h("span", { class: "badge warn" }, "Untrusted"),
    h(
      "small",
      [record.byAgent ? me.agent : record.speaker, moment(record.at, me.timezone)].filter(Boolean).join(" · "),
    ),
    record.text.length > EXCERPT && button("Show all", showAll, { class: "quiet" }),
  );
  return h(
    "li",
    h("div", { class: "grow record" }, text, facts),
    button(icon("remove"), forget, { class: "quiet", title: "Forget", ariaLabel: `Forget: ${cut(record.text, 60)}` }),
  );
}
