// Webhooks: secret addresses by which other programs start the agent.

import { api, url } from "../../lib/api.js";
import { button, copy, dialog, field, h } from "../../lib/dom.js";
import { badge, confirmed, empty } from "../../lib/rows.js";
import { input, outcome, permits, rowAction, runList } from "./parts.js";

export async function addHook() {
  const content = [
    field("Name", input("text", "name", "", { maxLength: 100 })),
    field("Prompt", h("textarea", { name: "prompt", required: true }), "What the agent is to do with each post."),
  ];
  const made = await dialog("New webhook", content, "Create", (values) => api.post("/hooks", values));
  if (!made) return false;
  const local = ["127.0.0.1", "localhost", "[::1]"].includes(new URL(made.url).hostname);
  const shown = [
    h("p", "It is shown only this once. Whoever has it can start the agent with your prompt."),
    field("URL", h("input", { value: made.url, readOnly: true, onfocus: ({ target }) => target.select() })),
    navigator.clipboard && button("Copy", ({ target }) => copy(made.url).then(() => target.replaceChildren("Copied"))),
    local && h("small", "This URL works only on this computer. For senders elsewhere, set publicUrl."),
  ];
  await dialog("Copy the URL now", shown, "Done", () => true, { cancel: false });
  return true;
}

function item(hook, me, refresh) {
  const [path, name, [last]] = [url`/hooks/${hook.id}`, hook.name || hook.id, hook.runs];
  const action = (key, picture, label, work) =>
    rowAction(`${key}-${hook.id}`, picture, label, name, async () => (await work()) && refresh());
  const history = async () =>
    dialog(`History of ${name}`, runList((await api.get(path)).runs, me), "Close", () => {}, { cancel: false });
  const warning = "Its URL stops working at once. Its permits and the record of its runs will be gone.";
  const revoke = () => confirmed(`Revoke ${name}?`, warning, "Revoke", () => api.delete(path));
  return h(
    "li",
    { class: "job", "data-state": JSON.stringify(hook) },
    h(
      "div",
      { class: "grow" },
      h("div", { class: "row" }, h("h2", name), last ? outcome(last) : badge("Never ran")),
      h("p", { class: "clip muted" }, hook.prompt),
      permits(hook, refresh),
    ),
    h(
      "div",
      { class: "actions" },
      action("history", "schedule", "History", history),
      action("revoke", "remove", "Revoke", revoke),
    ),
  );
}

export async function hooks(me, refresh) {
  const { hooks: all } = await api.get("/hooks");
  const hint = "A webhook is a secret URL. When a program posts to it, the agent follows your prompt and tells you.";
  if (!all.length) return [empty("schedule", "No webhooks yet", hint)];
  const items = all.map((hook) => item(hook, me, refresh));
  return [h("ul", { class: "list", ariaLabel: "Webhooks" }, items)];
}
