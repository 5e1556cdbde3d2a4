// The box. What was typed is kept until the daemon has it, and sending it again cannot double it.

import { api, connection, newId } from "../../lib/api.js";
import { button, h } from "../../lib/dom.js";
import { drawing } from "../../lib/icons.js";
import { attachments } from "./attachments.js";

/** A touch keyboard has no Shift+Enter, so there Enter breaks the line and the button sends. */
const touch = matchMedia("(pointer: coarse)");

function post(sessionId, { id, text, files = [] }) {
  const fields = { sessionId, messageId: id, text, wait: false };
  if (!files.length) return api.post("/chat", fields);
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  for (const file of files) form.append("file", file);
  return api.post("/chat", form);
}

export function composer(sessionId, draft, area, me, signal) {
  const box = h("textarea", { rows: 1, ariaLabel: "Message", placeholder: `Write to ${me.agent}…` });
  const problem = h("p", { class: "problem", role: "alert" });
  const report = (cause) => problem.replaceChildren(cause);
  const files = attachments(area, box, report, changed);
  const command = (text) => post(sessionId, { id: newId(), text });
  const halt = () => command("/stop").then(() => box.focus());
  const stop = button(drawing("M7 7h10v10H7z"), halt, { class: "stop", ariaLabel: "Stop", hidden: true });
  const go = button(drawing("M12 19V5M6 11l6-6 6 6"), send, { class: "primary", ariaLabel: "Send" });
  const element = h(
    "div",
    { class: "composer" },
    problem,
    files.list,
    h("div", { class: "box" }, files.controls, box, stop, go),
  );
  /** `doubtful` may have arrived though no answer came, so it keeps its id. */
  let { doubtful } = draft;
  let [underway, queue] = [[], Promise.resolve()];
  /** The messages with files that were sent from here, in case a stop hands one back. */
  const withFiles = new Map();
  box.value = draft.text;
  files.set(draft.files);

  const joined = (messages) => [...messages.map((each) => each.text), box.value].filter(Boolean).join("\n");
  const names = (list) => list.map((file) => `${file.name} ${file.size}`).join();

  /** What follows a message's text in the box, or null if the box does not start with it. */
  function after({ text }) {
    if (!text) return box.value;
    return `${box.value}\n`.startsWith(`${text}\n`) ? box.value.slice(text.length + 1) : null;
  }

  /** The box as messages: the doubtful one under its old id, if it still leads, and then the rest. */
  function split() {
    const message = (id, text, list) => ({ id, text, files: list, names: names(list) });
    const [all, count] = [files.get(), doubtful?.files.length];
    const rest = doubtful && doubtful.names === names(all.slice(0, count)) ? after(doubtful) : null;
    if (rest === null) return [message(newId(), box.value, all)];
    const both = [message(doubtful.id, doubtful.text, all.slice(0, count)), message(newId(), rest, all.slice(count))];
    return both.filter((each) => each.text.trim() || each.files.length);
  }

  function changed() {
    // Measuring must not move the conversation above.
    element.style.minHeight = `${element.getBoundingClientRect().height}px`;
    box.style.height = "auto";
    if (box.value && box.isConnected) box.style.height = `${box.scrollHeight}px`;
    element.style.minHeight = "";
    element.classList.toggle("sending", underway.length > 0);
    const unsent = [...underway.flatMap((each) => each.files), ...files.get()];
    draft
      .save({ text: joined(underway), doubtful: underway[0] ?? doubtful, files: unsent })
      .catch(() => unsent.length && report("The browser could not store the files, so send them before you leave."));
  }

  function fill(text, list) {
    box.value = text;
    files.set(list);
    changed();
  }

  async function deliver(message) {
    if (!underway.includes(message)) return;
    try {
      await post(sessionId, message).catch((error) => message.arrived || Promise.reject(error));
      underway.shift();
      changed();
    } catch (error) {
      const unsent = underway;
      [underway, doubtful] = [[], message];
      fill(joined(unsent), [...unsent.flatMap((each) => each.files), ...files.get()]);
      report(`Not sent. ${error.message}`);
    }
  }

  function send() {
    if (!box.value.trim() && !files.get().length) return box.focus();
    const messages = split();
    doubtful = null;
    underway.push(...messages);
    for (const each of messages) if (each.files.length) withFiles.set(each.id, each);
    fill("", []);
    report("");
    element.dispatchEvent(new Event("sent"));
    for (const message of messages) queue = queue.then(() => deliver(message));
    box.focus();
  }

  box.addEventListener("input", changed);
  box.addEventListener("keydown", (event) => {
    // Safari ends a composition before its Enter arrives, and marks that key as 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    if (touch.matches && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    send();
  });
  const back = () => problem.textContent.startsWith("Not sent") && report("Not sent yet. Send it again.");
  connection.addEventListener("back", back, { signal });
  requestAnimationFrame(changed);

  return {
    element,
    command,
    focus: () => box.focus(),
    suggest(text) {
      fill(text, files.get());
      box.focus();
    },
    /** Messages that a stop left unanswered go back into the box, ahead of what is being typed. */
    handBack(messages) {
      if (!messages.length) return;
      const back = messages.map((each) => withFiles.get(each.id) ?? { text: each.text, files: [] });
      fill(joined(back), [...back.flatMap((each) => each.files), ...files.get()]);
    },
    setWorking(working) {
      if (!working && !stop.hidden && !underway.length) withFiles.clear();
      stop.hidden = !working;
    },
    /** The stream can confirm a message whose own answer was lost. */
    arrived(id) {
      if (underway[0]?.id === id) underway[0].arrived = true;
      const rest = doubtful?.id === id ? after(doubtful) : null;
      if (rest === null) return;
      const others = files.get().filter((file) => !`,${doubtful.names},`.includes(`,${names([file])},`));
      doubtful = null;
      fill(rest, others);
      report("");
    },
  };
}
