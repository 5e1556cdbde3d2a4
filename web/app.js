// The frame: who is signed in, the navigation, and which view the address names.

import { api, connection } from "./lib/api.js";
import { loadChannels } from "./lib/channels.js";
import { button, h, stylesheet } from "./lib/dom.js";
import { clearDrafts } from "./lib/drafts.js";
import { icon } from "./lib/icons.js";
import { signIn } from "./views/sign-in.js";

// Each is views/NAME.js, loaded on first use, with its styles in css/NAME.css.
const VIEWS = {
  chat: "Chat",
  sessions: "Sessions",
  memory: "Memory",
  schedule: "Schedule",
  usage: "Usage",
  people: "People",
  setup: "Setup",
};
const [nav, banner] = ["nav", "banner"].map((id) => document.getElementById(id));
let me;
let leaving = new AbortController();

function place() {
  const [name, ...rest] = location.hash.replace(/^#\/?/, "").split("/");
  if (me.role !== "owner") return ["chat", name === "chat" ? rest : []];
  return Object.hasOwn(VIEWS, name) ? [name, rest] : [me.needsSetup ? "setup" : "chat", []];
}

async function show(event) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [name, rest] = place();
  for (const link of nav.querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  document.title = `${VIEWS[name]} · ${me.agent}`;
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

async function signOut() {
  await api.post("/logout");
  await clearDrafts();
  location.replace("/");
}

function drawNav() {
  const names = me.role === "owner" ? Object.keys(VIEWS) : [];
  nav.className = me.role;
  nav.replaceChildren(
    h("div", { class: "brand" }, h("img", { src: "/static/icon.svg", alt: "" }), h("span", me.agent)),
    ...names.map((name) => h("a", { href: `#/${name}` }, icon(name), h("span", VIEWS[name]))),
    button([icon("leave"), h("span", "Sign out")], signOut, { class: "leave" }),
  );
  nav.hidden = false;
}

connection.addEventListener("change", () => {
  banner.textContent = connection.up ? "" : "Symbiote cannot be reached. It may be stopped. Trying again…";
});

connection.addEventListener("signed-out", async () => {
  if (!(await signIn())) return;
  const now = await api.get("/me");
  if (me?.audience === now.audience) return connection.dispatchEvent(new Event("back"));
  if (me) await clearDrafts();
  location.reload();
});

connection.addEventListener("sign-out", signOut);

async function start() {
  try {
    me = await api.get("/me");
    if (me.role === "owner") await loadChannels();
  } catch (error) {
    if (error.status === 0) connection.addEventListener("back", start, { once: true });
    else if (error.status !== 401) banner.textContent = error.message;
    return;
  }
  drawNav();
  addEventListener("hashchange", show);
  show();
}

start();
