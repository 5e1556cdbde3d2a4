// What was said: by people, by the agent, and on the side.

import { api, ROOT, url } from "../../lib/api.js";
import { button, copy, h } from "../../lib/dom.js";
import { bytes, moment } from "../../lib/format.js";
import { drawing, icon } from "../../lib/icons.js";

const SENT_FILE = /^\(sent the file (inbox\/\S+)\)$/gmu;
const AUDIO = /\.(ogg|opus|mp3|m4a|wav|flac)$/i;
const SHOWN = /^image\/(png|jpeg|gif|webp)$/;
const THUMB = "M7 11v9H4v-9zM7 11l4-7c2 0 2.5 1.5 2 3.5L12.5 10H19a1.5 1.5 0 0 1 1.5 2l-1.7 6.5A2 2 0 0 1 17 20H7";

export const chatLink = (id, label) => h("a", { href: url`#/chat/${id}` }, label);
export const note = (...content) => h("p", { class: "note" }, content);

/** A note that opens to show its text. */
export const aside = (label, text, ...more) =>
  h("details", { class: "aside" }, h("summary", label), h("p", { class: "plain" }, text), more);

/** The only place where a string becomes markup. `html` must be one that the daemon has sanitised. */
export function markdown(html) {
  const element = h("div", { class: "markdown" });
  element.innerHTML = html;
  for (const table of element.querySelectorAll("table")) {
    const pane = h("div", { class: "table", tabIndex: 0 });
    table.replaceWith(pane);
    pane.append(table);
  }
  for (const pre of element.querySelectorAll("pre")) {
    pre.tabIndex = 0;
    const language = pre.querySelector("code")?.className.replace("language-", "");
    const copier = button([icon("copy"), "Copy"], () => copy(pre.textContent.replace(/\n$/, "")), {
      class: "quiet",
      ariaLabel: "Copy code",
    });
    const block = h("div", { class: "code" }, h("div", h("small", { class: "clip" }, language), copier));
    pre.replaceWith(block);
    block.append(pre);
  }
  return element;
}

export function pictures(sessionId, images, alt) {
  const picture = ({ blob }) => {
    const href = ROOT + url`/sessions/${sessionId}/pictures/${blob}`;
    return h("a", { href, target: "_blank" }, h("img", { loading: "lazy", src: href, alt }));
  };
  return images.length > 0 && h("div", { class: "pictures" }, images.map(picture));
}

/** Only the owner may read the workspace. */
export function workspaceFile(path, me) {
  const [name, href] = [h("span", { class: "clip" }, path.split("/").at(-1)), ROOT + url`/files?path=${path}`];
  if (me.role !== "owner") return h("span", { class: "chip" }, name);
  if (AUDIO.test(path)) return h("audio", { controls: true, preload: "none", src: href, ariaLabel: name.textContent });
  return h("a", { class: "chip", href, download: "" }, icon("download"), name);
}

export function bubble({ message, at }, me) {
  const files = [...message.text.matchAll(SENT_FILE)].map(([, path]) => workspaceFile(path, me));
  const text = message.text.replace(SENT_FILE, "").trim();
  const other = message.chat.shared || message.sender.role !== me.role;
  return h(
    "div",
    { class: "said", title: moment(at * 1000) },
    h("small", { class: other ? "" : "unseen" }, other ? message.sender.name || message.sender.id : "You:"),
    pictures(message.sessionId, message.images, "A picture that was sent"),
    files,
    text && !(text === "(picture)" && message.images.length) && h("p", { class: "bubble plain" }, text),
  );
}

/** A file that the agent sent: a download, under a preview if it is a plain picture. */
export function sentFile(sessionId, { id, name, mime, size }) {
  const href = ROOT + url`/sessions/${sessionId}/files/${id}`;
  const picture = SHOWN.test(mime) && h("img", { loading: "lazy", src: href, alt: name });
  const preview = picture && h("div", { class: "pictures" }, h("a", { href, target: "_blank" }, picture));
  if (picture) picture.addEventListener("error", () => preview.remove());
  const label = [icon("download"), h("span", { class: "clip" }, name), h("small", bytes(size))];
  return h("div", { class: "sent-file" }, preview, h("a", { class: "chip", href, download: name }, label));
}

const NOTICES = { reminder: "Reminder", task: "Task result", heartbeat: "Heartbeat" };

export function answer({ html, text, at, outcome, notice }, label, files = []) {
  const time = h("time", { dateTime: new Date(at * 1000).toISOString() }, moment(at * 1000));
  const copier = button(icon("copy"), () => copy(text), { class: "quiet", ariaLabel: "Copy answer" });
  const failed = outcome === "failed" || outcome === "refused";
  return h(
    "div",
    { class: failed ? "answer failed" : "answer" },
    NOTICES[notice] && h("span", { class: "badge" }, NOTICES[notice]),
    markdown(html),
    files,
    !failed && h("div", { class: "about" }, text && copier, time, label && h("span", { class: "badge" }, label)),
  );
}

/** A turn that no model answered. The service's own words are folded away, and what else the reply says is not. */
export function failure({ text }, { error, advice }, files) {
  const rest = text.replace(error, "").trim();
  const content = [rest && h("p", { class: "plain" }, rest), files, h("p", advice), aside("Details", error)];
  return h("div", { class: "answer failed stack" }, content);
}

function memory({ id, label, text }, marks) {
  const vote = (helpful, ariaLabel) => {
    const give = async () => {
      if (control.ariaPressed === "true") return;
      await api.post(url`/memory/${id}/feedback`, { helpful });
      marks[id] = helpful;
      for (const each of votes) each.ariaPressed = each === control;
    };
    const props = {
      class: helpful ? "quiet" : "quiet down",
      ariaLabel,
      title: ariaLabel,
      ariaPressed: marks[id] === helpful,
    };
    const control = button(drawing(THUMB), give, props);
    return control;
  };
  const votes = [vote(true, "Helpful"), vote(false, "Not helpful")];
  return h("li", h("div", { class: "grow" }, h("p", text), h("small", label)), votes);
}

/** `marks` says, by id, whether a memory was marked as helpful. */
export function recalled(records, marks) {
  const label = `Recalled ${records.length} ${records.length === 1 ? "memory" : "memories"}`;
  const list = h(
    "ul",
    { class: "list" },
    records.map((each) => memory(each, marks)),
  );
  return h("details", { class: "aside recalled" }, h("summary", icon("memory"), label), list);
}
