// Parts of a view that follow the daemon's state.

import { connection } from "./api.js";
import { h } from "./dom.js";

/**
 * Draws what `load` gives, and again whenever that has changed, so that focus is otherwise left alone.
 * `draw` gets the data and a function that refreshes at once. Focus inside a `data-place` returns to it.
 */
export async function live(signal, seconds, load, draw) {
  const element = h("div", { class: "live" });
  let shown;
  let asked = 0;
  async function refresh() {
    const turn = ++asked;
    const data = await load();
    if (turn !== asked || JSON.stringify(data) === shown) return;
    shown = JSON.stringify(data);
    const hadFocus = element.contains(document.activeElement);
    const place = document.activeElement.closest("[data-place]")?.dataset.place;
    element.replaceChildren(...[draw(data, refresh)].flat(Infinity).filter(Boolean));
    const same = [...element.querySelectorAll("[data-place]")].find((each) => each.dataset.place === place);
    if (hadFocus) (same ?? element.closest(".view"))?.focus({ preventScroll: true });
  }
  await refresh();
  // The frame reports a lost connection, so a failed poll only waits for the next.
  const poll = () => {
    if (connection.up && !document.hidden && !document.querySelector("dialog[open]")) refresh().catch(() => {});
  };
  const timer = signal.aborted ? undefined : setInterval(poll, seconds * 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
  return { element, refresh };
}
