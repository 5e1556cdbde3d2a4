// The files that will go with the next message: chosen, dropped or pasted.

import { button, h } from "../../lib/dom.js";
import { drawing, icon } from "../../lib/icons.js";

const [MOST, LARGEST_MB, IN_ALL_MB] = [10, 25, 50]; // The daemon's limits, checked here to spare the upload.
const CLIP = "M19 11.5l-7 7a4.6 4.6 0 0 1-6.5-6.5l7.5-7.5a3.1 3.1 0 0 1 4.4 4.4L10 16.3a1.5 1.5 0 0 1-2.2-2.2l6.7-6.6";

function refusal(file, others) {
  if (file.size > LARGEST_MB << 20) return `${file.name} is larger than ${LARGEST_MB} MB.`;
  const total = others.reduce((sum, each) => sum + each.size, file.size);
  const fits = others.length < MOST && total <= IN_ALL_MB << 20;
  return fits ? "" : `${file.name} was left out: ${MOST} files, of ${IN_ALL_MB} MB in all, can go at once.`;
}

export function attachments(area, box, report, changed) {
  const list = h("div", { class: "row files" });
  const input = h("input", { type: "file", multiple: true, hidden: true });
  const chooser = button(drawing(CLIP), () => input.click(), { class: "quiet", ariaLabel: "Attach files" });
  let files = [];

  function set(now) {
    files = now;
    list.replaceChildren(...files.map(chip));
  }

  function chip(file, at) {
    const remove = () => {
      set(files.toSpliced(at, 1));
      changed();
      box.focus();
    };
    const remover = button(icon("close"), remove, { class: "quiet", ariaLabel: `Remove ${file.name}` });
    return h("span", { class: "chip" }, h("span", { class: "clip" }, file.name), remover);
  }

  function add(more) {
    const causes = [...more].map((file) => refusal(file, files) || set([...files, file]));
    report(causes.find(Boolean) ?? "");
    changed();
    box.focus();
  }

  input.addEventListener("change", () => {
    add(input.files);
    input.value = "";
  });
  box.addEventListener("paste", (event) => {
    // Office programs put a picture of the copied text beside the text.
    const { files: pasted, types } = event.clipboardData;
    if (!pasted.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    add(pasted);
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    area.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      area.classList.toggle("dropping", name === "dragover" && box.isConnected);
      if (name === "drop") add(event.dataTransfer.files);
    });
  }
  return { list, controls: [chooser, input], get: () => files, set };
}
