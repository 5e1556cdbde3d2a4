// What came unasked and is unread: toasts, marks on the navigation and in lists, and the count in the title.

import { api, url } from "./api.js";
import { button, h } from "./dom.js";
import { icon } from "./icons.js";
import { feed } from "./notice-feed.js";

const TOAST_MS = 15_000;
const MOST_TOASTS = 3;
const toasts = new Map();
let unread = [];
/** The ids that need no toast in this tab any more. */
let announced;
let title = document.title;
let openChat;
let following;
let chatOpened;
export const firstChat = new Promise((resolve) => (chatOpened = resolve));

// If this fails the notice stays unread, and the frame reports why.
const tell = (notices, read) =>
  notices.length && api.post("/notices/seen", { ids: notices.map(({ id }) => id), read }).catch(() => {});

function dismiss(id) {
  if (toasts.get(id)?.contains(document.activeElement)) document.getElementById("view").focus();
  toasts.get(id)?.remove();
  toasts.delete(id);
}

function toast({ id, title, text, sessionId }) {
  const link = h("a", { href: url`#/chat/${sessionId}` }, h("b", title), h("p", text));
  const close = button(icon("close"), () => dismiss(id), { class: "quiet", ariaLabel: "Dismiss" });
  const element = document.getElementById("notices").appendChild(h("div", link, close));
  toasts.set(id, element);
  if (toasts.size > MOST_TOASTS) dismiss(toasts.keys().next().value);
  const fade = () => (element.matches(":hover, :focus-within") ? setTimeout(fade, TOAST_MS) : dismiss(id));
  setTimeout(fade, TOAST_MS);
}

function fillMark(mark) {
  const count = unread.filter(({ sessionId }) => sessionId === mark.dataset.chat).length;
  return Object.assign(mark, { hidden: !count, textContent: count ? `${count} unread` : "" });
}

/** For a chat in a list. It keeps itself up to date. */
export const unreadMark = (id) => fillMark(h("span", { class: "unread", "data-chat": id }));

function drawMarks() {
  const count = unread.length;
  document.title = count ? `(${count}) ${title}` : title;
  document.querySelectorAll(".unread").forEach(fillMark);
  for (const link of document.querySelectorAll("#nav :is([data-view=chat], [data-view=sessions])")) {
    link.ariaDescription = count ? `${count} unread` : null;
    if (count) link.dataset.unread = count;
    else delete link.dataset.unread;
    if (link.dataset.view === "chat") link.href = count ? url`#/chat/${unread.at(-1).sessionId}` : "#/chat";
  }
  navigator.setAppBadge?.(count).catch(() => {});
}

function draw() {
  if (!document.hidden) {
    tell(
      unread.filter(({ sessionId }) => sessionId === openChat),
      true,
    );
    unread = unread.filter(({ sessionId }) => sessionId !== openChat);
    const fresh = unread.filter(({ id }) => !announced.has(id));
    for (const { id } of fresh) announced.add(id);
    fresh.slice(-MOST_TOASTS).forEach(toast);
    tell(fresh, false);
  }
  for (const [id, element] of toasts) {
    if (!unread.some((each) => each.id === id && each.text === element.querySelector("p").textContent)) dismiss(id);
  }
  drawMarks();
}

/** What was read or forgotten leaves the device's own list of notifications too. */
async function closeNotifications() {
  const worker = await navigator.serviceWorker?.getRegistration();
  for (const each of (await worker?.getNotifications?.()) ?? []) {
    if (!unread.some(({ id, text }) => id === each.tag && text === each.body)) each.close();
  }
}

function take(notices) {
  announced ??= new Set(notices.filter(({ shown }) => shown).map(({ id }) => id));
  unread = notices;
  draw();
  closeNotifications();
}

export function setTitle(text) {
  title = text;
  drawMarks();
}

/** Until `signal` ends, what comes in this chat counts as read whenever the tab is in view. */
export function lookAt(id, signal) {
  openChat = id;
  chatOpened();
  signal.addEventListener("abort", () => (openChat = undefined));
  draw();
}

export function followNotices() {
  following?.abort();
  following = new AbortController();
  document.addEventListener("visibilitychange", draw, { signal: following.signal });
  feed(take, following.signal);
}

export function stopNotices() {
  following?.abort();
  unread = [];
  draw();
}
