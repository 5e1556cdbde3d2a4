// The names in memory as a picture. Choosing one shows its neighbours and the memories that mention them.

import { api } from "../../lib/api.js";
import { button, form, h, svg, toast } from "../../lib/dom.js";
import { icon } from "../../lib/icons.js";
import { CELL, layout } from "./layout.js";
import { recordItem } from "./record.js";

const ARROWS = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowUp: [0, -1] };
const HEIGHT = 440;
const LONGEST_LABEL = 13;

const toward = (places, id, [dx, dy]) => {
  const from = places.get(id);
  const ahead = ({ x, y }) => (x - from.x) * dx + (y - from.y) * dy;
  const cost = (to) => ahead(to) + 2 * Math.abs((to.x - from.x) * dy - (to.y - from.y) * dx);
  return [...places].filter(([, to]) => ahead(to) > 0).sort(([, a], [, b]) => cost(a) - cost(b))[0]?.[0];
};

function picture(nodes, allEdges, chosen, width, choose) {
  const ids = new Set(nodes.map((node) => node.id));
  const edges = allEdges.filter((edge) => ids.has(edge.source) && ids.has(edge.target));
  const places = layout(nodes, edges, width, HEIGHT);
  const most = Math.max(...nodes.map((node) => node.mentions));
  const lines = edges.map(({ source, target, weight }) => {
    const [a, b] = [places.get(source), places.get(target)];
    // A slight bow keeps an edge clear of the nodes that stand in line between its ends.
    const bow = `${(a.x + b.x) / 2 + (a.y - b.y) / 7} ${(a.y + b.y) / 2 + (b.x - a.x) / 7}`;
    return svg("path", {
      d: `M${a.x} ${a.y}Q${bow} ${b.x} ${b.y}`,
      "stroke-width": Math.min(4, 1 + Math.log2(weight)),
    });
  });
  const light = (id) => {
    const touches = (edge) => edge.source === id || edge.target === id;
    const near = new Set(edges.filter(touches).flatMap((edge) => [edge.source, edge.target]));
    for (const [n, line] of lines.entries()) line.classList.toggle("lit", touches(edges[n]));
    for (const [other, dot] of dots) dot.classList.toggle("lit", near.has(other));
  };
  const dotOf = ({ id, name, mentions }, n) => {
    const [{ x, y }, r] = [places.get(id), 5 + 9 * Math.sqrt(mentions / most)];
    const label = `${name}, ${mentions} ${mentions === 1 ? "mention" : "mentions"}`;
    const onkeydown = (event) => {
      if (ARROWS[event.key]) dots.get(toward(places, id, ARROWS[event.key]))?.focus();
      else if (["Enter", " "].includes(event.key)) choose(name);
      else return;
      event.preventDefault();
    };
    const [on, off] = [() => light(id), () => light(null)];
    const events = {
      onkeydown,
      onclick: () => choose(name),
      onpointerenter: on,
      onpointerleave: off,
      onfocus: on,
      onblur: off,
    };
    const props = { class: chosen.has(id) ? "node chosen" : "node", transform: `translate(${x} ${y})`, role: "button" };
    return svg(
      "g",
      { ...props, tabindex: n ? -1 : 0, ...events },
      svg("title", label),
      svg("rect", { x: -26, y: -18, width: 52, height: 50 }),
      svg("circle", { r }),
      svg("text", { y: r + 14 }, name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name),
    );
  };
  const dots = new Map(nodes.map((node, n) => [node.id, dotOf(node, n)]));
  const props = { viewBox: `0 0 ${width} ${HEIGHT}`, role: "group", "aria-label": "Graph of names" };
  return svg("svg", props, lines, [...dots.values()]);
}

async function surroundings(q, limit) {
  if (q) {
    const found = await api.get("/graph/rag", { q, limit });
    return { ...found, nodes: [...found.entities, ...found.neighbours].slice(0, limit) };
  }
  const [nodes, { edges }] = await Promise.all([
    api.get("/graph/nodes", { limit }),
    api.get("/graph/edges", { limit: 1000 }),
  ]);
  return { ...nodes, edges, entities: [], records: [] };
}

export async function graph(me) {
  const [canvas, records] = [h("div", { class: "card graph" }), h("div", { class: "stack" })];
  const status = h("small", { role: "status" });
  const box = h("input", { type: "search", name: "q", ariaLabel: "Find a name", placeholder: "Find a name" });
  let latest = 0;
  const show = async (q) => {
    const width = Math.max(280, canvas.clientWidth || Math.min(926, document.getElementById("view").clientWidth - 34));
    const turn = ++latest;
    const found = await surroundings(q, Math.min(40, Math.floor(width / CELL.width) * 4));
    if (turn !== latest) return;
    box.value = q;
    whole.hidden = !q;
    const none = q
      ? [h("h2", "No name matches"), h("p", "Try a person, a place or a project.")]
      : [h("h2", "No names yet"), h("p", "People, places and things appear here once they are mentioned.")];
    canvas.replaceChildren(
      found.nodes.length
        ? picture(found.nodes, found.edges, new Set(found.entities.map((node) => node.id)), width, choose)
        : h("div", { class: "empty" }, icon("memory"), none),
    );
    const what = q ? `Around ${found.entities.map((node) => node.name).join(", ")}.` : "The most mentioned names.";
    const help = "A line joins names that share a memory. Choose one with a click, or with the arrow keys and Enter.";
    status.textContent = `${found.nodes.length ? `${what} ${help}` : ""}${found.complete ? "" : " Memory is still being read."}`;
    const items = found.records.map((each) => recordItem(each, me, () => choose(q)));
    records.replaceChildren(
      ...(items.length ? [h("h2", "Where they are mentioned"), h("ul", { class: "list" }, items)] : []),
    );
  };
  const choose = async (name) => {
    await show(name).catch((error) => toast(error.message, "bad"));
    (canvas.querySelector(".node") ?? box).focus({ preventScroll: true });
  };
  const whole = button("Show all", () => choose(""));
  await show("");
  const finder = form(
    ({ q }) => show(q.trim()),
    { class: "row", role: "search" },
    h("div", { class: "grow" }, box),
    h("button", "Find"),
    whole,
  );
  return [finder, canvas, status, records];
}
