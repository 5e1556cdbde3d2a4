// Line icons on a 24-unit grid.

import { svg } from "./dom.js";

const PATHS = {
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  sessions: "M4 6h.01M9 6h11M4 12h.01M9 12h11M4 18h.01M9 18h11",
  memory: "M6 4a2 2 0 1 0 .01 0M18 7a2 2 0 1 0 .01 0M11 16a2.5 2.5 0 1 0 .01 0M8 6.5l8 2M6.7 8l3.3 8M17 11l-4.5 5.5",
  schedule: "M12 3a9 9 0 1 0 .01 0M12 7v5l3.5 2",
  usage: "M5 20v-7M12 20V4M19 20V9",
  people: "M9 4a3.5 3.5 0 1 0 .01 0M2.5 20a6.5 6 0 0 1 13 0M16 4.5a3.5 3.5 0 0 1 0 6.2M18.5 15a6 6 0 0 1 3 5",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M15 5a2 2 0 1 0 .01 0M9 15a2 2 0 1 0 .01 0",
  leave: "M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M10 12h10M16 8l4 4-4 4",
  bell: "M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4zM10 20.5h4",
  add: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 13l4.5 4.5L19 7",
  edit: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM14 6.5l3.5 3.5",
  remove: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M5 20h14",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  play: "M7 5l12 7-12 7z",
  pause: "M8 5v14M16 5v14",
};

export const drawing = (d) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d }));
export const icon = (name) => drawing(PATHS[name]);
