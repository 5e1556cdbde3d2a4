// One memory in a list, and forgetting it.

import { api } from "../../lib/api.js";
import { button, dialog, h, toast } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { zoneOf } from "../../lib/zone.js";

export const SOURCES = { chat: "Chat", import: "Imported", comb: "Note", archival: "Archive" };
const EXCERPT = 400;

const cut = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

function confirmForget(record) {
  const content = [
    h("blockquote", { class: "quoted" }, cut(record.text, EXCERPT)),
    h("p", { class: "muted" }, "Its message, and what the agent made of it, go too. This cannot be undone."),
  ];
  const forget = () => api.post("/memory/forget", { ids: [record.id] });
  return dialog("Forget this memory?", content, "Forget", forget, { danger: true });
}

/** What merely shares its words stays, unless it is chosen here. */
function offerAlike({ alike, more, stays }) {
  const boxes = alike.map(({ id }) => h("input", { type: "checkbox", value: id }));
  const content = [
    h("p", "It is forgotten. These hold some of the same words, and stay unless you choose them."),
    alike.map(({ kind, text }, at) => h("label", { class: "row" }, boxes[at], `${kind}: ${text}`)),
    more > 0 && h("p", `And ${more} more. In a chat, “/forget all WORDS” takes everything that holds the words.`),
    h("p", { class: "muted" }, stays),
  ];
  const forget = () => api.post("/memory/forget", { ids: boxes.filter((box) => box.checked).map((box) => box.value) });
  return dialog("Forget these too?", content, "Forget chosen", forget, { danger: true });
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
    const answer = await confirmForget(record);
    if (!answer) return;
    if (answer.alike.length) await offerAlike(answer);
    else toast(`Forgotten. ${answer.stays}`);
    await onForgotten();
  };
  const facts = h(
    "div",
    { class: "row" },
    record.score !== undefined && score(record.score),
    h("span", { class: "badge" }, SOURCES[record.source]),
    record.audience !== me.audience && h("span", { class: "badge" }, "Group"),
    record.untrusted && h("span", { class: "badge warn" }, "Untrusted"),
    h("small", [record.byAgent ? me.agent : record.speaker, moment(record.at, zoneOf(me))].filter(Boolean).join(" · ")),
    record.text.length > EXCERPT && button("Show all", showAll, { class: "quiet" }),
  );
  return h(
    "li",
    h("div", { class: "grow record" }, text, facts),
    button(icon("remove"), forget, { class: "quiet", title: "Forget", ariaLabel: `Forget: ${cut(record.text, 60)}` }),
  );
}
