// Spend by day as bars, stacked by model, under the line of the daily cap.

import { h, svg } from "../../lib/dom.js";
import { dollars } from "../../lib/format.js";

const [HEIGHT, LEFT, TOP, BOTTOM] = [240, 48, 20, 24];
// The models past the last colour share a grey.
const COLOURS = 5;
// A cap further above the dearest day would flatten the bars, so it is only named.
const HEADROOM = 8;

export const dayName = (day) =>
  new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

function tickSize(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  return power * [1, 2, 5, 10].find((factor) => factor * power * 4 >= most);
}

function drawing(days, models, cap, width) {
  const peak = days.reduce((a, b) => (b.usd > a.usd ? b : a));
  const capFits = !peak.usd || cap <= peak.usd * HEADROOM;
  const most = Math.max(peak.usd, capFits ? cap : 0, 0.0004);
  const [tick, slot] = [tickSize(most), (width - LEFT - 2) / days.length];
  const steps = Math.ceil(most / tick);
  const y = (usd) => HEIGHT - BOTTOM - (usd / (steps * tick)) * (HEIGHT - BOTTOM - TOP);
  const rule = (usd, kind) => svg("line", { class: kind, x1: LEFT, x2: width, y1: y(usd), y2: y(usd) });
  const digits = tick >= 1 ? 0 : Math.max(2, -Math.floor(Math.log10(tick)));
  const grid = Array.from({ length: steps + 1 }, (_, n) => [
    rule(n * tick, "rule"),
    svg("text", { x: LEFT - 6, y: y(n * tick) + 4, "text-anchor": "end" }, `$${(n * tick).toFixed(n && digits)}`),
  ]);
  const [thickness, labelEvery] = [Math.max(2, Math.min(44, slot * 0.72)), Math.ceil(70 / slot)];
  const bar = (day, n) => {
    const middle = LEFT + (n + 0.5) * slot;
    const used = models.filter((name) => Object.hasOwn(day.models, name));
    let below = 0;
    const pieces = used.map((name) => {
      const { usd } = day.models[name];
      below += usd;
      const box = { x: middle - thickness / 2, width: thickness, y: y(below), height: y(0) - y(usd) };
      return svg("rect", { class: `piece model-${Math.min(models.indexOf(name), COLOURS)}`, ...box });
    });
    const lines = [
      `${dayName(day.day)}: ${dollars(day.usd)}`,
      ...used.map((name) => `${name} ${dollars(day.models[name].usd)}`),
    ];
    return svg(
      "g",
      svg("title", lines.join("\n")),
      svg("rect", { class: "slot", x: middle - slot / 2, width: slot, y: TOP, height: y(0) - TOP }),
      pieces,
      (days.length - 1 - n) % labelEvery === 0 &&
        svg("text", { x: Math.min(middle, width - 20), y: HEIGHT - 5, "text-anchor": "middle" }, dayName(day.day)),
    );
  };
  const label = `Spend by day. The highest was ${dollars(peak.usd)}, on ${dayName(peak.day)}. The daily cap is ${dollars(cap)}.`;
  const capLabel = { class: "cap", x: width, y: (capFits ? y(cap) : TOP) - 6, "text-anchor": "end" };
  return svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": label },
    grid,
    days.map(bar),
    capFits && rule(cap, "cap"),
    svg("text", capLabel, `Daily cap ${dollars(cap)}${capFits ? "" : ", far above"}`),
  );
}

/** `models` are names, the dearest first. */
export function chart(days, models, cap, signal) {
  const plot = h("div", { class: "plot" });
  // Drawn at its real width, so that the text keeps its size on a phone.
  const observer = new ResizeObserver(() => {
    if (plot.clientWidth > LEFT) plot.replaceChildren(drawing(days, models, cap, plot.clientWidth));
  });
  observer.observe(plot);
  signal.addEventListener("abort", () => observer.disconnect());
  const names = models.length > COLOURS + 1 ? [...models.slice(0, COLOURS), "Others"] : models;
  const key = (name, n) => h("li", h("span", { class: `swatch model-${n}` }), name);
  return [plot, h("ul", { class: "row legend", ariaLabel: "Models" }, names.map(key))];
}
