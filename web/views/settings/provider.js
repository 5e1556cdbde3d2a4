// The fields that name a model provider. They follow the kind that is chosen.

import { field, h } from "../../lib/dom.js";

const NAMES = {
  anthropic: "Anthropic",
  openai: "OpenAI",
  gemini: "Google Gemini",
  groq: "Groq",
  xai: "xAI",
  openrouter: "OpenRouter",
  ollama: "Ollama, on this machine",
  gladius: "Gladius, on this machine",
  "openai-compatible": "OpenAI-compatible server",
};

const input = (name, props) => h("input", { name, autocomplete: "off", spellcheck: false, ...props });

function fieldsOf({ type, needsKey, needsUrl, model }) {
  const ollama = type === "ollama";
  const key = field(
    "API key",
    input("apiKey", { type: "password", required: needsKey }),
    needsKey ? "It is kept in the .env file in Symbiote's home, and never shown again." : "If the server asks for one.",
  );
  const placeholder = model ?? (ollama ? "The newest that can use tools" : "");
  const name = field("Model", input("model", { placeholder, required: needsUrl }));
  const example = needsUrl ? "http://127.0.0.1:8080/v1" : "The usual one";
  const address = field("Address", input("baseUrl", { type: "url", required: needsUrl, placeholder: example }));
  if (needsUrl) return [address, name, key];
  return [
    needsKey ? key : h("p", { class: "muted" }, "No key is needed. It must be running where Symbiote does."),
    h("details", h("summary", "More options"), h("div", { class: "stack" }, name, address, !needsKey && key)),
  ];
}

export function providerFields(types) {
  const rest = h("div", { class: "stack" }, fieldsOf(types[0]));
  const onchange = ({ target }) => rest.replaceChildren(...fieldsOf(types[target.selectedIndex]));
  const options = types.map(({ type }) => h("option", { value: type }, NAMES[type] ?? type));
  return [field("Provider", h("select", { name: "type", onchange }, options)), rest];
}
