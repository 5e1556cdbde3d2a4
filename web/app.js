// The frame: who is signed in, the navigation, and which view the address names.

import { api, connection } from "./lib/api.js";
import { loadChannels } from "./lib/channels.js";
import { button, h, stylesheet } from "./lib/dom.js";
import { clearDrafts } from "./lib/drafts.js";
import { icon } from "./lib/icons.js";
import { firstChat, followNotices, setTitle, stopNotices } from "./lib/notices.js";
import { openLink, signIn } from "./views/sign-in.js";

// Each is views/NAME.js, loaded on first use, with its styles in css/NAME.css.
const VIEWS = {
  chat: "Chat",
  sessions: "Sessions",
  memory: "Memory",
  schedule: "Schedule",
  usage: "Usage",
  people: "People",
  settings: "Settings",
};
const [nav, banner] = ["nav", "banner"].map((id) => document.getElementById(id));
const tabs = new BroadcastChannel("sign-in");
const push = () => import("./lib/push.js");
const notifications = async () => (await push()).askAboutPush(me);
let me;
let signingIn = false;
let leaving = new AbortController();

function place() {
  const [name, ...rest] = location.hash.replace(/^#\/?/, "").split("/");
  if (me.role !== "owner") return ["chat", name === "chat" ? rest : []];
  if (Object.hasOwn(VIEWS, name)) return [name, rest];
  return [me.needsSetup || name === "setup" ? "settings" : "chat", []];
}

async function show(event) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [name, rest] = place();
  for (const link of nav.querySelectorAll("a")) {
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
  }
  setTitle(`${VIEWS[name]} · ${me.agent}`);
  const root = h("div", { id: "view", class: `view ${name}`, tabIndex: -1 });
  try {
    const [view] = await Promise.all([import(`./views/${name}.js`), stylesheet(name)]);
    if (signal.aborted) return;
    document.getElementById("view").replaceWith(root);
    if (event) root.focus();
    await view.default(root, { me, signal, path: rest.map(decodeURIComponent) });
  } catch (error) {
    if (signal.aborted) return;
    const cause = error.status === undefined ? "Symbiote cannot be reached, or the address is wrong." : error.message;
    root.replaceChildren(h("div", { class: "empty" }, h("h1", "This view did not open"), h("p", cause)));
    root.firstChild.append(button("Try again", () => location.reload()));
    if (rest.length && name === "chat") root.firstChild.append(h("a", { href: "#/chat" }, "Go to your chat"));
    document.getElementById("view").replaceWith(root);
  }
}

async function startOver() {
  await clearDrafts();
  location.replace("/");
}

async function signOut() {
  leaving.abort();
  stopNotices();
  try {
    await api.post("/logout");
  } catch (error) {
    followNotices();
    show();
    throw error;
  }
  tabs.postMessage(null);
  await (await push()).turnOff().catch(() => {}); // The daemon has dropped the subscription already.
  startOver();
}

/** Takes all that is private off the page. Gives a function that puts it back, with what was typed. */
function putAway() {
  const [view, dialogs] = [document.getElementById("view"), [...document.querySelectorAll("dialog")]];
  view.replaceWith(h("div", { id: "view" }));
  for (const each of dialogs) each.remove();
  nav.hidden = true;
  stopNotices();
  return () => {
    document.getElementById("view").replaceWith(view);
    for (const each of dialogs) {
      each.removeAttribute("open");
      document.body.appendChild(each).showModal();
    }
    nav.hidden = false;
    followNotices();
  };
}

function drawNav() {
  const names = me.role === "owner" ? Object.keys(VIEWS) : [];
  nav.className = me.role;
  nav.replaceChildren(
    h("div", { class: "brand" }, h("img", { src: "/static/icon.svg", alt: "" }), h("span", me.agent)),
    ...names.map((name) => h("a", { href: `#/${name}`, "data-view": name }, icon(name), h("span", VIEWS[name]))),
    ...(names.length ? [] : [h("a", { "data-view": "chat" }, icon("chat"), h("span", "Unread"))]),
    button([icon("bell"), h("span", "Notifications")], notifications, { class: "bell" }),
    button([icon("leave"), h("span", "Sign out")], signOut, { class: "leave" }),
  );
  nav.hidden = false;
}

connection.addEventListener("change", () => {
  banner.textContent = connection.up ? "" : "Symbiote cannot be reached. It may be stopped. Trying again…";
});

connection.addEventListener("signed-out", async () => {
  if (signingIn) return;
  signingIn = true;
  const putBack = putAway();
  await signIn();
  signingIn = false;
  const now = await api.get("/me");
  tabs.postMessage(now.audience);
  if (me?.audience === now.audience) {
    putBack();
    return connection.dispatchEvent(new Event("back"));
  }
  if (me) await clearDrafts();
  location.reload();
});

connection.addEventListener("sign-out", signOut);
connection.addEventListener("notifications", notifications);

// Another tab says who is signed in now.
tabs.addEventListener("message", ({ data: audience }) => {
  if (me && me.audience !== audience) startOver();
});

async function start() {
  try {
    if (await openLink()) await clearDrafts();
    me = await api.get("/me");
    tabs.postMessage(me.audience);
    if (me.role === "owner") await loadChannels();
  } catch (error) {
    if (error.status === 0) connection.addEventListener("back", start, { once: true });
    else if (error.status !== 401) banner.textContent = error.message;
    return;
  }
  drawNav();
  addEventListener("hashchange", show);
  // A chat never finishes, and what is in it needs no toast.
  await Promise.race([show(), firstChat]);
  if (!signingIn) followNotices();
  navigator.serviceWorker?.register("/service-worker.js");
  if (localStorage.getItem("push")) (await push()).renew(me);
}

start();
