// Parts of a view that follow the daemon's state.

import { connection } from "./api.js";
import { h } from "./dom.js";

const placeOf = (element) => element.closest("[data-place]")?.dataset.place;
const nameOf = (control) => `${placeOf(control)} ${control.ariaLabel ?? control.textContent}`;

/** The only control of that name. Never a decision, since the next question has buttons of the same names. */
function only(parent, name) {
  const found = [...parent.querySelectorAll("a, button:not([data-decides])")].filter((each) => nameOf(each) === name);
  return found.length === 1 ? found[0] : null;
}

/**
 * Draws what `load` gives, and again whenever that has changed, so that focus is otherwise left alone.
 * `draw` gets the data and a function that refreshes at once.
 * Focus returns to the control that had it, or else to the `data-place` that it was in.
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
    const focused = element.contains(document.activeElement) && document.activeElement;
    const [place, name] = focused ? [placeOf(focused), nameOf(focused)] : [];
    const known = focused && only(element, name) === focused;
    element.replaceChildren(...[draw(data, refresh)].flat(Infinity).filter(Boolean));
    if (!focused) return;
    const around = [...element.querySelectorAll("[data-place]")].find((each) => each.dataset.place === place);
    ((known && only(element, name)) || around || element.closest(".view"))?.focus({ preventScroll: true });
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
