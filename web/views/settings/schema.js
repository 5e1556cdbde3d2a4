// Reading the settings' JSON Schema, and wording it.

import { h } from "../../lib/dom.js";

const WORDS = {
  api: "API",
  args: "arguments",
  cwd: "folder",
  env: "environment",
  id: "ID",
  imap: "IMAP",
  ipc: "other agents",
  mb: "MB",
  mcp: "MCP",
  oauth: "OAuth",
  smtp: "SMTP",
  uri: "URI",
  url: "URL",
  usd: "USD",
};

export function labelOf(key) {
  const words = key.split(/(?=[A-Z])/).map((word) => word.toLowerCase());
  return words
    .map((word) => WORDS[word] ?? word)
    .join(" ")
    .replace(/^./, (first) => first.toUpperCase());
}

/** The schema with its references followed, `optional` in place of a choice with null, and `values` for a map's. */
export function resolve(node, root = node) {
  const { $ref, anyOf, $defs, ...rest } = node;
  let inner = {};
  if ($ref) inner = { ...resolve(root.$defs[$ref.split("/").pop()], root), description: undefined };
  if (anyOf) {
    const kinds = anyOf.filter((each) => each.type !== "null");
    inner = { ...(kinds.length === 1 && resolve(kinds[0], root)), optional: kinds.length < anyOf.length };
  }
  const values = Object.values(rest.patternProperties ?? {})[0] ?? rest.additionalProperties;
  if (values) rest.values = resolve(values === true ? {} : values, root);
  if (rest.items) rest.items = resolve(rest.items, root);
  if (rest.properties) {
    rest.properties = Object.fromEntries(
      Object.entries(rest.properties).map(([key, each]) => [key, resolve(each, root)]),
    );
  }
  return { ...inner, ...rest };
}

/** Our own sentences, with their `code` and their links. */
export const prose = (text = "") =>
  text.split(/(`[^`]+`|https:\/\/\S*[^\s.,])/).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return h("code", part.slice(1, -1));
    return h("a", { href: part, target: "_blank", rel: "noreferrer" }, part.slice("https://".length).split("?")[0]);
  });
