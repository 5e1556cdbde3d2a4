// Turns a session's events, past or live, into what the conversation shows.

import { h } from "../../lib/dom.js";
import { approvalCard, approvalElsewhere, DECISIONS } from "./approvals.js";
import { answer, aside, bubble, chatLink, failure, markdown, note, recalled, sentFile } from "./messages.js";
import { parsed, toolCard } from "./tools.js";

const SOURCES = {
  program: "A program asked",
  task: "A scheduled task began",
  heartbeat: "A heartbeat check began",
  child: "A sub-agent reported back",
  parent: "Instructions from the parent chat",
};

export class Transcript {
  element = h("div", { class: "entries" });
  #draft = h("div", { class: "draft", ariaBusy: "true" });
  /** Why the answer is late. It goes when the turn moves on. */
  #delay = h("div", { class: "note", role: "status", hidden: true });
  #dots = h("div", { class: "dots", role: "img", ariaLabel: "Working", hidden: true }, h("i"), h("i"), h("i"));
  /** The answer that is being written. It stays last, whatever else arrives meanwhile. */
  tail = h("div", { class: "tail" }, this.#draft, this.#delay, this.#dots);
  /** The id of the message that opened the running turn. */
  #turn = null;
  #arguments = new Map();
  #running = new Map();
  #held = new Map();
  #elsewhere = [];

  /** People's messages, by id, that began no turn and that the model has not replied to yet. */
  #queued = new Map();
  /** Why no model answered the running turn. */
  #failure = null;

  constructor(id, me, helpful) {
    Object.assign(this, { id, me, helpful });
  }

  /** The queued messages that this event, once applied, leaves without an answer. */
  dropped({ type, outcome, answers }) {
    if (type !== "reply.queued" || outcome !== "stopped") return [];
    return answers.filter((id) => this.#queued.has(id)).map((id) => this.#queued.get(id).message);
  }

  get working() {
    return this.#turn !== null;
  }

  apply(event) {
    const shown = this.#show(event);
    if (shown) this.element.append(shown);
    this.#dots.hidden = !this.working || this.#running.size + this.#held.size > 0;
  }

  #show(event) {
    switch (event.type) {
      case "draft":
        return this.#setDraft(event.html);
      case "ping":
        for (const each of this.#elsewhere) each.check();
        return null;
      case "inbound.accepted":
        return this.#inbound(event);
      case "turn.started":
        this.#turn = event.messageId;
        this.#queued.delete(event.messageId);
        return null;
      case "turn.ended":
        return this.#endTurn();
      case "context.attached":
        for (const [id, each] of this.#queued) each.read ||= event.messageIds.includes(id);
        return event.recalled.length > 0 && recalled(event.recalled, this.helpful);
      case "model.failed":
        return this.#failed(event);
      case "model.replied":
        for (const [id, { read }] of this.#queued) if (read) this.#queued.delete(id);
        this.#setDelay("");
        for (const call of event.message.calls) this.#arguments.set(call.id, call.arguments);
        if (event.message.calls.length) this.#setDraft("");
        return event.html && markdown(event.html);
      case "tool.started":
        return this.#startTool(event);
      case "tool.finished":
        this.#startTool(event);
        this.#running.get(event.callId).finish(event);
        this.#running.delete(event.callId);
        return null;
      case "child.started":
        return this.#child(event);
      case "approval.asked":
        return this.#ask(event);
      case "approval.decided":
        this.#held.get(event.callId)?.settle(DECISIONS[event.decision]);
        this.#held.delete(event.callId);
        return null;
      case "reply.queued":
        return this.#reply(event);
      case "reply.failed":
        return note(`A reply was not delivered: ${event.error}`);
      case "message.sent":
        return answer(event, "Sent as a message");
      case "summary":
        return aside("The earlier conversation was summarised to make room", event.text);
      default:
        return null;
    }
  }

  #failed(event) {
    const { attempt, provider, error, advice } = event;
    this.#failure = advice ? event : null;
    // Only the owner's chats name the provider, and only they get its words. A wait is told in the daemon's own.
    if (!attempt) this.#setDelay("");
    else if (!provider || error.startsWith("Waiting ")) this.#setDelay(error);
    else this.#setDelay(aside("The model did not answer. Trying again…", `${provider}: ${error}`));
  }

  #setDelay(content) {
    this.#delay.replaceChildren(content);
    this.#delay.hidden = !content;
  }

  #setDraft(html) {
    if (html) this.#setDelay("");
    this.#draft.replaceChildren(...(html ? [markdown(html)] : []));
  }

  #inbound(event) {
    const { source, text, sender, origin } = event.message;
    if (source === "notice" || source === "result" || event.command === "stop") return null;
    if (source === "person") {
      const element = bubble(event, this.me);
      if (!event.command) this.#queued.set(event.message.id, { message: event.message, element });
      return element;
    }
    if (source === "overheard") return note(h("b", sender.name || sender.id), " ", text);
    return aside(SOURCES[source], text, source === "child" && chatLink(origin, "Open the sub-agent"));
  }

  #endTurn() {
    for (const card of this.#running.values()) card.abandon();
    for (const card of this.#held.values()) card.settle();
    for (const each of [this.#running, this.#held, this.#arguments]) each.clear();
    this.#turn = this.#failure = null;
    this.#setDelay("");
    this.#setDraft("");
  }

  /** A call that is refused finishes without starting, and one that a crash cut short may start twice. */
  #startTool(event) {
    if (this.#running.has(event.callId)) return;
    const values = parsed(event.arguments ?? this.#arguments.get(event.callId) ?? "{}");
    const card = toolCard(event, values, this.id, this.me);
    const outer = this.#running.get(event.callId.replace(/\.\d+$/, ""));
    (outer?.inner ?? this.element).append(card.element);
    this.#running.set(event.callId, card);
  }

  #child({ sessionId }) {
    const parent = this.#running.get(sessionId.replace("sub:", ""))?.inner ?? this.element;
    parent.append(chatLink(sessionId, "Follow the sub-agent"));
  }

  #ask(event) {
    if (this.me.role !== "owner") return null;
    const { callId, tool, reason, widens } = event;
    const card = approvalCard({ id: callId, tool, reason, widens, arguments: parsed(event.arguments) });
    this.#held.set(callId, card);
    return card.element;
  }

  #reply(event) {
    if (event.answers.includes(this.#turn)) this.#setDraft("");
    for (const { id } of this.dropped(event)) this.#queued.get(id).element.append(h("small", "Not answered"));
    for (const id of event.answers) this.#queued.delete(id);
    if (event.partial)
      this.element.append(answer({ ...event, text: event.partial, html: event.partialHtml }, "Unfinished"));
    const files = event.files.map((file) => sentFile(this.id, file));
    if (event.outcome === "failed" && this.#failure) return failure(event, this.#failure, files);
    if (files.length) return answer(event, null, files);
    if (!event.text || this.#held.has(event.approval)) return null;
    if (event.outcome === "stopped") return note(event.text);
    if (!event.approval) return answer(event);
    this.#elsewhere.push(approvalElsewhere(event));
    return this.#elsewhere.at(-1).element;
  }
}
