// Linking a phone, by QR code or by a code to type.

import { api } from "../../lib/api.js";
import { button, dialog, field, h } from "../../lib/dom.js";

async function pair(refresh) {
  const phone = h("input", { name: "phone", type: "tel", required: true });
  const content = field("Phone number", phone, "Of the account to link, with its country code.");
  const ask = (values) => api.post("/channels/whatsapp/link", values);
  if (await dialog("Link by phone number", content, "Get a code", ask)) await refresh();
}

export function linking({ svg, code }, refresh) {
  const last = code ? "Choose to link with a phone number, and type this code." : "Scan this code. It renews itself.";
  const steps = ["Open WhatsApp on the phone.", "Go to Linked devices, then Link a device.", last];
  const items = steps.map((step) => h("li", step));
  return h(
    "section",
    { class: "card link", ariaLabel: "Link WhatsApp" },
    h("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: "WhatsApp's QR code" }),
    h(
      "div",
      { class: "stack" },
      h("h2", "Link WhatsApp"),
      h("ol", items),
      code && h("p", { class: "code" }, code),
      button(code ? "Get another code" : "Link by phone number", () => pair(refresh)),
      h("small", "This link is unofficial, and WhatsApp may ban the number."),
    ),
  );
}
