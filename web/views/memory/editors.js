// Editing core blocks and persona files. The agent edits them too, so each save names the version that it began from.

import { api, url } from "../../lib/api.js";
import { button, dialog, field, form, h, toast } from "../../lib/dom.js";
import { icon } from "../../lib/icons.js";

const ABOUT = {
  persona: "What the agent has noted about itself.",
  human: "What the agent has noted about you.",
  "SOUL.md": "The agent's character.",
  "IDENTITY.md": "How the agent sounds.",
  "USER.md": "What it should know about you. Only your private chats see this.",
  "AGENTS.md": "How it goes about its work.",
  "HEARTBEAT.md": "The checklist that it goes through by itself.",
};

/** `reread` gives the text and version as they are stored now. A text over `longest` is refused, and one over `cutAt` is not. */
function editor(path, stored, reread, { longest, cutAt }) {
  const { name } = stored;
  const key = `draft:${path}`;
  const draft = JSON.parse(sessionStorage.getItem(key));
  let { version } = draft ?? stored;
  const box = h("textarea", { ariaLabel: name, value: (draft ?? stored).text, rows: 5, placeholder: "Empty" });
  const [badge, size] = [h("span", { class: "badge warn" }, "Unsaved"), h("small", { class: "grow" })];
  const conflict = h("div", { class: "stack conflict", role: "alert", hidden: true });
  const warning = h("p", { class: "problem", role: "status" });

  const update = () => {
    const changed = box.value !== stored.text.replace(/\r\n?/g, "\n");
    if (!changed) version = stored.version;
    badge.hidden = discard.hidden = !changed;
    const { length } = [...(cutAt ? box.value.replace(/<!--.*?-->/gs, "").trim() : box.value)];
    const limit = longest ?? cutAt;
    size.textContent = limit ? `${length.toLocaleString()} of ${limit.toLocaleString()}` : "";
    size.classList.toggle("problem", length > limit);
    const cut =
      length > cutAt
        ? `Too long: the model gets only the first ${cutAt.toLocaleString()} characters, and the rest is cut. The file is saved whole.`
        : "";
    if (warning.textContent !== cut) warning.textContent = cut;
    if (changed) sessionStorage.setItem(key, JSON.stringify({ text: box.value, version }));
    else sessionStorage.removeItem(key);
  };
  const take = (now) => {
    stored = now;
    box.value = now.text;
    conflict.hidden = true;
    update();
  };
  const showConflict = (now) => {
    stored = now;
    const overwrite = () => {
      version = now.version;
      box.focus();
      return save();
    };
    conflict.replaceChildren(
      h("p", `Not saved: ${name} has changed since you opened it. It now says:`),
      h("pre", { class: "quoted", tabIndex: 0 }, now.text || "(nothing)"),
      h("div", { class: "row" }, button("Replace it with mine", overwrite)),
    );
    conflict.hidden = false;
    update();
  };
  const save = async () => {
    const text = box.value;
    try {
      const now = await api.put(path, { text, version });
      const typedMeanwhile = box.value !== text;
      [stored, version, conflict.hidden] = [now, now.version, true];
      if (typedMeanwhile) update();
      else take(now);
      toast(`Saved ${name}.`);
    } catch (error) {
      if (error.status !== 409) throw error;
      showConflict(await reread());
    }
  };
  const discard = button("Discard", async () => {
    take(await reread());
    box.focus();
  });
  box.addEventListener("input", update);
  update();
  return form(
    save,
    { class: "card stack editor", ariaLabel: `Edit ${name}` },
    h("div", h("div", { class: "row" }, h("h2", name), badge), Object.hasOwn(ABOUT, name) && h("small", ABOUT[name])),
    box,
    warning,
    conflict,
    h("div", { class: "row" }, size, discard, h("button", { class: "primary" }, "Save")),
  );
}

export async function blocks() {
  const { blocks: found, longest } = await api.get("/blocks");
  const blockEditor = (block) => {
    const reread = async () =>
      (await api.get("/blocks")).blocks.find((each) => each.name === block.name) ?? {
        name: block.name,
        text: "",
        version: "",
      };
    return editor(url`/blocks/${block.name}`, block, reread, { longest });
  };
  const editors = h("div", { class: "stack" }, found.map(blockEditor));
  const add = async () => {
    const content = [
      field(
        "Name",
        h("input", { name: "name", required: true, autocapitalize: "none" }),
        "Lower-case letters, digits, - and _.",
      ),
      field("Text", h("textarea", { name: "text", required: true, rows: 4 })),
    ];
    const block = await dialog("New block", content, "Add", async ({ name, text }) => {
      if ((await api.get("/blocks")).blocks.some((each) => each.name === name))
        throw new Error(`${name} exists already.`);
      return api.put(url`/blocks/${name}`, { text, version: "" });
    });
    if (block) editors.append(blockEditor(block));
  };
  const about =
    "These notes are in every prompt of your private chats, and the agent keeps them up to date. Save a block empty to remove it.";
  return [h("p", { class: "muted" }, about), editors, h("div", button([icon("add"), "New block"], add))];
}

export async function persona(_me, wanted) {
  const { files, cutAt } = await api.get("/persona");
  const fileEditor = async (name) => {
    const path = url`/persona/${name}`;
    const reread = () => api.get(path);
    try {
      return editor(path, await reread(), reread, { cutAt });
    } catch (error) {
      return h("section", { class: "card stack" }, h("h2", name), h("p", { class: "problem" }, error.message));
    }
  };
  const editors = await Promise.all(files.map(fileEditor));
  requestAnimationFrame(() => editors[files.indexOf(wanted)]?.querySelector("textarea")?.focus());
  return [
    h("p", { class: "muted" }, "These files in the workspace shape the agent. A change counts from its next turn."),
    ...editors,
  ];
}
