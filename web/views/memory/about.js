// About me: the lasting facts, where each came from, and which of them every chat is told.

import { api, url } from "../../lib/api.js";
import { button, dialog, field, h, toast } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { live } from "../../lib/live.js";
import { badge, confirmed, empty, row, section, tool } from "../../lib/rows.js";
import { zoneOf } from "../../lib/zone.js";
import { recordItem } from "./record.js";

const FACTS = "/memory/facts";
const PAGE = 100;
const LONGEST = 400;
const ORIGINS = {
  chat: "You said it",
  import: "Imported",
  remember: "Noted by the agent",
  correction: "Corrected by you",
  reflection: "Merged by the agent",
};

const wording = (value) =>
  field(
    "Fact",
    h("textarea", { name: "text", value, required: true, rows: 3, maxLength: LONGEST }),
    "One sentence, as you would say it: “I am allergic to walnuts.”",
  );

function sourceLink({ id, origin, conversation }) {
  if (origin === "import" || conversation.startsWith("import/"))
    return h("a", { href: url`#/memory/about/${id}` }, "See the import");
  return conversation && h("a", { href: url`#/chat/${conversation}` }, "Open the chat");
}

function factRow(fact, me, refresh) {
  const path = FACTS + url`/${fact.id}`;
  const correct = async () => {
    if (await dialog("Correct this fact", wording(fact.text), "Save", (values) => api.put(path, values)))
      await refresh();
  };
  const remove = async () => {
    const text = `“${fact.text}” is removed for good. The message that it came from stays, until you forget it in Search.`;
    if (await confirmed("Remove this fact?", text, "Remove", () => api.delete(path))) await refresh();
  };
  const origin = fact.origin === "remember" && !fact.conversation ? "Added by you" : ORIGINS[fact.origin];
  const link = sourceLink(fact);
  return row(
    [h("bdi", fact.text), fact.secret && badge("Secret", "warn")],
    [`${origin} · ${moment(fact.at, zoneOf(me))}`, link && [" · ", link]],
    tool("edit", `Correct: ${fact.text}`, correct),
    tool("remove", `Remove: ${fact.text}`, remove),
  );
}

/** The imported words that a fact rests on. */
async function source(me, id) {
  const fact = (await api.get(FACTS)).facts.find((each) => each.id === id);
  const { results } = fact
    ? await api.get("/memory/search", { q: fact.text, source: "import", k: 200 })
    : { results: [] };
  const records = results.filter((each) => fact.sources.includes(each.id));
  const back = () => location.assign("#/memory/about");
  return [
    h("a", { href: "#/memory/about" }, "All facts"),
    fact && h("blockquote", { class: "quoted" }, fact.text),
    section(
      "What it came from",
      records.map((each) => recordItem(each, me, back)),
      "Its source was not found.",
    ),
  ].filter(Boolean);
}

export async function about(me, id, signal) {
  if (id) return source(me, id);
  const filter = h("input", { type: "search", ariaLabel: "Filter facts", placeholder: "Filter facts" });
  const plain = (text) =>
    text
      .normalize("NFKD")
      .replace(/[\u0300-\u036f]/g, "")
      .toLowerCase();
  let most = PAGE;

  async function load() {
    const { facts } = await api.get(FACTS);
    const words = plain(filter.value).split(/\s+/);
    const found = facts.filter((fact) => words.every((word) => plain(fact.text).includes(word)));
    return { any: facts.length > 0, found, most };
  }

  function draw({ any, found }, refresh) {
    if (!any) return empty("memory", "No facts yet", `What you tell ${me.agent} about yourself shows up here.`);
    if (!found.length) return empty("memory", "No fact matches", "Try fewer words.");
    const rows = (facts) => facts.map((each) => factRow(each, me, refresh));
    const [profile, others] = [true, false].map((wanted) => found.filter((each) => each.inProfile === wanted));
    const more = () => {
      most += PAGE;
      return refresh();
    };
    return [
      profile.length > 0 &&
        section("In your profile", rows(profile), "", h("small", "Every new private chat is told these.")),
      others.length > 0 &&
        section("Other facts", rows(others.slice(0, most)), "", h("small", "Recalled when they matter.")),
      others.length > most && button(`Show more (${others.length - most} left)`, more),
    ];
  }

  const list = await live(signal, 15, load, draw);
  filter.addEventListener("input", () => list.refresh().catch((error) => toast(error.message, "bad")));
  const add = async () => {
    if (!(await dialog("Add a fact", wording(""), "Add", (values) => api.post(FACTS, values)))) return;
    filter.value = "";
    await list.refresh();
  };
  return [
    h(
      "div",
      { class: "row" },
      h("div", { class: "grow" }, filter),
      button([icon("add"), "Add a fact"], add, { class: "primary" }),
    ),
    list.element,
  ];
}
