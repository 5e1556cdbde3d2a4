// What the agent does unasked: tasks, heartbeats and webhooks.

import { connection } from "../lib/api.js";
import { button, h, heading, tabs } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { zoneOf, zoneOffer } from "../lib/zone.js";
import { heartbeat } from "./schedule/heartbeat.js";
import { addHook, hooks } from "./schedule/hooks.js";
import { addMailRule, mailRules } from "./schedule/mail-rules.js";
import { editRule } from "./schedule/rule-form.js";
import { editTask } from "./schedule/task-form.js";
import { tasks } from "./schedule/tasks.js";

const [BUSY_MS, IDLE_MS] = [1000, 15000];
const PARTS = new Map([
  ["", [tasks, "New task", editTask]],
  ["heartbeat", [heartbeat, "New rule", editRule]],
  ["webhooks", [hooks, "New webhook", addHook]],
  ["mail", [mailRules, "New mail rule", addMailRule]],
]);

export default async function (root, { me, signal, path }) {
  const part = PARTS.has(path[0]) ? path[0] : "";
  const [view, label, create] = PARTS.get(part);
  const body = h("div", { class: "stack", tabIndex: -1 });
  let [timer, shown, latest] = [0, "", 0];

  // Runs begin and end with no word to the page, so it asks again, and sooner while one is under way.
  const again = (ms) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (signal.aborted) return;
      if (!connection.up || document.hidden || document.querySelector("dialog")) again(BUSY_MS);
      else refresh().catch(() => again(IDLE_MS));
    }, ms);
  };
  const refresh = async () => {
    const turn = ++latest;
    const content = h("div", await view(me, refresh));
    if (turn !== latest) return;
    again(content.querySelector(".running") ? BUSY_MS : IDLE_MS);
    const state = content.textContent + [...content.querySelectorAll("[data-state]")].map((each) => each.dataset.state);
    if (state === shown) return;
    shown = state;
    const focused = body.contains(document.activeElement) && document.activeElement;
    body.replaceChildren(...content.children);
    if (focused) (document.getElementById(focused.id) ?? body).focus({ preventScroll: true });
  };

  root.append(
    heading(
      "Schedule",
      button([icon("add"), label], async () => (await create(me)) && refresh(), { class: "primary" }),
    ),
    tabs("schedule", { "": "Tasks", heartbeat: "Heartbeat", webhooks: "Webhooks", mail: "Mail" }, part),
    zoneOffer(me, refresh),
    body,
    h("small", `Times are in ${zoneOf(me)}.`),
  );
  await refresh();
}
