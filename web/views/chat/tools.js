// A tool call as a card, from its start to its result.

import { h } from "../../lib/dom.js";
import { icon } from "../../lib/icons.js";
import { pictures, workspaceFile } from "./messages.js";

const UNSEEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** A model's arguments may be any text. */
export function parsed(json) {
  try {
    const value = JSON.parse(json);
    return value?.constructor === Object ? value : { arguments: json };
  } catch {
    return { arguments: json };
  }
}

/** Characters that would hide or reorder text are spelled out, so what is approved is what was read. */
export const visible = (value) =>
  (typeof value === "string" ? value : JSON.stringify(value, null, 2)).replace(
    UNSEEN,
    (each) => `\\u{${each.codePointAt(0).toString(16)}}`,
  );

const entry = (name, text) => [h("dt", name), h("dd", h("pre", { tabIndex: 0 }, text))];

export const argumentList = (values) =>
  h(
    "dl",
    Object.entries(values).map(([name, value]) => value !== null && entry(visible(name), visible(value))),
  );

function duration(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  return seconds < 90 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

function madeFile({ tool, text, failed }, values) {
  if (failed) return null;
  if (tool === "tts") return text.match(/voice\/\w+\.ogg/)?.[0];
  return tool === "write" && values.path;
}

export function toolCard(started, values, sessionId, me) {
  const gist = Object.values(values).find((each) => each && typeof each === "string") ?? "";
  const [mark, time, list] = [h("span", { class: "mark" }), h("small", "running"), argumentList(values)];
  const summary = h(
    "summary",
    mark,
    h("b", { class: "clip" }, started.tool),
    h("code", { class: "clip grow" }, visible(gist.slice(0, 200))),
    time,
  );
  const inner = h("div", { class: "inner" });
  const element = h("div", { class: "tool running" }, h("details", summary, list), inner);

  function end(failed, label) {
    element.className = failed ? "tool failed" : "tool done";
    mark.replaceChildren(icon(failed ? "close" : "check"));
    time.textContent = label;
  }

  function finish(event) {
    end(event.failed, event.failed ? "failed" : duration(event.at - started.at));
    list.append(...entry("result", event.text));
    const path = madeFile(event, values);
    const shown = [pictures(sessionId, event.images, `The picture from ${event.tool}`)];
    if (path && event.tool === "tts") shown.push(workspaceFile(path, me));
    else if (path) list.append(h("dt", "file"), h("dd", workspaceFile(path, me)));
    inner.append(...shown.filter(Boolean));
  }
  return { element, inner, finish, abandon: () => end(true, "stopped") };
}
