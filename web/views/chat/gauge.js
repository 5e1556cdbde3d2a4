// How full the model's context was at its last reply.

import { h, svg } from "../../lib/dom.js";
import { count } from "../../lib/format.js";

export function gauge() {
  const ring = (props) => svg("circle", { cx: 10, cy: 10, r: 8, pathLength: 100, ...props });
  const [arc, label, now] = [ring({ class: "arc" }), h("span"), { used: 0, limit: 1 }];
  const picture = svg("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, ring({}), arc);
  const element = h("div", { class: "gauge", role: "meter", ariaLabel: "Context used" }, picture, label);
  function show(change) {
    const { used, limit } = Object.assign(now, change);
    const percent = Math.min(100, Math.ceil((100 * used) / limit));
    arc.setAttribute("stroke-dasharray", `${percent} 100`);
    label.replaceChildren(`${percent}%`, h("span", { class: "wide" }, " of context"));
    element.ariaValueNow = percent;
    element.title = element.ariaValueText = `${count(used)} of ${count(limit)} tokens`;
  }
  return { element, show };
}
