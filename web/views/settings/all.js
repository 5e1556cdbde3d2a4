// Every setting, in sections, with a filter and one Save.

import { api } from "../../lib/api.js";
import { button, form, h, toast } from "../../lib/dom.js";
import { draftOf, isEmpty, save } from "./draft.js";
import { attempt, fields, fold, hasParts, reveal } from "./fields.js";
import { resolve } from "./schema.js";

/** Edits that are not saved. They outlast the view, but are not stored, since they may hold secrets. */
let unsaved = {};
addEventListener("beforeunload", (event) => isEmpty(unsaved) || event.preventDefault());

/** Leaves what holds every word, in its own text or in the titles above it. Says whether anything is left. */
function filter(parent, words, above = "") {
  const inside = [...parent.querySelectorAll("[data-key]")];
  const shown = inside
    .filter((each) => (each.parentElement.closest("[data-key]") ?? parent) === parent)
    .map((each) => {
      const text = `${above} ${each.dataset.key} ${each.firstChild.textContent}`.toLowerCase();
      each.hidden = !(filter(each, words, text) || words.every((word) => text.includes(word)));
      if (each.matches("details")) each.open = words.length > 0;
      return !each.hidden;
    });
  return shown.includes(true);
}

function sections(schema, draft) {
  // `provider` is the short form of `providers`, so it is offered only to those who have written it.
  const names = Object.keys(schema.properties).filter((name) => name !== "provider" || draft.saved.provider);
  const general = names.filter((name) => !hasParts(schema.properties[name]));
  return [
    fold("General", {}, "", h("div", { class: "parts" }, fields(schema, draft, general))),
    ...fields(
      schema,
      draft,
      names.filter((name) => !general.includes(name)),
    ),
  ];
}

export async function allSettings(root, written, signal, wanted = "") {
  const schema = resolve(written);
  const body = h("div", { class: "sections" });
  const none = h("p", { class: "muted", role: "status" });
  const note = h("span", { class: "grow", role: "status" });
  const discard = button("Discard", async () => {
    unsaved = {};
    draw(await api.get("/settings"));
    submit.focus();
  });
  const submit = h("button", { class: "primary" }, "Save");
  const narrow = () => {
    const found = filter(body, search.value.toLowerCase().split(/\s+/).filter(Boolean));
    none.textContent = found ? "" : "No setting matches.";
  };
  const search = h("input", {
    type: "search",
    ariaLabel: "Find a setting",
    placeholder: "Find a setting",
    oninput: narrow,
  });
  let draft;

  function changed() {
    unsaved = draft.patch();
    discard.hidden = isEmpty(unsaved);
    note.textContent = isEmpty(unsaved) ? "" : "Not saved yet";
    element.querySelector(".bar > .problem").textContent = "";
  }

  function draw(settings) {
    const open = [...body.querySelectorAll("details[open]")].map((each) => each.dataset.key);
    const focused = body.contains(document.activeElement) && document.activeElement.closest("[data-key]").dataset.key;
    draft = draftOf(settings, unsaved, changed);
    body.replaceChildren(...sections(schema, draft));
    narrow();
    for (const each of body.querySelectorAll("[data-key]")) {
      if (each.matches("details")) each.open = open.includes(each.dataset.key);
      if (each.dataset.key === focused) each.querySelector("summary, input, select, textarea").focus();
    }
    changed();
  }

  async function send() {
    if (isEmpty(unsaved)) return note.replaceChildren("Nothing has changed.");
    const sent = draft.get();
    const { settings, remarks } = await attempt(body, () => save(unsaved));
    const later = draftOf(sent); // What was typed while the daemon answered.
    later.set(draft.get());
    unsaved = later.patch();
    draw(settings);
    note.textContent = ["Saved.", ...remarks].join(" ");
  }

  const bar = h("div", { class: "bar" }, note, discard, submit);
  const element = form(send, { class: "stack all" }, none, body, bar);
  bar.append(element.lastChild);
  element.addEventListener("invalid", ({ target }) => reveal(target), true);
  draw(await api.get("/settings"));
  root.append(search, element);
  for (const each of body.children) {
    each.open = each.dataset.key === wanted || each.dataset.key in unsaved;
    if (wanted && each.dataset.key === wanted) each.scrollIntoView();
  }
  signal.addEventListener(
    "abort",
    () => isEmpty(unsaved) || toast("Your edits are not saved. They wait in All settings."),
  );
}
