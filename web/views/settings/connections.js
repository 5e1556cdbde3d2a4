// Everything that the daemon is connected to, or could be, with its state.

import { api, url } from "../../lib/api.js";
import { channelName, services } from "../../lib/channels.js";
import { button, dialog, h } from "../../lib/dom.js";
import { live } from "../../lib/live.js";
import { row, section } from "../../lib/rows.js";
import { action, actions, card, cards, install, mark, remove } from "./card.js";
import { addCalendar, addServer, edit, editMail } from "./dialogs.js";
import { linkCard } from "./link.js";
import { providerFields } from "./provider.js";
import { resolve } from "./schema.js";
import { serviceCard } from "./services.js";
import { chooseProvider } from "./welcome.js";

async function load() {
  const paths = ["/status", "/setup", "/settings", "/people"];
  const [status, setup, settings, { requests }] = await Promise.all(paths.map((path) => api.get(path)));
  const { problems, providers, channels, mcpServers } = status;
  const service = services.find(({ name, linking }) => linking && channels[name]?.state === "linking");
  const link = service && { ...(await api.get(url`/channels/${service.name}/link`)), service };
  return { problems, providers, channels, mcpServers, setup, settings, requests, link };
}

function models({ providers, setup, settings }, refresh, me) {
  const submit = (values) => chooseProvider(values, me);
  const choose = async () =>
    (await dialog("Choose a model", providerFields(setup.types), "Test and save", submit)) && refresh();
  const href = `#/settings/all/${settings.provider ? "provider" : "providers"}`;
  const change = setup.canChoose ? button("Choose a model", choose) : h("a", { class: "button", href }, "Edit models");
  return section(
    "Models",
    providers.map((each) => row(each.name, each.detail, mark(each))),
    "No model is set up.",
    change,
  );
}

function serverCards({ mcpServers, settings }, schema, refresh) {
  const each = Object.entries(settings.mcpServers ?? {}).map(([name, entry]) => {
    const status = mcpServers[name] ?? { state: "off" };
    const first = entry?.command ? ["command", "args", "env"] : ["url", "headers"];
    const logIn = async () => location.assign((await api.post("/mcp/login", { name })).url);
    return card(
      name,
      status,
      actions(
        status.state === "needs login" && button("Log in", logIn, { class: "primary" }),
        status.state === "down" && action("Retry", name, () => api.post("/mcp/reconnect", { name }), refresh),
        action("Edit", name, () => edit(name, ["mcpServers", name], schema.values, first), refresh),
        remove(name, { mcpServers: { [name]: null } }, refresh),
      ),
    );
  });
  const add = action("Add", "an MCP server", () => addServer(settings.mcpServers), refresh);
  const none = h("p", { class: "none" }, "None yet. An MCP server gives the agent more tools.");
  return cards("MCP servers", each.length ? each : none, add);
}

export async function connections(written, me, signal) {
  const schema = resolve(written).properties;
  const offers = await api.get("/connections");
  // Mail and calendars keep no connection open, so each is tried once, and again when it changes or on request.
  const checks = {};

  function checked(title, path, open, removal, refresh) {
    const again = () => {
      delete checks[path];
      return refresh();
    };
    if (!checks[path]) {
      const check = { state: "checking" };
      checks[path] = check;
      api
        .post(`/connections/${path}`)
        .catch((error) => ({ state: "down", detail: error.message }))
        .then((result) => Object.assign(check, result) && refresh())
        .catch(() => {}); // The frame reports a lost connection.
    }
    const buttons = [action("Check", title, () => true, again), action("Edit", title, open, again)];
    return card(title, checks[path], actions(buttons, remove(title, removal, again)));
  }

  function accountCards({ mail, calendars = {} }, refresh) {
    const openMail = () => editMail(offers.mailProviders, schema.mail);
    const offer = (title, detail, command, connect) => card(title, { detail }, install(command), actions(connect));
    return cards("Mail and calendars", [
      mail
        ? checked("Mail", "mail", openMail, { mail: null }, refresh)
        : offer(
            "Mail",
            "Read, search and answer your mail.",
            offers.mailInstall,
            action("Connect", "Mail", openMail, refresh),
          ),
      Object.keys(calendars).map((name) => {
        const open = () => edit(name, ["calendars", name], schema.calendars.values, ["url", "user", "password"]);
        return checked(name, url`calendars/${name}`, open, { calendars: { [name]: null } }, refresh);
      }),
      offer(
        "Calendar",
        "By CalDAV, or an ICS link.",
        offers.calendarInstall,
        action("Add", "a calendar", () => addCalendar(schema.calendars.values, calendars), refresh),
      ),
    ]);
  }

  function draw(data, refresh) {
    const troubles = data.problems.map((text) => h("li", { class: "trouble" }, text));
    const others = Object.entries(data.channels).filter(
      ([name]) => !offers.channels.some((each) => each.name === name),
    );
    return [
      troubles.length > 0 && section("Needs your attention", troubles),
      data.link?.svg && linkCard(data.link, refresh),
      models(data, refresh, me),
      cards("Channels", [
        offers.channels.map((service) => serviceCard(service, schema.channels, data, refresh)),
        others.map(([name, status]) => card(channelName(name), status)),
      ]),
      accountCards(data.settings, refresh),
      serverCards(data, schema.mcpServers, refresh),
    ];
  }

  return (await live(signal, 2, async () => ({ ...(await load()), checks }), draw)).element;
}
