// Making or changing a heartbeat rule, and the default rhythm.

import { api, url } from "../../lib/api.js";
import { dialog, field, h } from "../../lib/dom.js";
import { differs, saveZone, zoneOf } from "../../lib/zone.js";
import { checkbox, chosenDays, DAYS, dayPicker, input, select } from "./parts.js";

const BLANK = {
  name: "",
  days: DAYS,
  start: "08:00",
  end: "23:00",
  everyMinutes: 60,
  probability: 1,
  room: "heartbeat-log",
};
const WEEK = 7 * 24 * 60;

const pair = (...fields) => h("div", { class: "pair" }, fields);
const minutes = (value) => input("number", "everyMinutes", value, { min: 1, max: WEEK });

// Heartbeats have no zone of their own, so hours that are typed here are right only once the daemon has this one.
const zoneNote = (me) => differs(me) && h("small", `Hours are in ${zoneOf(me)}. Saving sets that as your time zone.`);

const ruleFields = (rule, rooms) => [
  pair(
    field("Name", input("text", "name", rule.name, { maxLength: 100 })),
    field("Room", select("room", Object.fromEntries(rooms.map(({ name }) => [name, name])), rule.room)),
  ),
  dayPicker(rule.days),
  pair(field("From", input("time", "start", rule.start)), field("Until", input("time", "end", rule.end))),
  pair(
    field("Minutes apart", minutes(rule.everyMinutes)),
    field(
      "Chance in %",
      input("number", "chance", +(rule.probability * 100).toFixed(4), { min: 0, max: 100, step: "any" }),
    ),
  ),
  field(
    "Prompt",
    h("textarea", {
      name: "prompt",
      value: rule.prompt,
      rows: 2,
      placeholder: "Leave empty to go through the checklist",
    }),
  ),
  checkbox("Go through the checklist as well", "withChecklist", rule.withChecklist),
  checkbox("Give it the day's calendar, mail and reminders", "briefing", rule.briefing),
  checkbox("Look back on the day, and keep the answer in the room", "looksBack", rule.looksBack),
];

export async function editRule(me, rule = BLANK) {
  const [{ rooms }, { templates }] = await Promise.all([api.get("/rooms"), api.get("/heartbeat/templates")]);
  const fields = h("div", { class: "stack" }, ruleFields(rule, rooms));
  const template = select("template", {
    "": "Nothing",
    ...Object.fromEntries(templates.map(({ id, name }) => [id, name])),
  });
  template.addEventListener("change", () =>
    fields.replaceChildren(...ruleFields(templates.find(({ id }) => id === template.value) ?? BLANK, rooms)),
  );
  return dialog(
    rule.id ? "Edit rule" : "New rule",
    [!rule.id && field("Start from", template), fields, zoneNote(me)],
    "Save",
    async (values) => {
      const { name, room, start, end, prompt } = values;
      const numbers = { everyMinutes: Number(values.everyMinutes), probability: values.chance / 100 };
      const sent = {
        name,
        room,
        start,
        end,
        prompt,
        ...numbers,
        days: chosenDays(values),
        withChecklist: "withChecklist" in values,
        briefing: "briefing" in values,
        looksBack: "looksBack" in values,
      };
      await saveZone(me);
      return rule.id ? api.put(url`/heartbeat/rules/${rule.id}`, sent) : api.post("/heartbeat/rules", sent);
    },
  );
}

export function editRhythm(me, config) {
  const content = [
    checkbox("Heartbeats are on", "enabled", config.enabled),
    field("Minutes between heartbeats", minutes(config.everyMinutes)),
    pair(
      field("Quiet from", input("time", "quietFrom", config.quietFrom)),
      field("Quiet until", input("time", "quietUntil", config.quietUntil)),
    ),
    checkbox("Slow down while I am away", "slowWhenAway", config.slowWhenAway),
    zoneNote(me),
  ];
  return dialog("Rhythm", content, "Save", async (values) => {
    await saveZone(me);
    return api.put("/heartbeat/config", {
      ...values,
      everyMinutes: Number(values.everyMinutes),
      enabled: "enabled" in values,
      slowWhenAway: "slowWhenAway" in values,
    });
  });
}
