// Building the page. Strings become text nodes, so nothing passed through here can become markup.

function fill(element, content) {
  const [first] = content;
  const props = first?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(props)) {
    if (value === undefined || value === null) continue;
    const isProperty = element instanceof HTMLElement && name in element && !["list", "form"].includes(name);
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isProperty) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...content.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** h("a", {href, onclick}, "text", child, [more]). The properties may be left out, and so are falsy children. */
export const h = (tag, ...content) => fill(document.createElement(tag), content);
export const svg = (tag, ...content) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), content);

export function stylesheet(name) {
  const href = `/static/css/${name}.css`;
  if (document.querySelector(`link[href="${href}"]`)) return null;
  return new Promise((onload, onerror) =>
    document.head.append(h("link", { rel: "stylesheet", href, onload, onerror })),
  );
}

export function toast(text, kind = "") {
  const element = h("p", { class: `toast ${kind}` }, text);
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), kind === "bad" ? 9000 : 3500);
}

/** Runs one action at a time for a control. It stays focusable meanwhile, which a disabled one would not. */
async function busy(control, action, report) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    report(error.message);
  } finally {
    control.ariaBusy = null;
  }
}

/** Puts an error where it belongs, and brings that place on screen. */
function showProblem(place, cause) {
  place.replaceChildren(cause);
  place.scrollIntoView({ block: "nearest" });
}

/** A failure of the action is shown as a toast, or in the open dialog, which would cover one. */
export function button(label, action, props = {}) {
  const report = (cause) => {
    const place = element.closest("dialog[open]")?.querySelector("form > .problem:last-child");
    if (place) showProblem(place, cause);
    else toast(cause, "bad");
  };
  const onclick = (event) => element.ariaDisabled === "true" || busy(element, () => action(event), report);
  const element = h("button", { type: "button", ...props, onclick }, label);
  return element;
}

const SETTLE_MS = 700;
let deciding = 0;

function countDecisions(change) {
  deciding += change;
  for (const each of document.querySelectorAll("button[data-decides]")) each.ariaDisabled = deciding ? "true" : null;
}

/** A button that grants or refuses. After one, all rest for a moment, since the next question takes its place. */
export function decision(label, action, props = {}) {
  const decide = async () => {
    countDecisions(1);
    try {
      await action();
    } finally {
      setTimeout(countDecisions, SETTLE_MS, -1);
    }
  };
  return button(label, decide, { ...props, "data-decides": "", ariaDisabled: deciding ? "true" : null });
}

// The second half of a double click or tap must not press whatever has moved under the pointer since the first.
const [DOUBLE_TAP_MS, DOUBLE_TAP_PIXELS] = [400, 24];
let first = {};
addEventListener(
  "click",
  (event) => {
    if (!event.detail) return; // From a key or a script.
    const control = event.target.closest("button, a");
    const near = Math.hypot(event.x - first.x, event.y - first.y) < DOUBLE_TAP_PIXELS;
    const second =
      event.detail > 1 || (event.pointerType === "touch" && near && event.timeStamp - first.at < DOUBLE_TAP_MS);
    if (second && control && first.control && control !== first.control) {
      event.preventDefault();
      event.stopPropagation();
    } else first = { control, x: event.x, y: event.y, at: event.timeStamp };
  },
  { capture: true },
);
// Nor must a held Enter press whatever gets the focus next.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
});

/** `submit` gets the values by name. Its failure is shown in the form, which keeps what was typed. */
export function form(submit, ...content) {
  const problem = h("p", { class: "problem", role: "alert" });
  const element = h("form", ...content, problem);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    problem.textContent = "";
    const values = Object.fromEntries(new FormData(element));
    busy(
      element,
      () => submit(values, element),
      (cause) => showProblem(problem, cause),
    );
  });
  return element;
}

export const field = (label, control, hint) =>
  h("div", { class: "field" }, h("label", h("span", label), control), hint && h("small", hint));

/** A modal form. Gives what `submit` returned, or undefined if it was cancelled. */
export function dialog(title, content, action, submit, { danger = false, cancel = true } = {}) {
  return new Promise((resolve) => {
    const done = async (values) => {
      resolve((await submit(values)) ?? true);
      element.close();
    };
    const actions = h(
      "div",
      { class: "row end" },
      cancel && button("Cancel", () => element.close()),
      h("button", { class: danger ? "danger" : "primary" }, action),
    );
    const element = h("dialog", { ariaLabel: title }, form(done, { class: "stack" }, h("h2", title), content, actions));
    element.addEventListener("cancel", (event) => cancel || event.preventDefault());
    element.addEventListener("close", () => {
      element.remove();
      resolve(undefined);
    });
    document.body.append(element);
    element.showModal();
  });
}

/** A view's heading, with its actions. */
export const heading = (title, ...actions) =>
  h("header", { class: "heading" }, h("h1", title), h("div", { class: "row" }, actions));

/** Links between the parts of one view: tabs("memory", {"": "Search", graph: "Graph"}, path[0]). */
export function tabs(view, labels, current = "") {
  const link = ([name, label]) =>
    h("a", { href: `#/${view}/${name}`, ariaCurrent: name === current ? "page" : null }, label);
  return h("nav", { class: "tabs", ariaLabel: "Parts of this view" }, Object.entries(labels).map(link));
}

export async function copy(text) {
  if (!navigator.clipboard) throw new Error("Browsers copy only on HTTPS or localhost. Select the text instead.");
  await navigator.clipboard.writeText(text);
  toast("Copied.");
}
