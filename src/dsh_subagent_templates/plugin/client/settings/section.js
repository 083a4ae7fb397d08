/** The frames of the parts of the settings page. */

import { useState } from "react";
import { h, useApp } from "../app.js";
import { withCode } from "../ui/controls.js";

/** @import { ReactNode } from "react" */

const SHORT_LIST = 50;

/** @param {{title: string, hint?: string, action?: ReactNode, children?: ReactNode}} props */
export function Section({ title, hint, action, children }) {
  const words = h("div", null, h("h3", null, title), hint && h("p", { className: "sat-hint" }, hint));
  return h("section", { className: "sat-section", "aria-label": title }, h("header", null, words, action), children);
}

/** @param {{title: string, hint?: string, children?: ReactNode}} props */
export function Group({ title, hint, children }) {
  return h(
    "fieldset",
    null,
    h("legend", null, title),
    hint && h("p", { className: "sat-hint" }, withCode(hint)),
    h("div", { className: "sat-grid" }, children),
  );
}

/**
 * There can be thousands of templates, so a list starts short.
 *
 * @param {number} count
 */
export function useShortList(count) {
  const { t } = useApp();
  const [limit, setLimit] = useState(SHORT_LIST);
  const showAll = () => setLimit(Infinity);
  const button = { type: "button", className: "sat-link", onClick: showAll };
  return { limit, showAll, more: count > limit && h("button", button, t("all", { count })) };
}
