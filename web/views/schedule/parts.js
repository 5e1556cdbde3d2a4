// What tasks and heartbeats share: words for days and intervals, controls, and the list of runs.

import { api, url } from "../../lib/api.js";
import { button, dialog, h } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { drawing, icon } from "../../lib/icons.js";
import { zoneOf } from "../../lib/zone.js";

export const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const NAMED_DAYS = { [DAYS]: "Every day", [DAYS.slice(0, 5)]: "Weekdays", [DAYS.slice(5)]: "Weekends" };
const RESUME = "M5 5v14M10 5l10 7-10 7z";
const OUTCOMES = {
  running: ["Running", "warn running"],
  delivered: ["Delivered", "good"],
  answered: ["Answered", "good"],
  silent: ["Nothing to say", ""],
  repeated: ["Nothing new", ""],
  stopped: ["Stopped", "warn"],
  failed: ["Failed", "bad"],
};

const capital = (word) => word[0].toUpperCase() + word.slice(1);
export const daysInWords = (days) => NAMED_DAYS[days] ?? days.map(capital).join(", ");

export function every(minutes) {
  const [number, unit] = minutes % 60 ? [minutes, "minute"] : [minutes / 60, "hour"];
  return number === 1 ? `Every ${unit}` : `Every ${number} ${unit}s`;
}

export const input = (type, name, value, more) => h("input", { type, name, value, required: true, ...more });

export const select = (name, options, chosen) =>
  h(
    "select",
    { name },
    Object.entries(options).map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

export const checkbox = (label, name, checked) =>
  h("label", { class: "tick" }, h("input", { type: "checkbox", name, checked }), label);

export const dayPicker = (days) =>
  h(
    "fieldset",
    { class: "days" },
    h("legend", "Days"),
    DAYS.map((day) => checkbox(capital(day), day, days.includes(day))),
  );

export function chosenDays(values) {
  const days = DAYS.filter((day) => values[day]);
  if (!days.length) throw new Error("Choose at least one day.");
  return days;
}

/** A small button of a row. Its id lets the focus find it again when the list is drawn anew. */
export const rowAction = (id, picture, label, name, action) =>
  button(picture === "resume" ? drawing(RESUME) : icon(picture), action, {
    id,
    class: "quiet",
    title: label,
    ariaLabel: `${label}: ${name}`,
  });

export const confirmDelete = (what, name, action) =>
  dialog(`Delete this ${what}?`, h("p", `“${name}” and the record of its runs will be gone.`), "Delete", action, {
    danger: true,
  });

/** What a task, a webhook or a mail rule may do without asking. */
export const permits = (job, refresh) =>
  job.permits.map(({ id, what }) =>
    h(
      "div",
      { class: "row facts" },
      h("small", "Allowed: ", h("code", what)),
      button("Take back", () => api.delete(url`/permits/${id}`).then(refresh), {
        id: `revoke-${id}`,
        class: "quiet",
        ariaLabel: `Take back ${what}`,
      }),
    ),
  );

export const outcome = (run) => h("span", { class: `badge ${OUTCOMES[run.outcome][1]}` }, OUTCOMES[run.outcome][0]);

export function runList(runs, me, nameOf) {
  if (!runs.length) return h("p", { class: "card muted" }, "Nothing has run yet.");
  const item = (run) =>
    h(
      "li",
      h(
        "div",
        { class: "grow" },
        h(
          "a",
          { href: `#/chat/${encodeURIComponent(run.sessionId)}`, onclick: leave },
          moment(run.started, zoneOf(me)),
        ),
        nameOf && h("p", h("small", nameOf(run))),
        run.detail && h("p", h("small", run.detail)),
      ),
      run.late && h("span", { class: "badge warn" }, "Late"),
      outcome(run),
    );
  const leave = ({ target }) => target.closest("dialog")?.close();
  return h("ul", { class: "list", ariaLabel: "Runs" }, runs.map(item));
}
