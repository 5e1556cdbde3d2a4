// The rules that wake the agent for new mail.

import { api, url } from "../../lib/api.js";
import { button, dialog, field, h } from "../../lib/dom.js";
import { icon } from "../../lib/icons.js";
import { checkbox, confirmDelete, input, outcome, permits, rowAction, runList } from "./parts.js";

const STATES = {
  starting: ["Starting", "running"],
  watching: ["Watching", "good"],
  waiting: ["Waiting", "warn"],
  failing: ["Failing", "bad"],
};

export function addMailRule() {
  const optional = (label, name) => field(label, h("input", { name, maxLength: 200, placeholder: "Any" }));
  const content = [
    field(
      "Prompt",
      h("textarea", { name: "prompt", required: true, rows: 2 }),
      "What the agent does with each new email that matches all of the filters.",
    ),
    h("div", { class: "pair" }, optional("From", "sender"), optional("To", "to")),
    h("div", { class: "pair" }, optional("Subject", "subject"), optional("Words", "words")),
    field("Folder", input("text", "folder", "INBOX")),
    checkbox("Wait until quiet hours end", "quietHours", true),
  ];
  return dialog("New mail rule", content, "Save", (values) =>
    api.post("/mail/rules", { ...values, quietHours: "quietHours" in values }),
  );
}

function item(rule, me, refresh) {
  const [name, [last], [state, kind]] = [rule.name || rule.filter, rule.runs, STATES[rule.state]];
  const action = (key, picture, label, work) =>
    rowAction(`${key}-${rule.id}`, picture, label, name, async () => (await work()) && refresh());
  const history = () => dialog(`History of ${name}`, runList(rule.runs, me), "Close", () => {}, { cancel: false });
  const remove = () => confirmDelete("rule", name, () => api.delete(url`/mail/rules/${rule.id}`));
  return h(
    "li",
    { class: "job", "data-state": JSON.stringify(rule) },
    h(
      "div",
      { class: "grow" },
      h("div", { class: "row" }, h("h2", name), h("span", { class: `badge ${kind}` }, state)),
      h("p", { class: "clip muted" }, rule.prompt),
      rule.detail && h("p", h("small", rule.detail)),
      h(
        "div",
        { class: "row facts" },
        rule.name && h("small", rule.filter),
        h("small", rule.quietHours ? "Keeps quiet hours" : "At any hour"),
        last && outcome(last),
      ),
      permits(rule, refresh),
    ),
    h(
      "div",
      { class: "actions" },
      action("history", "schedule", "History", history),
      action("delete", "remove", "Delete", remove),
    ),
  );
}

const noMailbox = () =>
  h(
    "div",
    { class: "card empty" },
    h("h2", "No mailbox is connected"),
    h("p", "Mail rules need one to watch."),
    h("a", { class: "button", href: "#/settings" }, "Connect mail in Settings"),
  );

export async function mailRules(me, refresh) {
  const [{ rules }, { mail }] = await Promise.all([api.get("/mail/rules"), api.get("/settings")]);
  if (!rules.length) {
    if (!mail) return [noMailbox()];
    const hint = "Add one here, or say in the chat: “Tell me when the school writes.”";
    return [h("div", { class: "card empty" }, icon("schedule"), h("h2", "No mail rules yet"), h("p", hint))];
  }
  return [
    !mail && noMailbox(),
    h(
      "ul",
      { class: "list", ariaLabel: "Mail rules" },
      rules.map((rule) => item(rule, me, refresh)),
    ),
    button("Look for mail now", () => api.post("/mail/rules/check").then(refresh), { id: "check" }),
  ];
}
