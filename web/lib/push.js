// Turning Web Push on and off for this device.

import { api } from "./api.js";
import { dialog, h, toast } from "./dom.js";

/** In localStorage: the audience of whoever turned it on. */
const WHOSE = "push";

function obstacle() {
  if (!isSecureContext) {
    return (
      "Browsers allow notifications and installing only over HTTPS, and this page came over plain HTTP. " +
      "Put Symbiote behind an HTTPS proxy, set publicUrl to that address, and open the console there."
    );
  }
  if (!navigator.serviceWorker || !window.PushManager) {
    return "This browser has no Web Push here. On an iPhone or iPad, choose Share, Add to Home Screen, and open it there.";
  }
  if (Notification.permission === "denied") return "Notifications are blocked. Allow them in this site's settings.";
}

async function subscription() {
  return (await navigator.serviceWorker?.getRegistration())?.pushManager?.getSubscription();
}

async function subscribe(me) {
  const [{ pushManager }, { key }] = await Promise.all([navigator.serviceWorker.ready, api.get("/push")]);
  const made = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
  await api.put("/push", { endpoint: made.endpoint, ...made.toJSON().keys });
  localStorage.setItem(WHOSE, me.audience);
}

async function turnOn(me) {
  if ((await Notification.requestPermission()) !== "granted") throw new Error("The browser was not given permission.");
  await turnOff(); // One that is left over may be for another key.
  await subscribe(me);
}

export async function turnOff() {
  localStorage.removeItem(WHOSE);
  await (await subscription())?.unsubscribe();
  const worker = await navigator.serviceWorker?.getRegistration();
  for (const each of (await worker?.getNotifications?.()) ?? []) each.close();
}

/** A browser may change its endpoint, and a new sign-in is a new device to the daemon. */
export async function renew(me) {
  if (localStorage.getItem(WHOSE) !== me.audience || obstacle()) return turnOff();
  await subscribe(me).catch((error) => toast(`Notifications do not work: ${error.message}`, "bad"));
}

export async function askAboutPush(me) {
  const why = obstacle();
  if (why) return dialog("Notifications", h("p", why), "Close", () => {}, { cancel: false });
  const on = localStorage.getItem(WHOSE) && (await subscription());
  const content = [
    h(
      "p",
      `Reminders, results of tasks and approvals ${on ? "reach" : "can reach"} this device while the console is closed.`,
    ),
    h(
      "p",
      { class: "muted" },
      "They travel encrypted through your browser's push service, and may show on a locked screen.",
    ),
  ];
  const change = () => (on ? api.delete("/push").then(turnOff) : turnOn(me));
  if (await dialog("Notifications", content, on ? "Turn off" : "Turn on", change)) {
    toast(`Notifications are ${on ? "off" : "on"} for this device.`);
  }
}
