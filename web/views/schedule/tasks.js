// The list of tasks.

import { api, url } from "../../lib/api.js";
import { button, dialog, h, toast } from "../../lib/dom.js";
import { moment, relative } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { badge } from "../../lib/rows.js";
import { differs, zoneOf } from "../../lib/zone.js";
import { confirmDelete, daysInWords, every, outcome, permits, rowAction, runList } from "./parts.js";
import { editTask } from "./task-form.js";

const PAGE = 100;
let most = PAGE;

function inWords(task) {
  if (task.cron) return `Cron ${task.cron}`;
  if (task.everyMinutes) return every(task.everyMinutes);
  if (!task.time) return "Once";
  if (task.dayOfMonth) return `Monthly on day ${task.dayOfMonth} at ${task.time}`;
  if (task.everyDays > 1) return `Every ${task.everyDays} days at ${task.time}`;
  return `${task.days ? daysInWords(task.days) : "Every day"} at ${task.time}`;
}

function item(task, me, refresh) {
  const [path, words, [last]] = [url`/tasks/${task.id}`, task.text ?? task.prompt, task.runs];
  const name = task.name || (words.length > 80 ? `${words.slice(0, 80)}…` : words);
  const action = (key, picture, label, work) =>
    rowAction(`${key}-${task.id}`, picture, label, name, async () => (await work()) && refresh());
  const run = async () => {
    await api.post(`${path}/run`);
    toast("Started.");
    return true;
  };
  const history = async () =>
    dialog(`History of ${name}`, runList((await api.get(path)).runs, me), "Close", () => {}, { cancel: false });
  const pause = () => api.put(path, { paused: !task.paused });
  const zone = task.timezone || (differs(me) && (task.time || task.cron) && me.timezone);
  return h(
    "li",
    { class: "job", "data-state": JSON.stringify(task) },
    h(
      "div",
      { class: "grow" },
      h(
        "div",
        { class: "row" },
        h("h2", name),
        badge(task.briefing ? "Briefing" : task.prompt ? "Agent" : "Reminder"),
        task.untrusted && badge("Untrusted", "warn"),
        task.state === "paused" && badge("Paused", "warn"),
        task.state === "done" && badge("Done"),
      ),
      task.name && h("p", { class: "clip muted" }, words),
      h(
        "div",
        { class: "row facts" },
        h("small", inWords(task), zone && zone !== zoneOf(me) && ` (${zone})`),
        task.nextRun &&
          h("small", { class: "next", title: relative(task.nextRun) }, `Next ${moment(task.nextRun, zoneOf(me))}`),
        last && outcome(last),
      ),
      permits(task, refresh),
    ),
    h(
      "div",
      { class: "actions" },
      action("run", "play", "Run now", run),
      task.state !== "done" &&
        action("pause", task.paused ? "resume" : "pause", task.paused ? "Resume" : "Pause", pause),
      action("history", "schedule", "History", history),
      action("edit", "edit", "Edit", () => editTask(me, task)),
      action("delete", "remove", "Delete", () => confirmDelete("task", name, () => api.delete(path))),
    ),
  );
}

export async function tasks(me, refresh) {
  const [{ tasks: all }, { templates }] = await Promise.all([api.get("/tasks"), api.get("/tasks/templates")]);
  const offer = ({ id, ...task }) =>
    button([icon("add"), task.name], async () => (await editTask(me, { ...task, template: id })) && refresh(), { id });
  const offers = !all.some((task) => task.briefing) && h("div", { class: "row" }, templates.map(offer));
  if (!all.length) {
    const hint = "Add one here, or say in the chat: “Remind me to water the plants every Sunday at ten.”";
    return [h("div", { class: "card empty" }, icon("schedule"), h("h2", "No tasks yet"), h("p", hint), offers)];
  }
  const more = () => {
    most += PAGE;
    return refresh();
  };
  return [
    h(
      "ul",
      { class: "list", ariaLabel: "Tasks" },
      all.slice(0, most).map((task) => item(task, me, refresh)),
    ),
    all.length > most && button(`Show more (${all.length - most} left)`, more, { id: "more" }),
    offers,
  ];
}
