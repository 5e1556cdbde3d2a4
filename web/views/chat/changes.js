// What this chat's turns did to files, and taking one back.

import { api, url } from "../../lib/api.js";
import { button, dialog, field, h, stylesheet } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { visible } from "./tools.js";

const KINDS = { added: ["Added", "good"], changed: ["Changed", "warn"], removed: ["Removed", "bad"] };
const [OPEN_FILES, OPEN_CHARACTERS] = [3, 3000];
const LIMITS = "Undo covers files only. Messages, memories, tasks and what was done on other services stay.";

const notice = (title, content) => dialog(title, content, "Close", () => {}, { cancel: false });

/** File names stand between backticks, and hold none themselves. */
const paragraph = (line) =>
  h(
    "p",
    line.split("`").map((part, index) => (index % 2 ? h("code", part) : part)),
  );

function diffLine(line) {
  const place = line.match(/^@@ \S+ \+(\d+)/);
  if (place) return h("small", `From line ${Math.max(1, place[1])}`);
  return h({ "+": "ins", "-": "del" }[line[0]] ?? "span", `${line[0]} ${visible(line.slice(1))}`);
}

function file({ path, change, folder, diff, note, obstacle }, at) {
  const [label, kind] = KINDS[change];
  const name = [h("span", { class: `badge ${kind}` }, label), h("code", { class: "grow" }, folder ? `${path}/` : path)];
  const open = at < OPEN_FILES && diff.length < OPEN_CHARACTERS;
  return h(
    "li",
    diff
      ? h("details", { open }, h("summary", name), h("pre", diff.split("\n").map(diffLine)))
      : h("div", { class: "row" }, name),
    note && h("small", note),
    obstacle && h("small", { class: "problem" }, `This cannot be undone: ${obstacle}.`),
  );
}

async function undo(checkpoint) {
  const { text, redo } = await api.post("/undo", { checkpoint });
  const again = async ({ target }) => {
    await undo(redo);
    target.closest("dialog").close();
  };
  // The report takes the focus, so that one Enter too many does not take the undo back.
  const report = h("div", { class: "stack report", tabIndex: -1, autofocus: true }, text.split("\n").map(paragraph));
  notice("Undone", [report, redo && h("div", button("Take this undo back", again))]);
}

export async function showChanges(sessionId) {
  const [{ checkpoints: turns }] = await Promise.all([
    api.get("/checkpoints", { sessionId }),
    stylesheet("chat-changes"),
  ]);
  if (!turns.length) return notice("Changes", h("p", "No recent turn in this chat has changed a file."));

  const option = ({ id, at, files, undone }) =>
    h("option", { value: id }, `${moment(at * 1000)} · ${files} changed${undone ? " · undone" : ""}`);
  const [choice, shown] = [h("select", turns.map(option)), h("div", { class: "changes stack" })];
  /** Undo takes back the turn that is on screen, even if another has been chosen and is still loading. */
  let turn;
  async function show() {
    const found = await api.get(url`/checkpoints/${choice.value}`);
    if (String(found.id) !== choice.value) return;
    turn = found;
    const more = turn.files - turn.changes.length;
    const list = h("ul", { class: "list" }, turn.changes.map(file));
    shown.replaceChildren(list, h("small", more > 0 && `And ${more} more. `, LIMITS));
  }
  choice.value = (turns.find((each) => !each.undone) ?? turns[0]).id;
  await show();
  choice.addEventListener("change", () =>
    show().catch((error) => {
      turn = null;
      shown.replaceChildren(h("p", { class: "problem", role: "alert" }, error.message));
    }),
  );
  const submit = () => (turn ? undo(turn.id) : Promise.reject(new Error("Choose another turn.")));
  await dialog("Changes", [field("Turn", choice), shown], "Undo this turn", submit, { danger: true });
}
