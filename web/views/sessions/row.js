// One session in a list, and what can be done to it.

import { api, ROOT, url } from "../../lib/api.js";
import { dialog, field, h, toast } from "../../lib/dom.js";
import { moment, relative } from "../../lib/format.js";
import { unreadMark } from "../../lib/notices.js";
import { confirmed, row, tool } from "../../lib/rows.js";

export const openChat = (id) => location.assign(url`#/chat/${id}`);

export const rename = (id, title, refresh) =>
  tool("edit", `Rename ${title}`, async () => {
    const input = h("input", { name: "title", value: title, maxLength: 100, onfocus: () => input.select() });
    const content = field("Title", input, "Leave it empty to use the start of the first message.");
    if (await dialog("Rename", content, "Save", (values) => api.put(url`/sessions/${id}`, values))) await refresh();
  });

function download(id) {
  const formats = [h("option", { value: "markdown" }, "Markdown"), h("option", { value: "json" }, "JSON")];
  return dialog("Export", field("Format", h("select", { name: "format" }, formats)), "Download", ({ format }) =>
    h("a", { href: ROOT + url`/sessions/${id}/export?format=${format}`, download: "" }).click(),
  );
}

async function remove(id, title, refresh) {
  const warning =
    "Its work is stopped. Its messages, sub-agents and pictures are erased, with the memories made from it. " +
    "This cannot be undone.";
  if (!(await confirmed(`Delete “${title}”?`, warning, "Delete", () => api.delete(url`/sessions/${id}`)))) return;
  toast("Deleted.");
  await refresh();
}

export const sessionRow = ({ id, title, updatedAt, match }, refresh, { badges = [], action } = {}) =>
  row(
    h("a", { href: url`#/chat/${id}` }, title),
    [
      match && h("span", { class: "match" }, match),
      h(
        "span",
        { class: "facts clip" },
        unreadMark(id),
        badges,
        h("time", { dateTime: updatedAt, title: moment(updatedAt) }, relative(updatedAt)),
        h("code", { class: "clip" }, id),
      ),
    ],
    action,
    tool("download", `Export ${title}`, () => download(id)),
    tool("remove", `Delete ${title}`, () => remove(id, title, refresh)),
  );
