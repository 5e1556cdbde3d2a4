// Bringing a file into memory, and saying how it went.

import { api } from "../../lib/api.js";
import { dialog, field, h } from "../../lib/dom.js";

const LARGEST_MB = 1024;
const ORDERS = { "": "Work it out", dmy: "Day first", mdy: "Month first", ymd: "Year first" };

function reportOf({ name, added, skipped, bad, problems }) {
  const line = (number, text) => h("li", h("span", { class: "grow" }, text), h("b", number.toLocaleString()));
  return [
    h("p", { class: "muted" }, name),
    h("ul", { class: "list" }, line(added, "Added"), line(skipped, "Known already"), line(bad, "Could not be read")),
    bad > 0 && h("pre", { class: "quoted", tabIndex: 0 }, problems.join("\n")),
    bad > problems.length && h("small", `Only the first ${problems.length} are listed.`),
  ];
}

/** Gives true if a file was imported. */
export async function importFile() {
  const accept = ".jsonl,.ndjson,.md,.markdown,.txt,.zip";
  const orders = Object.entries(ORDERS).map(([value, text]) => h("option", { value }, text));
  const status = h("small", { role: "status" });
  const content = [
    field(
      "File",
      h("input", { type: "file", name: "file", accept, required: true, class: "picker" }),
      "Markdown, text, JSONL, or a WhatsApp chat export. Importing a file again adds only what is new.",
    ),
    field("Dates in a WhatsApp export", h("select", { name: "dateOrder" }, orders)),
    status,
  ];
  const report = await dialog("Import into memory", content, "Import", async ({ file, dateOrder }) => {
    const { name } = file;
    if (file.size > LARGEST_MB * 2 ** 20) throw new Error(`${name} is larger than the limit of ${LARGEST_MB} MB.`);
    status.textContent = "Importing. A large file can take some minutes.";
    try {
      return { name, ...(await api.post(`/memory/import?${new URLSearchParams({ name, dateOrder })}`, file)) };
    } catch (error) {
      throw new Error(error.message.replace(/Add --date-order .*/, "Choose the order of its dates above."));
    } finally {
      status.textContent = "";
    }
  });
  if (report) await dialog("Import finished", reportOf(report), "Done", () => {}, { cancel: false });
  return Boolean(report);
}
