// One conversation: its past, what happens now, and the box to write in.

import { api, newId, url } from "../lib/api.js";
import { channelName } from "../lib/channels.js";
import { button, h, stylesheet, toast } from "../lib/dom.js";
import { openDraft } from "../lib/drafts.js";
import { icon } from "../lib/icons.js";
import { lookAt } from "../lib/notices.js";
import { composer } from "./chat/composer.js";
import { follow } from "./chat/follow.js";
import { gauge } from "./chat/gauge.js";
import { lastUsed, remember } from "./chat/last-used.js";
import { scroller } from "./chat/scroller.js";
import { Transcript } from "./chat/transcript.js";

const OPENERS = ["What can you do?", "Remember that I like short answers.", "Remind me to stretch in an hour."];

function whyReadOnly(session, me) {
  if (!session) return "";
  if (!["http", "room"].includes(session.channel)) {
    return `This chat takes place on ${channelName(session.channel)}, so here you can only read it.`;
  }
  return session.audience === me.audience ? "" : "This is a guest's chat. You can read it, and only they can write.";
}

function welcome(me, suggest) {
  const openers = OPENERS.slice(0, me.role === "owner" ? 3 : 1).map((text) => button(text, () => suggest(text)));
  return h(
    "div",
    { class: "empty welcome" },
    h("img", { src: "/static/icon.svg", alt: "" }),
    h("h2", `Hello, I'm ${me.agent}.`),
    h("p", "Ask me something, or drop in a file. I remember what we talk about."),
    h("div", { class: "row" }, openers),
  );
}

/** Most browsers keep the daemon's time, and need not load the offer. */
async function offerZone(me, header) {
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (me.timezoneIsSet || me.timezone === here || localStorage.getItem("zone-declined") === here) return;
  const offer = (await import("../lib/zone.js")).zoneOffer(me);
  if (!offer) return;
  const decline = () => {
    localStorage.setItem("zone-declined", here);
    offer.remove();
    header.parentElement.focus();
  };
  offer.append(button("Not now", decline, { class: "quiet" }));
  header.after(offer);
}

export default async function (root, { me, signal, path }) {
  const id = path[0] || (await lastUsed(me));
  const owner = me.role === "owner";
  const timeline = (query) => api.get(url`/sessions/${id}/timeline`, query);
  let [page, draft] = await Promise.all([timeline(), openDraft(id), stylesheet("markdown"), stylesheet("chat-cards")]);
  if (signal.aborted) return;
  if (!path[0] && id !== me.mainSession) history.replaceState(null, "", url`#/chat/${id}`);

  const log = h("div", { class: "log", role: "log", ariaLabel: "Conversation" });
  const [title, meter, box] = [h("h1", { class: "clip" }), gauge(), composer(id, draft, root, me, signal)];
  const [up, footer] = [h("a", { class: "badge", hidden: true }, "Parent chat"), h("footer")];
  const scroll = scroller([welcome(me, box.suggest), log], older, signal);
  // A guest has no list of chats to come back from, so theirs starts afresh in place.
  const fresh = () => (owner ? location.assign(`#/chat/web-${newId().slice(0, 16)}`) : box.command("/new"));
  const review = async () => (await import("./chat/changes.js")).showChanges(id);
  const changes = owner && button("Changes", review, { title: "See what this chat did to files, and undo it" });
  const actions = [
    up,
    meter.element,
    changes,
    button([icon("add"), h("span", "New chat")], fresh, { ariaLabel: "New chat" }),
  ];
  root.append(h("header", title, actions), scroll.element, footer);
  box.element.addEventListener("sent", scroll.toEnd);
  let [transcript, oldest, newest] = [];

  function describe({ session, contextLimit }) {
    page.session = session;
    const room = id.startsWith("room:") && `#${id.slice(5).replace(":", " › ")}`;
    title.textContent = room || session?.title.replace(/(?<=\S) \(sent the file .*/, "") || "New chat";
    up.hidden = !session?.parent;
    up.href = url`#/chat/${session?.parent}`;
    meter.show({ limit: contextLimit });
    const why = whyReadOnly(session, me);
    if (why) footer.replaceChildren(h("p", { class: "read-only" }, why));
    else if (!box.element.isConnected) footer.replaceChildren(box.element);
    if (owner && !why && !session?.parent) remember(id, Boolean(session));
  }

  function take(event) {
    if (event.seq) [oldest, newest] = [oldest ?? event, event];
    transcript.apply(event);
    box.setWorking(transcript.working);
    if (event.type === "inbound.accepted") box.arrived(event.message.id);
    if (event.type === "model.replied") meter.show({ used: event.usage.inputTokens + event.usage.outputTokens });
    if (event.type === "history.cleared") meter.show({ used: 0 });
  }

  function start() {
    [transcript, oldest, newest] = [new Transcript(id, me, page.helpful)];
    describe(page);
    meter.show({ used: 0 });
    box.setWorking(false);
    page.events.forEach(take);
    log.replaceChildren(transcript.element, transcript.tail);
    scroll.setMore(page.more);
    scroll.toEnd();
  }

  async function older(prepend) {
    const asked = oldest;
    const { events, more, helpful } = await timeline({ before: asked.seq });
    if (asked !== oldest) return;
    const past = new Transcript(id, me, helpful);
    for (const event of events) past.apply(event);
    oldest = events[0] ?? oldest;
    prepend(() => log.prepend(past.element));
    scroll.setMore(more);
  }

  /** A deleted session's id can be used again, and forgetting rewrites a journal. Either way the page starts over. */
  async function resume() {
    const now = await timeline({ before: (newest?.seq ?? 0) + 1, limit: 1 });
    const same = now.revision === page.revision && now.events.at(-1)?.at === newest?.at;
    if (same) return describe(now);
    const begun = page.session;
    page = await timeline();
    if (begun && !page.session) toast("This chat was deleted.");
    start();
  }

  function live(event) {
    if (box.element.isConnected) box.handBack(transcript.dropped(event));
    take(event);
    if (event.type === "inbound.accepted" && !page.session) timeline({ limit: 1 }).then(describe, () => {});
  }

  start();
  lookAt(id, signal);
  if (owner) offerZone(me, title.parentElement).catch(() => {}); // The frame reports a lost connection.
  if (matchMedia("(pointer: fine)").matches) box.focus();
  const place = () => ({ after: newest?.seq ?? 0, revision: page.revision });
  await follow(id, { place, resume, take: live, signal });
}
