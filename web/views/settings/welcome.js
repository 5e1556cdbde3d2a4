// The first run: choosing a model.

import { api } from "../../lib/api.js";
import { form, h, toast } from "../../lib/dom.js";
import { providerFields } from "./provider.js";

export async function chooseProvider(values, me) {
  const { provider } = await api.post("/setup", values);
  me.needsSetup = false;
  toast(`Connected to ${provider}.`);
}

export function welcome(types, me, signal, signOut) {
  const submit = async (values) => {
    await chooseProvider(values, me);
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
    signOut,
  );
}
