// What the agent remembers, and what it is told in every prompt.

import { ROOT } from "../lib/api.js";
import { button, h, heading, tabs } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { about } from "./memory/about.js";
import { blocks, persona } from "./memory/editors.js";
import { graph } from "./memory/graph.js";
import { importFile } from "./memory/import.js";
import { search } from "./memory/search.js";

const PARTS = { "": search, about, graph, core: blocks, persona };
const LABELS = { "": "Search", about: "About me", graph: "Graph", core: "Core", persona: "Persona" };

export default async function (root, { me, path, signal }) {
  const part = Object.hasOwn(PARTS, path[0]) ? path[0] : "";
  const body = h("div", { class: "stack" });
  const draw = async () => body.replaceChildren(...(await PARTS[part](me, path[1], signal)));
  const download = { class: "button", href: `${ROOT}/memory/export`, download: "memory.jsonl" };
  root.append(
    heading(
      "Memory",
      button([icon("add"), "Import"], async () => (await importFile()) && draw()),
      h("a", download, icon("download"), "Export"),
    ),
    tabs("memory", LABELS, part),
    body,
  );
  await draw();
}
