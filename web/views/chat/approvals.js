// A call that waits for the owner.

import { api, url } from "../../lib/api.js";
import { decision, h } from "../../lib/dom.js";
import { chatLink, markdown } from "./messages.js";
import { argumentList } from "./tools.js";

const OVER = "No longer waiting";
const OVER_NOTE = "Another chat asked for approval. It is no longer waiting.";
export const DECISIONS = { approved: "Approved", denied: "Denied", expired: "Expired", withdrawn: "Withdrawn" };

/** `sessionId` is given if the call was made in another chat. */
export function approvalCard({ id, tool, arguments: values, reason, widens, sessionId, description, task }) {
  const decide = (approve, scope) => async () => {
    try {
      await api.post(url`/approvals/${id}`, { approve, scope });
    } catch (error) {
      if (error.status === 404) settle();
      throw error;
    }
    settle(DECISIONS[approve ? "approved" : "denied"]);
  };
  const wider = [
    task ? decision("Allow for this task", decide(true, "task")) : decision("Allow in this chat", decide(true, "chat")),
    decision("Always allow", decide(true, "always")),
  ];
  const actions = h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "row" },
      decision("Allow once", decide(true, "once"), { class: "primary" }),
      widens.length > 0 && wider,
      decision("Deny", decide(false, "once")),
    ),
    widens.length > 0 &&
      h("small", `Allowing it for the ${task ? "task" : "chat"}, or always, covers: ${widens.join(", ")}.`),
  );
  const state = h("span", { class: "badge warn" }, "Needs your approval");
  const element = h(
    "div",
    { class: "approval waiting", role: "group", ariaLabel: `Approval for ${tool}`, tabIndex: -1 },
    h("div", { class: "row" }, h("b", { class: "grow" }, `May I ${description || `run ${tool}`}?`), state),
    h(
      "p",
      { class: "muted" },
      `I ask because ${reason}.`,
      sessionId && [" From ", chatLink(sessionId, task ? `the ${task}` : sessionId)],
    ),
    argumentList(values),
    actions,
  );

  function settle(label = OVER) {
    if (label === OVER && !actions.parentNode) return;
    if (actions.contains(document.activeElement)) element.focus();
    actions.remove();
    element.classList.remove("waiting");
    state.className = label === DECISIONS.approved ? "badge good" : "badge";
    state.textContent = label;
  }
  return { element, settle };
}

/** This journal does not say how another chat's call ends, so `check` asks the daemon for as long as it waits. */
export function approvalElsewhere({ approval: id, html }) {
  const element = h("div", markdown(html));
  let [card, over] = [];
  async function check() {
    const held = over ? null : await api.get("/approvals").catch(() => null);
    if (!held) return;
    const found = held.approvals.find((each) => each.id === id);
    over = !found;
    if (over && card) card.settle();
    else if (over) element.replaceChildren(h("details", { class: "aside" }, h("summary", OVER_NOTE), markdown(html)));
    else if (!card) {
      card = approvalCard(found);
      element.replaceChildren(card.element);
    }
  }
  check();
  return { element, check };
}
