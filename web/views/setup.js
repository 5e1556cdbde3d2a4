// The first run, and afterwards the state of everything that the daemon is connected to.

import { api, connection, url } from "../lib/api.js";
import { channelName, services } from "../lib/channels.js";
import { button, dialog, form, h, heading, toast } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { live } from "../lib/live.js";
import { badge, row, section } from "../lib/rows.js";
import { linkCard } from "./setup/link.js";
import { providerFields } from "./setup/provider.js";

const TONES = {
  connected: "good",
  ok: "good",
  down: "bad",
  failing: "bad",
  linking: "warn",
  "cooling down": "warn",
  "needs login": "warn",
};

// A phone's tab bar has no room for these.
const signOut = () => [
  button([icon("bell"), "Notifications"], () => connection.dispatchEvent(new Event("notifications")), {
    class: "sign-out",
  }),
  button([icon("leave"), "Sign out"], () => connection.dispatchEvent(new Event("sign-out")), { class: "sign-out" }),
];

async function save(values, me) {
  const { provider } = await api.post("/setup", values);
  me.needsSetup = false;
  toast(`Connected to ${provider}.`);
}

function welcome(types, me, signal) {
  const submit = async (values) => {
    await save(values, me);
    if (!signal.aborted) location.assign("#/chat");
  };
  return h(
    "div",
    { class: "welcome stack" },
    h(
      "header",
      h("img", { src: "/static/icon.svg", alt: "" }),
      h("h1", `Welcome to ${me.agent}`),
      h("p", { class: "muted" }, "Choose a model to begin: paste a key, or use Ollama on your own machine."),
    ),
    form(
      submit,
      { class: "card stack" },
      providerFields(types),
      h("button", { class: "primary" }, "Test and save"),
      h("small", { class: "testing" }, "Asking the model. A local one may take a minute to load."),
    ),
    signOut(),
  );
}

function stateRow(name, { state, detail, impaired, leftOut = {}, notes: remarks = [] }, action) {
  const lines = [detail, ...remarks, ...Object.entries(leftOut).map(([tool, why]) => `${tool} is left out: ${why}`)];
  const mark = impaired ? badge("partly working", "warn") : badge(state, TONES[state]);
  const notes = lines.filter(Boolean).map((line) => h("span", line));
  return row(name, notes, action ? [mark, action] : mark);
}

function serverRow(name, server) {
  const logIn = async () => location.assign((await api.post("/mcp/login", { name })).url);
  return stateRow(name, server, server.state === "needs login" && button("Log in", logIn));
}

async function load() {
  const [status, setup] = await Promise.all([api.get("/status"), api.get("/setup")]);
  const { problems, providers, channels, mcpServers } = status;
  const service = services.find(({ name, linking }) => linking && channels[name]?.state === "linking");
  const link = service && { ...(await api.get(url`/channels/${service.name}/link`)), service };
  return { problems, providers, channels, mcpServers, setup, link };
}

function draw({ problems, providers, channels, mcpServers, setup, link }, refresh, me) {
  const choose = async () => {
    const submit = (values) => save(values, me);
    if (await dialog("Choose a model", providerFields(setup.types), "Test and save", submit)) await refresh();
  };
  const troubles = problems.map((text) => h("li", { class: "trouble" }, text));
  const models = providers.map((each) => stateRow(each.name, each));
  const doors = Object.entries(channels).map(([name, each]) => stateRow(channelName(name), each));
  const servers = Object.entries(mcpServers).map(([name, each]) => serverRow(name, each));
  return [
    troubles.length > 0 && section("Needs your attention", troubles),
    link?.svg && linkCard(link, refresh),
    section("Models", models, "No model is set up.", setup.canChoose && button("Choose a model", choose)),
    section("Channels", doors),
    section("MCP servers", servers, "None yet. An MCP server gives the agent more tools."),
    h(
      "small",
      "To add or change any of these, edit ",
      h("code", "symbiote.json"),
      " and restart. Chat services go under ",
      h("code", "channels"),
      ".",
    ),
  ];
}

export default async function (root, { me, signal }) {
  const { needed, canChoose, types } = await api.get("/setup");
  me.needsSetup = needed;
  if (needed && canChoose) return root.append(welcome(types, me, signal));
  const state = await live(signal, 2, load, (data, refresh) => draw(data, refresh, me));
  root.append(heading("Setup", signOut()), state.element);
}
