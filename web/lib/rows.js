// Lists of things, each with a name, a line under it and some actions.

import { button, dialog, h } from "./dom.js";
import { icon } from "./icons.js";

export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const tool = (name, label, action) =>
  button(icon(name), action, { class: "quiet", ariaLabel: label, title: label });
export const empty = (name, title, text) => h("div", { class: "empty card" }, icon(name), h("h2", title), h("p", text));
export const confirmed = (title, text, action, submit) => dialog(title, h("p", text), action, submit, { danger: true });

export const row = (name, detail, ...actions) =>
  h(
    "li",
    { class: "entry" },
    h("div", { class: "grow" }, h("div", { class: "name" }, name), detail && h("small", detail)),
    h("div", { class: "actions" }, actions),
  );

/** `none` is what stands in place of an empty list. */
export const section = (title, rows, none, action) =>
  h(
    "section",
    { class: "part", ariaLabel: title },
    h("header", h("h2", title), action),
    rows.length ? h("ul", { class: "list" }, rows) : h("p", { class: "none" }, none),
  );
