// Searching memory with the ranking that recall uses.

import { api } from "../../lib/api.js";
import { form, h } from "../../lib/dom.js";
import { icon } from "../../lib/icons.js";
import { recordItem, SOURCES } from "./record.js";

const MOST = 30;
const MODES = {
  "": "Best match",
  standard: "Balanced",
  semantic: "By meaning",
  temporal: "Recent first",
  importance: "Important first",
  emotional: "By feeling",
};

const empty = (title, text) => h("div", { class: "card empty" }, icon("memory"), h("h2", title), h("p", text));

async function overview() {
  const stats = await api.get("/memory/stats");
  if (!stats.records) {
    return [
      empty(
        "Nothing is remembered yet",
        "Chats are remembered as you talk. You can also import notes or a WhatsApp export.",
      ),
    ];
  }
  const counts = {
    Memories: stats.records,
    "From chats": stats.chat,
    Imported: stats.import,
    "The agent's notes": stats.comb + stats.archival,
  };
  const tile = ([name, number]) => h("div", { class: "card" }, h("small", name), h("b", number.toLocaleString()));
  return [
    h("div", { class: "counts" }, Object.entries(counts).map(tile)),
    empty("Ask what it remembers", "Type a few words or a question. Results are ranked as they are for the agent."),
  ];
}

export async function search(me) {
  const [results, status] = [h("div", { class: "stack" }, await overview()), h("small", { role: "status" })];
  const box = h("input", { type: "search", name: "q", ariaLabel: "Search memory", placeholder: "Search memory" });
  let latest = 0;
  const run = async () => {
    const [values, turn] = [Object.fromEntries(new FormData(controls)), ++latest];
    const found = values.q.trim() && (await api.get("/memory/search", { ...values, k: MOST })).results;
    const content = found ? [listed(found)] : await overview();
    if (turn !== latest) return;
    status.textContent = found ? `${found.length === MOST ? "The best " : ""}${found.length} found` : "";
    results.replaceChildren(...content);
  };
  const forgotten = () => {
    box.focus();
    return run();
  };
  const listed = (found) =>
    found.length
      ? h(
          "ul",
          { class: "list", ariaLabel: "Results" },
          found.map((each) => recordItem(each, me, forgotten)),
        )
      : empty("No memory matches", "Try other words, or another source.");
  // Not the form's own submit, which would drop a search made while another is under way.
  const again = () => run().catch((error) => status.replaceChildren(error.message));
  const select = (name, ariaLabel, options) =>
    h(
      "select",
      { name, ariaLabel, onchange: again },
      Object.entries(options).map(([value, text]) => h("option", { value }, text)),
    );
  box.addEventListener("input", () => box.value || again());
  const controls = form(
    () => void again(),
    { class: "stack", role: "search" },
    h("div", { class: "row" }, h("div", { class: "grow" }, box), h("button", { class: "primary" }, "Search")),
    h(
      "div",
      { class: "row filters" },
      select("source", "Source", { "": "All sources", ...SOURCES }),
      select("mode", "Ranking", MODES),
      h(
        "label",
        { class: "row" },
        h("input", { type: "checkbox", name: "groups", value: "true", onchange: again }),
        "Groups too",
      ),
      status,
    ),
  );
  return [controls, results];
}
