// Calls that wait for the owner, and what earlier approvals still allow.

import { api, url } from "../../lib/api.js";
import { button, decision, h } from "../../lib/dom.js";
import { relative } from "../../lib/format.js";
import { row, section } from "../../lib/rows.js";

const chatLink = (id, task) => h("a", { href: url`#/chat/${id}` }, task ? `the ${visible(task)}` : id);

/** Characters that cannot be seen, or that reorder text, are spelt out: what is approved is what was read. */
const visible = (text) =>
  text.replace(
    /(?![\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu,
    (each) => `\\u{${each.codePointAt(0).toString(16)}}`,
  );

function call(approval, refresh) {
  const decide = (label, approve, chosen, props) =>
    decision(label, () => api.post(url`/approvals/${approval.id}`, { approve, scope: chosen }).finally(refresh), props);
  const scope = approval.task ? "task" : "chat";
  const widens = approval.widens.length > 0;
  return h(
    "li",
    { class: "held" },
    h("p", h("strong", approval.tool), approval.task ? " for " : " in ", chatLink(approval.sessionId, approval.task)),
    h("small", `I ask because ${visible(approval.reason)}. It expires ${relative(approval.expiresAt)}.`),
    approval.sources.length > 0 && h("small", `The untrusted text came from: ${visible(approval.sources.join(", "))}.`),
    h("pre", { tabIndex: 0 }, visible(JSON.stringify(approval.arguments, null, 2))),
    widens && h("small", `For this ${scope} or always, you would allow: ${visible(approval.widens.join(", "))}.`),
    h(
      "div",
      { class: "row" },
      decide("Approve once", true, "once", { class: "primary" }),
      decide("Deny", false, "once"),
      widens && [
        decide(approval.task ? "Allow for this task" : "Allow in this chat", true, scope),
        decide("Always allow", true, "always"),
      ],
    ),
  );
}

export const held = (approvals, refresh) =>
  section(
    "Waiting for your approval",
    approvals.map((each) => call(each, refresh)),
  );

export const permitted = (permits, refresh) =>
  section(
    "Permits",
    permits.map(({ id, what, sessionId, task }) =>
      row(
        h("code", visible(what)),
        sessionId ? [task ? "For " : "In ", chatLink(sessionId, task)] : "In every chat",
        button("Take back", () => api.delete(url`/permits/${id}`).then(refresh), { ariaLabel: `Take back ${what}` }),
      ),
    ),
    "When you allow a call for a whole chat or for always, you can take that back here.",
  );
