// Heartbeats: their state, rules and history.

import { api, url } from "../../lib/api.js";
import { button, h, toast } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { differs, zoneOf } from "../../lib/zone.js";
import { confirmDelete, daysInWords, every, rowAction, runList } from "./parts.js";
import { editRhythm, editRule } from "./rule-form.js";

const nameOf = (rule) => rule.name || "Unnamed rule";
const hours = (from, until, me) => `${from} to ${until}${differs(me) ? ` (${me.timezone})` : ""}`;

async function trigger(rule) {
  const { started, reason } = await api.post("/heartbeat/trigger", { rule });
  toast(started ? "Started." : reason);
  return started;
}

function rhythm(status) {
  if (!status.enabled) return "Off";
  if (status.cron) return `Cron ${status.cron}`;
  return status.everyMinutes ? every(status.everyMinutes) : "Set by rules";
}

function summary(status, config, me, refresh) {
  const fact = (name, value) => h("div", h("dt", name), h("dd", value));
  const action = (id, label, work) => button(label, async () => (await work()) && refresh(), { id });
  const [state, kind] = !status.enabled
    ? ["Off", ""]
    : status.checklistEmpty
      ? ["Checklist empty", "warn"]
      : ["On", "good"];
  const slowed = status.everyMinutes > config.everyMinutes ? ", as you are away" : "";
  const checklist = h("a", { id: "checklist", href: "#/memory/persona/HEARTBEAT.md" }, "its checklist");
  return h(
    "section",
    { class: "card stack", ariaLabel: "Status", "data-state": JSON.stringify(config) },
    h("div", { class: "row" }, h("h2", "Heartbeat"), h("span", { class: `badge ${kind}` }, state)),
    h(
      "p",
      { class: "muted" },
      "The agent goes through ",
      checklist,
      " by itself, and writes only if something needs you. An empty one costs nothing.",
    ),
    h(
      "dl",
      { class: "grid" },
      fact("Rhythm", rhythm(status) + slowed),
      fact("Quiet hours", hours(config.quietFrom, config.quietUntil, me)),
      fact("Next", status.nextRun ? moment(status.nextRun, zoneOf(me)) : "None planned"),
    ),
    h(
      "div",
      { class: "row" },
      action("trigger", [icon("play"), "Run now"], () => trigger()),
      action("rhythm", [icon("edit"), "Change rhythm"], () => editRhythm(me, config)),
    ),
  );
}

function ruleItem(rule, me, refresh) {
  const [path, name] = [url`/heartbeat/rules/${rule.id}`, nameOf(rule)];
  const action = (key, picture, label, work) =>
    rowAction(`${key}-${rule.id}`, picture, label, name, async () => (await work()) && refresh());
  const terms = [`${daysInWords(rule.days)}, ${hours(rule.start, rule.end, me)}`, every(rule.everyMinutes)];
  if (rule.probability < 1) terms.push(`${Math.round(rule.probability * 100)}% chance`);
  if (rule.prompt && rule.withChecklist) terms.push("With the checklist");
  const pause = () => api.put(path, { enabled: !rule.enabled });
  return h(
    "li",
    { class: "job", "data-state": JSON.stringify(rule) },
    h(
      "div",
      { class: "grow" },
      h("div", { class: "row" }, h("h3", name), !rule.enabled && h("span", { class: "badge warn" }, "Paused")),
      h("p", { class: "clip muted" }, rule.prompt || "Goes through the checklist."),
      h(
        "div",
        { class: "row facts" },
        h("small", terms.join(" · ")),
        rule.nextRun && h("small", { class: "next" }, `Next ${moment(rule.nextRun, zoneOf(me))}`),
      ),
    ),
    h(
      "div",
      { class: "actions" },
      action("run", "play", "Run now", () => trigger(rule.id)),
      action("pause", rule.enabled ? "pause" : "resume", rule.enabled ? "Pause" : "Resume", pause),
      action("edit", "edit", "Edit", () => editRule(me, rule)),
      action("delete", "remove", "Delete", () => confirmDelete("rule", name, () => api.delete(path))),
    ),
  );
}

export async function heartbeat(me, refresh) {
  const [status, config, { rules }] = await Promise.all(
    ["status", "config", "rules"].map((part) => api.get(`/heartbeat/${part}`)),
  );
  const names = new Map(rules.map((rule) => [rule.id, nameOf(rule)]));
  const hint = "No rules yet. A rule has its own days, hours and prompt. New rule offers some ready-made ones.";
  return [
    summary(status, config, me, refresh),
    h("h2", "Rules"),
    rules.length
      ? h(
          "ul",
          { class: "list", ariaLabel: "Rules" },
          rules.map((rule) => ruleItem(rule, me, refresh)),
        )
      : h("p", { class: "card muted" }, hint),
    h("h2", "History"),
    runList(status.runs, me, (run) => names.get(run.rule) ?? "Checklist"),
  ];
}
