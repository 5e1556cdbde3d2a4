// Linking a phone, by QR code or by a code to type.

import { api, url } from "../../lib/api.js";
import { button, dialog, field, h } from "../../lib/dom.js";

async function pair(name, refresh) {
  const phone = h("input", { name: "phone", type: "tel", required: true });
  const content = field("Phone number", phone, "Of the account to link, with its country code.");
  const ask = (values) => api.post(url`/channels/${name}/link`, values);
  if (await dialog("Link by phone number", content, "Get a code", ask)) await refresh();
}

export function linkCard({ svg, code, service: { name, title, linking } }, refresh) {
  const steps = code ? [linking.codeSteps, "Type this code"] : [linking.steps, "Scan this code. It renews itself"];
  const items = steps.map((step) => h("li", `${step}.`));
  return h(
    "section",
    { class: "card link", ariaLabel: `Link ${title}` },
    h("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: `${title}'s QR code` }),
    h(
      "div",
      { class: "stack" },
      h("h2", `Link ${title}`),
      h("ol", items),
      code && h("p", { class: "code" }, code),
      button(code ? "Get another code" : "Link by phone number", () => pair(name, refresh)),
      linking.warning && h("small", linking.warning),
    ),
  );
}
