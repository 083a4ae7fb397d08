/** Line icons on a 16 px grid, in the weight of DSH's own. */

import { h } from "../app.js";

const PATHS = {
  agents:
    "M7 1.5h2a1 1 0 0 1 1 1v2a1 1 0 0 1-1 1H7a1 1 0 0 1-1-1v-2a1 1 0 0 1 1-1zM3 10.5h2a1 1 0 0 1 1 1v2a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1v-2a1 1 0 0 1 1-1zM11 10.5h2a1 1 0 0 1 1 1v2a1 1 0 0 1-1 1h-2a1 1 0 0 1-1-1v-2a1 1 0 0 1 1-1zM8 5.5V8M4 10.5v-1A1.5 1.5 0 0 1 5.5 8h5A1.5 1.5 0 0 1 12 9.5v1",
  add: "M8 3v10M3 8h10",
  back: "M6 3.5 2.5 7 6 10.5M2.5 7H10a3.5 3.5 0 0 1 3.5 3.5V13",
  beside: "M4 2.5h8a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM9.5 2.5v11",
  check: "m3.5 8.5 3 3 6-7",
  chevron: "m4.5 6.5 3.5 3.5 3.5-3.5",
  close: "m4.5 4.5 7 7m0-7-7 7",
  copy: "M7 5.5h5A1.5 1.5 0 0 1 13.5 7v5a1.5 1.5 0 0 1-1.5 1.5H7A1.5 1.5 0 0 1 5.5 12V7A1.5 1.5 0 0 1 7 5.5zM10.5 3.5a1.5 1.5 0 0 0-1.4-1H4A1.5 1.5 0 0 0 2.5 4v5.1a1.5 1.5 0 0 0 1 1.4",
  down: "M8 3v10M4 9l4 4 4-4",
  mail: "M3.5 3.5h9A1.5 1.5 0 0 1 14 5v6a1.5 1.5 0 0 1-1.5 1.5h-9A1.5 1.5 0 0 1 2 11V5a1.5 1.5 0 0 1 1.5-1.5zM2.5 4.5 8 9l5.5-4.5",
  merge: "M4.5 2.5v11M4.5 4c0 3.5 3 5 8 5M10.5 6.5 13 9l-2.5 2.5",
  message: "M4 2.5h8a2 2 0 0 1 2 2v5a2 2 0 0 1-2 2H8L5 14v-2.5H4a2 2 0 0 1-2-2v-5a2 2 0 0 1 2-2z",
  move: "M2.5 5.5h10L10 3M13.5 10.5h-10L6 13",
  open: "M5 11l6-6M6 4.5h5.5V10",
  stop: "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5zM6.2 6.2h3.6v3.6H6.2zM7 7h2v2H7zM8 7v2",
  square: "M5 3.5h6A1.5 1.5 0 0 1 12.5 5v6a1.5 1.5 0 0 1-1.5 1.5H5A1.5 1.5 0 0 1 3.5 11V5A1.5 1.5 0 0 1 5 3.5z",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 8a1.1 1.1 0 0 0 1.1 1h4.8a1.1 1.1 0 0 0 1.1-1l.5-8M6.7 7v4M9.3 7v4",
  up: "M8 13V3M4 7l4-4 4 4",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {{name: IconName, size?: number}} props */
export function Icon({ name, size = 16 }) {
  const frame = { className: "sat-icon", width: size, height: size, viewBox: "0 0 16 16" };
  return h("svg", { ...frame, "aria-hidden": true, "data-icon": name }, h("path", { d: PATHS[name] }));
}
