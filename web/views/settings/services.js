// The card of a chat service, from its first token to its owner's account.

import { api, url } from "../../lib/api.js";
import { dialog, h, toast } from "../../lib/dom.js";
import { row } from "../../lib/rows.js";
import { action, actions, card, install, remove } from "./card.js";
import { apply, editChannel } from "./dialogs.js";

function claim({ key, channel, id, name }, title) {
  const text = `${name} (${id}) will be you on ${title}: that account can read your memory and use every tool.`;
  return dialog("Is this your account?", h("p", text), "Yes, it is mine", async () => {
    const { owners = [] } = (await api.get("/settings")).channels[channel];
    await apply({ channels: { [channel]: { owners: [...owners, id] } } });
    await api.delete(url`/people/${key}`);
    toast(`Write again on ${title}, and you get an answer.`);
  });
}

/** Until a service has an owner, whoever wrote to it is offered as one. */
function newcomers({ name, title, then }, requests, refresh) {
  const rows = requests
    .filter(({ channel }) => channel === name)
    .map((each) =>
      row(
        each.name,
        each.id,
        action("This is me", each.name, () => claim(each, title), refresh),
      ),
    );
  if (rows.length) return [h("p", "Who wrote:"), h("ul", { class: "list" }, rows)];
  return h("p", `One step is left: ${then}. Your account then shows here.`);
}

export function serviceCard(service, schema, { settings, channels, requests }, refresh) {
  const { name, title } = service;
  const written = settings.channels?.[name];
  const open = () => editChannel(service, schema.properties[name]);
  if (!written) return card(title, {}, install(service.install), actions(action("Connect", title, open, refresh)));
  const status = channels[name] ?? { state: "off" };
  const ownerless = status.state === "connected" && service.then && !written.owners?.length;
  return card(
    title,
    status,
    install(service.install),
    ownerless && newcomers(service, requests, refresh),
    actions(action("Edit", title, open, refresh), remove(title, { channels: { [name]: null } }, refresh)),
  );
}
