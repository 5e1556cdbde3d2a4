// Forms made from the schema: values, groups, lists and maps.

import { newId } from "../../lib/api.js";
import { button, h } from "../../lib/dom.js";
import { drawing, icon } from "../../lib/icons.js";
import { badge, tool } from "../../lib/rows.js";
import { control } from "./controls.js";
import { child, isEmpty, isObject, own } from "./draft.js";
import { labelOf, prose } from "./schema.js";

const restart = (schema) => schema["x-restart"] && badge("needs a restart", "warn");
const problem = () => h("p", { class: "problem", role: "alert", id: newId() });
const firstControl = (element) => element?.querySelector("input, select, textarea, button");

export function hasParts(schema, value) {
  if (schema.type === "array") return schema.items?.type === "object" && Array.isArray(value ?? []);
  return schema.type === "object" && isObject(value ?? {});
}

function single(label, schema, place, remove) {
  const [id, fault] = [newId(), problem()];
  const hint = h("small", { id: newId() }, prose(schema.description));
  const make = () => {
    const made = Object.assign(control(schema, place), { id });
    made.setAttribute("aria-describedby", `${fault.id} ${hint.id}`);
    return made;
  };
  let input = make();
  const clear = () => {
    place.set(undefined);
    const old = input;
    input = make();
    old.replaceWith(input);
    input.focus();
    edited();
  };
  const word = schema.writeOnly ? "Remove" : "Reset";
  const reset = button(word, clear, { class: "quiet", ariaLabel: `${word} ${label}` });
  const edited = () => {
    reset.hidden = place.get() === undefined || Boolean(schema.needed);
    fault.textContent = "";
    input.ariaInvalid = null;
  };
  edited();
  const about = h("div", { class: "about" }, h("label", { htmlFor: id }, label), restart(schema), hint);
  const value = h("div", { class: "value" }, input, remove ?? reset);
  return h("div", { class: "setting", "data-key": place.key, oninput: edited }, about, value, fault);
}

/** The fields of an object, or those that are named. */
export function fields(schema, place, names = Object.keys(schema.properties)) {
  return names.map((name) => {
    const each = { ...schema.properties[name], needed: schema.required?.includes(name) };
    return setting(labelOf(name), each, child(place, name));
  });
}

/** A group that is left empty is not written. */
function group(schema, place) {
  const set = (value) => place.set(isEmpty(value) && place.saved === undefined ? undefined : value);
  return fields(schema, { ...place, set });
}

function optional(label, schema, place, redraw) {
  const change = (value) => () => {
    place.set(value);
    firstControl(redraw()).focus();
  };
  if (!place.get()) return button([icon("add"), `Add ${label.toLowerCase()}`], change({}));
  return [fields(schema, place), button([icon("remove"), `Remove ${label.toLowerCase()}`], change(undefined))];
}

function entry(name, schema, place, redraw, ...moves) {
  const remove = tool("remove", `Remove ${name}`, () => {
    place.set(undefined);
    firstControl(redraw()).focus();
  });
  if (!hasParts(schema, place.get())) return single(name, schema, place, remove);
  const body = schema.properties ? fields(schema, place) : parts(name, schema, place);
  const head = h("header", h("strong", { class: "grow" }, name), moves, remove);
  return h("div", { class: "item", role: "group", ariaLabel: name, "data-key": place.key }, head, problem(), body);
}

function list(label, schema, place, redraw) {
  const items = place.get() ?? [];
  const change = (next, index) => {
    place.set(next);
    firstControl(redraw().children[index].querySelector(".setting")).focus();
  };
  const rows = items.map((item, index) => {
    const name = `${label.replace(/s$/, "")} ${index + 1}`;
    const move = (word, to, path) =>
      to in items &&
      button(drawing(path), () => change(items.with(index, items[to]).with(to, item), to), {
        class: "quiet",
        ariaLabel: `Move ${name} ${word}`,
      });
    const moves = [move("up", index - 1, "M6 15l6-6 6 6"), move("down", index + 1, "M6 9l6 6 6-6")];
    return entry(name, schema.items, child(place, index), redraw, moves);
  });
  return [rows, button([icon("add"), `Add to ${label}`], () => change([...items, {}], items.length))];
}

