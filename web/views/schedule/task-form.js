// Making or changing a task, with the runs that its schedule would have.

import { api, url } from "../../lib/api.js";
import { dialog, field, h } from "../../lib/dom.js";
import { differs, zoneOf } from "../../lib/zone.js";
import { chosenDays, DAYS, dayPicker, input, select } from "./parts.js";

const ACTIONS = { text: "Remind me", prompt: "Ask agent" };
// Each kind's name and the fields that it needs.
const KINDS = {
  once: ["Once", "at"],
  delay: ["In a while", "inMinutes"],
  daily: ["Daily", "time"],
  weekly: ["Weekly", "days", "time"],
  monthly: ["Monthly", "dayOfMonth", "time"],
  everyDays: ["Days apart", "everyDays", "time"],
  everyMinutes: ["Minutes apart", "everyMinutes"],
  cron: ["Cron", "cron"],
};
const NUMBERS = ["inMinutes", "dayOfMonth", "everyDays", "everyMinutes"];
const TYPING_MS = 200;
const HOUR_MS = 3600e3;

function kindOf(task) {
  if (task.days && task.days.length < DAYS.length) return "weekly";
  if (task.dayOfMonth) return "monthly";
  return ["cron", "everyDays", "everyMinutes"].find((key) => task[key]) ?? (task.time ? "daily" : "once");
}

/** As a datetime-local field wants it. Swedish dates are in that order. */
const wallTime = (time, timeZone) =>
  new Date(time).toLocaleString("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" }).replace(" ", "T");

/** A task that has no zone keeps the daemon's hours, so its form names that zone if the browser has another. */
function zoneShown(task, me) {
  if (task.timezone || !differs(me)) return task.timezone;
  return task.id && (task.time || task.cron) ? me.timezone : zoneOf(me);
}

function whenOf(values, task, me) {
  const when = { timezone: values.timezone.trim() || (differs(me) ? zoneOf(me) : "") };
  for (const key of KINDS[values.kind].slice(1)) {
    when[key] = key === "days" ? chosenDays(values) : NUMBERS.includes(key) ? Number(values[key]) : values[key];
  }
  // A time alone would keep the days that the task had.
  if (values.kind === "daily" && (task.days || task.dayOfMonth || task.everyDays)) when.days = DAYS;
  // An interval that stays as it is keeps its beat.
  if (task[values.kind] && task[values.kind] === when[values.kind] && task.at) when.at = task.at;
  return when;
}

function whenFields(task, me) {
  const at = wallTime(task.at ?? (Math.floor(Date.now() / HOUR_MS) + 2) * HOUR_MS, zoneShown(task, me) || zoneOf(me));
  const number = (name, value, max) => input("number", name, task[name] ?? value, { min: 1, max });
  return {
    at: field("Date and time", input("datetime-local", "at", at)),
    inMinutes: field("Minutes from now", number("inMinutes", 30)),
    days: dayPicker(task.days ?? DAYS.slice(0, 5)),
    dayOfMonth: field("Day of the month", number("dayOfMonth", 1, 31)),
    everyDays: field("Days between runs", number("everyDays", 2)),
    everyMinutes: field("Minutes between runs", number("everyMinutes", 60)),
    cron: field("Cron line", input("text", "cron", task.cron ?? "0 9 * * 1-5"), "Minute, hour, day, month, weekday."),
    time: field("Time of day", input("time", "time", task.time ?? "09:00")),
  };
}

/** Gives the saved task, or nothing if it was cancelled. */
export function editTask(me, task = {}) {
  const fields = whenFields(task, me);
  const kinds = Object.fromEntries(Object.entries(KINDS).map(([key, [label]]) => [key, label]));
  const kind = select("kind", kinds, kindOf(task));
  const [needed, preview] = [h("div", { class: "pair" }), h("div", { class: "preview", role: "status" })];
  const arrange = () => needed.replaceChildren(...KINDS[kind.value].slice(1).map((key) => fields[key]));
  const zone = h("input", { name: "timezone", value: zoneShown(task, me), placeholder: zoneOf(me), list: "zones" });
  const current = () => whenOf(Object.fromEntries(new FormData(kind.form)), task, me);
  const style = {
    weekday: "short",
    year: "numeric",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  };
  const runItem = (run) => h("li", new Date(run).toLocaleString(undefined, { ...style, timeZone: zoneOf(me) }));
  let timer;
  const look = async () => {
    const mine = timer;
    let content;
    try {
      const { runs } = await api.post("/tasks/preview", { ...current(), count: 3 });
      content = [h("small", `Next runs, in ${zoneOf(me)}`), h("ol", { ariaLabel: "Next runs" }, runs.map(runItem))];
    } catch (error) {
      content = [h("p", { class: "problem" }, error.message)];
    }
    if (mine === timer) preview.replaceChildren(...content);
  };
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => kind.isConnected && look(), TYPING_MS);
  };
  kind.addEventListener("change", arrange);
  arrange();
  const content = [
    h(
      "div",
      { class: "pair" },
      field("Name", h("input", { name: "name", value: task.name, maxLength: 100, placeholder: "Optional" })),
      field("Action", select("action", ACTIONS, task.prompt ? "prompt" : "text")),
    ),
    field(
      "Words",
      h("textarea", { name: "words", value: task.text ?? task.prompt, required: true, rows: 2 }),
      "A reminder is sent as you write it. The agent takes the words as a job to do.",
    ),
    h(
      "div",
      { class: "stack", oninput },
      h("div", { class: "pair" }, field("When", kind), field("Time zone", zone)),
      needed,
    ),
    h(
      "datalist",
      { id: "zones" },
      Intl.supportedValuesOf("timeZone").map((value) => h("option", { value })),
    ),
    preview,
  ];
  const saved = dialog(task.id ? "Edit task" : "New task", content, "Save", ({ name, action, words }) => {
    const [what, when] = [{ name, [action]: words }, current()];
    if (!task.id)
      return api.post("/tasks", { template: task.template, ...what, ...when, timezone: when.timezone || null });
    return api.put(url`/tasks/${task.id}`, JSON.stringify(when) === before ? what : { ...what, ...when });
  });
  const before = JSON.stringify(current());
  if (task.state === "done") preview.append(h("small", "This task has run. Give it a new time to run it again."));
  else look();
  return saved;
}
