// The control for one value. Each writes to its place in the draft as it is used.

import { h } from "../../lib/dom.js";

const PLAIN = { autocomplete: "off", autocapitalize: "off", spellcheck: false };

function secret(_, place) {
  const kept = place.get();
  const oninput = ({ target }) => place.set(target.value.trim() || kept);
  const placeholder = kept ? "Set. Type to replace it." : "Not set";
  return h("input", { type: "password", autocomplete: "new-password", placeholder, oninput });
}

function text(schema, place) {
  const numeric = ["number", "integer"].includes(schema.type);
  const oninput = ({ target }) => {
    const typed = target.value.trim();
    if (!typed) place.set(undefined);
    else place.set(numeric && Number.isFinite(Number(typed)) ? Number(typed) : typed);
  };
  const inputMode = numeric ? "decimal" : null;
  return h("input", { ...PLAIN, inputMode, value: place.get(), placeholder: schema.default, oninput });
}

function toggle(schema, place) {
  const oninput = ({ target: { checked } }) =>
    place.set(checked === schema.default && place.saved === undefined ? undefined : checked);
  return h("input", { type: "checkbox", checked: place.get() ?? schema.default, oninput });
}

function choice(schema, place) {
  const names = new Set([...schema.enum, place.get()].filter(Boolean));
  return h(
    "select",
    { oninput: ({ target }) => place.set(target.value || undefined) },
    h("option", { value: "" }, schema.default ? `Default (${schema.default})` : "Default"),
    [...names].map((name) => h("option", { value: name, selected: name === place.get() }, name)),
  );
}

/** A default list is written out, so that adding a line does not drop it. */
function lines(schema, place) {
  const oninput = ({ target }) => {
    const typed = target.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
    place.set(typed.length || schema.default?.length ? typed : undefined);
  };
  const value = (place.get() ?? schema.default ?? []).join("\n");
  return h("textarea", { ...PLAIN, rows: 2, value, placeholder: "One on each line", oninput });
}

function json(_, place) {
  const oninput = ({ target }) => {
    target.setCustomValidity("");
    try {
      place.set(target.value.trim() ? JSON.parse(target.value) : undefined);
    } catch {
      target.setCustomValidity("This is not JSON. Text needs double quotes.");
    }
  };
  const value = JSON.stringify(place.get(), null, 2);
  return h("textarea", { ...PLAIN, rows: 2, value, placeholder: "JSON", oninput });
}

/** A value that is written in another shape than the schema's, such as a `${NAME}` for a switch, is edited as JSON. */
export function control(schema, place) {
  const value = place.get();
  if (schema.type === "array" && Array.isArray(value ?? [])) {
    return schema.items?.type === "string" ? lines(schema, place) : json(schema, place);
  }
  if (typeof value === "object") return json(schema, place);
  if (schema.writeOnly) return secret(schema, place);
  if (schema.enum) return choice(schema, place);
  if (schema.type === "boolean" && typeof value !== "string") return toggle(schema, place);
  return ["string", "number", "integer"].includes(schema.type) ? text(schema, place) : json(schema, place);
}
