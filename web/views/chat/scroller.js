// Keeps the newest words in view until the reader scrolls away, and asks for older ones near the top.

import { button, h } from "../../lib/dom.js";
import { drawing } from "../../lib/icons.js";

const SLACK = 4; // A change of layout can shift the pane by a pixel or so, which is not the reader scrolling.
const NEAR_TOP = 400;

/** `older` gets a function, through which it makes its change so that the reader keeps their place. */
export function scroller(content, older, signal) {
  const more = button("Show earlier", () => older(keepPlace), { class: "quiet earlier", hidden: true });
  const column = h("div", { class: "column" }, more, content);
  const pane = h("div", { class: "pane", tabIndex: 0, role: "region", ariaLabel: "History" }, column);
  const jump = button(drawing("M12 5v14M6 13l6 6 6-6"), toEnd, { class: "jump", ariaLabel: "Go to the end" });
  /** Where the end was when the reader was last at it. */
  let top = 0;

  function toEnd() {
    jump.hidden = true;
    pane.scrollTop = pane.scrollHeight;
    top = pane.scrollTop;
  }

  function keepPlace(change) {
    const fromEnd = pane.scrollHeight - pane.scrollTop;
    change();
    pane.scrollTop = pane.scrollHeight - fromEnd;
  }

  pane.addEventListener("scroll", () => {
    const end = pane.scrollHeight - pane.clientHeight;
    if (end - pane.scrollTop <= SLACK) [jump.hidden, top] = [true, end];
    else if (top - pane.scrollTop > SLACK) jump.hidden = false;
    if (pane.scrollTop < NEAR_TOP && !more.hidden && !jump.hidden) more.click();
  });
  // A card that the reader opens stays where it is.
  pane.addEventListener("click", ({ target }) => {
    const card = target.closest("summary")?.parentElement;
    if (card && !card.open) requestAnimationFrame(() => card.scrollIntoView({ block: "nearest" }));
    if (card && !card.open && pane.scrollHeight > pane.clientHeight) jump.hidden = false;
  });
  const observer = new ResizeObserver(() => jump.hidden && toEnd());
  observer.observe(column);
  observer.observe(pane);
  signal.addEventListener("abort", () => observer.disconnect());

  function setMore(any) {
    more.hidden = !any;
  }
  return { element: h("div", { class: "scroller" }, pane, jump), toEnd, setMore };
}
