/** A titled part of a child's details. */

import { h } from "../app.js";

/** @import { ReactNode } from "react" */

/** @param {{title: string, aside?: ReactNode, children?: ReactNode}} props */
export function Part({ title, aside, children }) {
  return h(
    "div",
    { className: "sat-part", role: "group", "aria-label": title, tabIndex: -1 },
    h("header", null, h("h3", null, title), aside),
    children,
  );
}
