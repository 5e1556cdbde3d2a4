// The dialogs that add or change one connection.

import { api } from "../../lib/api.js";
import { dialog, field, h, toast } from "../../lib/dom.js";
import { child, draftOf, isObject, own, save } from "./draft.js";
import { attempt, fields, fold } from "./fields.js";
import { prose } from "./schema.js";

export async function apply(patch) {
  const { remarks } = await save(patch);
  if (remarks.length) toast(["Saved.", ...remarks].join(" "));
}

const nameField = (hint, props) =>
  field("Name", h("input", { name: "name", autocomplete: "off", autocapitalize: "off", ...props }), hint);

function free(name, taken) {
  if (!name) throw new Error("Give it a name.");
  if (own(taken, name)) throw new Error(`There is one named ${name} already. Choose another name.`);
  return name;
}

/** Edits the object at `path`, with the fields named in `first` in view and the others folded away. */
export async function edit(title, path, schema, first, { intro, changed = () => {} } = {}) {
  const draft = draftOf(await api.get("/settings"), {}, () => changed(place.get()));
  const place = path.reduce(child, draft);
  const isNew = !place.get();
  place.set(place.get() ?? {});
  const more = Object.keys(schema.properties).filter((name) => !first.includes(name));
  const body = h(
    "div",
    { class: "parts", "data-key": place.key },
    fields(schema, place, first),
    fold("More options", {}, "", h("div", { class: "parts" }, fields(schema, place, more))),
  );
  const done = dialog(title, [intro, body], isNew ? "Connect" : "Save", () =>
    attempt(body, () => apply(draft.patch())),
  );
  body.querySelector(":scope > .setting :is(input, textarea)")?.focus();
  return done;
}

export function editChannel({ name, title, steps, first }, schema) {
  const intro =
    steps.length > 0 &&
    h(
      "ol",
      { class: "steps" },
      steps.map((step) => h("li", prose(step))),
    );
  return edit(title, ["channels", name], schema, first, { intro });
}

export function editMail(providers, schema) {
  const intro = h("p", { class: "muted advice", role: "status" });
  let shown;
  const changed = ({ address = "" }) => {
    const domain = address.split("@")[1]?.toLowerCase();
    const advice =
      providers.find(({ domains }) => domains.includes(domain))?.advice ??
      "For a big provider, the address and a password are enough. Others need IMAP and SMTP, under More options.";
    if (advice !== shown) intro.replaceChildren(...prose(advice));
    shown = advice;
  };
  return edit("Mail", ["mail"], schema, ["address", "password"], { intro, changed });
}

export function addCalendar(schema, taken) {
  const place = { ...draftOf({}), key: "calendar" };
  const body = h("div", { class: "parts" }, fields(schema, place));
  const submit = (values) => {
    const name = free(values.name.trim(), taken);
    // The daemon's errors name the fields under the name that was typed.
    for (const each of body.children) each.dataset.key = `calendars.${name}.${each.dataset.key.split(".").pop()}`;
    return attempt(body, () => apply({ calendars: { [name]: place.get() } }));
  };
  const name = nameField("What you call it, such as home or work.", { required: true });
  return dialog("Add a calendar", [name, body], "Connect", submit);
}

/** The entries that the text describes, by name. */
function servers(text, name) {
  if (/^https?:\/\//.test(text)) return { [name]: { url: text } };
  if (!/^(\{|"[^"]*"\s*:)/.test(text)) {
    const words = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
    const [command, ...args] = words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
    return { [name]: { command, args } };
  }
  let pasted;
  try {
    pasted = JSON.parse(text.startsWith("{") ? text : `{${text}}`);
  } catch (error) {
    throw new Error(`That is not whole JSON: ${error.message}`);
  }
  const found = pasted.mcpServers ?? pasted.servers ?? pasted;
  const entries = Object.values(found);
  if (!entries.length) throw new Error("That JSON holds no server.");
  if (!entries.every(isObject)) return { [name]: found };
  return name && entries.length === 1 ? { [name]: entries[0] } : found;
}

export function addServer(taken) {
  const source = h("textarea", { name: "source", rows: 4, required: true, spellcheck: false, autocapitalize: "off" });
  const hint = "As the server's instructions give it. A command runs on Symbiote's machine, with your rights.";
  const submit = (values) => {
    const mcpServers = servers(values.source.trim(), values.name.trim());
    for (const name of Object.keys(mcpServers)) free(name, taken);
    return apply({ mcpServers });
  };
  const content = [field("URL, command or JSON", source, hint), nameField("Pasted JSON may bring its own.")];
  return dialog("Add an MCP server", content, "Connect", submit);
}