function map(label, schema, place, redraw) {
  const kind = (name) => own(schema.properties, name) ?? { writeOnly: schema.writeOnly, ...schema.values };
  const names = Object.keys(place.get() ?? {});
  const known = Object.keys(schema.properties ?? {}).filter((name) => !names.includes(name));
  const offered = h(
    "datalist",
    { id: newId() },
    known.map((value) => h("option", { value })),
  );
  const add = () => {
    const name = typed.value.trim();
    if (!name) return typed.focus();
    if (!names.includes(name)) child(place, name).set({ object: {}, array: [] }[kind(name).type] ?? "");
    const row = redraw().children[Object.keys(place.get()).indexOf(name)];
    firstControl(row.querySelector(".setting") ?? row).focus();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  };
  const ariaLabel = `New name in ${label}`;
  const typed = h("input", { ariaLabel, placeholder: "New name", list: offered.id, autocapitalize: "off", onkeydown });
  return [
    names.map((name) => entry(name, kind(name), child(place, name), redraw)),
    h("div", { class: "adding" }, typed, offered, button([icon("add"), "Add"], add, { ariaLabel: `Add to ${label}` })),
  ];
}

/** What is inside a list, a map or a group. */
export function parts(label, schema, place) {
  const element = h("div", { class: "parts" });
  const content = () => {
    if (schema.type === "array") return list(label, schema, place, redraw);
    if (schema.values || !schema.properties) return map(label, schema, place, redraw);
    return schema.optional ? optional(label, schema, place, redraw) : group(schema, place);
  };
  const redraw = () => {
    element.replaceChildren(...[content()].flat(Infinity));
    return element;
  };
  return redraw();
}

/** A titled part that folds away. */
export const fold = (label, schema, key, body) =>
  h(
    "details",
    { class: "fold", "data-key": key },
    h("summary", h("span", label), restart(schema), h("small", prose(schema.description))),
    problem(),
    body,
  );

export function setting(label, schema, place) {
  if (!hasParts(schema, place.get())) return single(label, schema, place);
  return fold(label, schema, place.key, parts(label, schema, place));
}

export function reveal(element) {
  for (let each = element; each; each = each.parentElement) {
    if (each.matches("details")) each.open = true;
    if (each.matches("[data-key]")) each.hidden = false;
  }
}

/** Runs `send`. Each cause of a refusal is put at the field that it names; the rest is thrown. */
export async function attempt(root, send) {
  for (const each of root.querySelectorAll("[data-key] > .problem")) each.textContent = "";
  for (const each of root.querySelectorAll("[aria-invalid]")) each.ariaInvalid = null;
  try {
    return await send();
  } catch (error) {
    if (error.status !== 400) throw error;
    const places = [root, ...root.querySelectorAll("[data-key]")].filter((each) => each.dataset.key);
    places.sort((a, b) => b.dataset.key.length - a.dataset.key.length);
    const [marked, rest] = [[], []];
    for (const cause of error.message.split(/; (?=\S+: )/)) {
      const place = places.find(({ dataset: { key } }) => [":", ".", "["].some((end) => cause.startsWith(key + end)));
      if (!place) {
        rest.push(cause);
        continue;
      }
      const text = cause.replace(`${place.dataset.key}: `, "").replace(/^./, (first) => first.toUpperCase());
      if (place === root) {
        reveal(root.lastChild); // A fault of the whole may be in what is folded away.
        rest.push(text);
        continue;
      }
      reveal(place);
      const fault = place.querySelector(":scope > .problem");
      fault.append(text, " ");
      if (place.matches(".setting")) firstControl(place).ariaInvalid = "true";
      marked.push(fault);
    }
    firstControl(marked[0]?.parentElement)?.focus({ preventScroll: true });
    // After the form has scrolled to its own last line.
    requestAnimationFrame(() => marked[0]?.scrollIntoView({ block: "center" }));
    throw new Error(["Nothing was saved.", ...rest].join(" "));
  }
}
