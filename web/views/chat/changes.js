// The button that takes back what this chat's last turn did to files.

import { api } from "../../lib/api.js";
import { button, dialog, h } from "../../lib/dom.js";

/** File names stand between backticks, and hold none themselves. */
const paragraph = (line) =>
  h(
    "p",
    line.split("`").map((part, index) => (index % 2 ? h("code", part) : part)),
  );

export function undoButton(sessionId) {
  const undo = async () => {
    const { text } = await api.post("/undo", { sessionId });
    dialog("Undo", text.split("\n").map(paragraph), "Close", () => {}, { cancel: false });
  };
  return button("Undo", undo, { title: "Take back the last turn that changed files in this chat" });
}
