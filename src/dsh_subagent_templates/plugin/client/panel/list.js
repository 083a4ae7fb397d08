/** A list of children that is one stop for Tab. The arrow keys move within it. */

import { h } from "../app.js";
import { useKept } from "../kept.js";

/** @import { ChildRow } from "../shapes.js" */
/** @import { Json } from "../types.js" */

const PAGE_ROWS = 10;

/** @param {import("react").KeyboardEvent<HTMLElement>} event */
function move(event) {
  if (!(event.target instanceof Element && event.target.matches(".sat-name"))) return;
  const names = [...event.currentTarget.querySelectorAll(/** @type {"button"} */ (".sat-name"))];
  const [at, last] = [names.findIndex((name) => name === event.target), names.length - 1];
  /** @type {Record<string, number>} */
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE_ROWS, PageUp: -PAGE_ROWS, Home: -last, End: last };
  if (!(event.key in steps)) return;
  event.preventDefault();
  names[Math.min(Math.max(at + steps[event.key], 0), last)].focus();
}

/**
 * @param {{session: string, rows: ChildRow[], label: string, Item: import("react").ComponentType<any>,
 *   shared?: Json}} props
 */
export function List({ session, rows, label, Item, shared }) {
  const [chosen, choose] = useKept(`current:${session}`, "");
  const current = rows.some(({ id }) => id === chosen) ? chosen : rows[0].id;
  const onFocus = (/** @type {any} */ { target }) => choose(target.closest("[data-child]").dataset.child);
  return h(
    "ul",
    { "aria-label": label, onKeyDown: move, onFocus },
    rows.map((child) => h(Item, { key: child.id, child, current: child.id === current, ...shared })),
  );
}

/**
 * What makes an element the item of a child.
 *
 * @param {ChildRow} child
 */
export const itemProps = ({ id, name, depth, state, group }) => ({
  "aria-label": name,
  "aria-level": depth + 1,
  "data-child": id,
  "data-state": state,
  "data-group": group,
  style: { "--depth": Math.min(depth, 5) },
});
