// The time zone of the console: the owner's setting, or else this browser's.

import { api } from "./api.js";
import { button, h, toast } from "./dom.js";

// A browser has one name for a zone that has several, such as UTC and Etc/UTC.
const named = (timeZone) => new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
const HERE = named(undefined);

export const zoneOf = (me) => (me.timezoneIsSet ? me.timezone : HERE);

/** Whether the daemon, for want of a setting, keeps another time than this browser. */
export function differs(me) {
  try {
    return !me.timezoneIsSet && named(me.timezone) !== HERE;
  } catch {
    return true; // The machine's zone has no name that a browser knows.
  }
}

export async function saveZone(me) {
  if (!differs(me)) return;
  await api.patch("/settings", { timezone: HERE });
  Object.assign(me, { timezone: HERE, timezoneIsSet: true });
  document.querySelector(".zone-offer")?.remove();
  toast(`The time zone is now ${HERE}.`);
}

export function zoneOffer(me, onSaved) {
  if (!differs(me)) return "";
  const text = `No time zone is set. Heartbeats, quiet hours, the budget's day and times that you name in a chat follow the server's, ${me.timezone}.`;
  const save = async () => {
    await saveZone(me);
    document.getElementById("view").focus();
    await onSaved?.();
  };
  return h("div", { class: "card notice zone-offer" }, h("p", text), button(`Use ${HERE}`, save));
}
