/** A list of children that is one stop for Tab. The arrow keys move within it. */

import { useRef } from "react";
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
 * @param {{session: string, rows: {id: string}[], label: string, Item: import("react").ComponentType<any>,
 *   shared?: Json, context?: Set<string>}} props The rows in `context` are there only as the parents of others.
 */
export function List({ session, rows, label, Item, shared, context }) {
  const [chosen, choose] = useKept(`current:${session}`, "");
  const current = rows.some(({ id }) => id === chosen) ? chosen : rows[0].id;
  const onFocus = (/** @type {any} */ { target }) => choose(target.closest("[data-child]").dataset.child);
  return h(
    "ul",
    { "aria-label": label, onKeyDown: move, onFocus },
    rows.map((child) =>
      h(Item, { key: child.id, child, current: child.id === current, context: context?.has(child.id), ...shared }),
    ),
  );
}

/**
 * What makes a row open and close, by pointer and by keyboard.
 *
 * @param {string} key Under which its state is kept.
 * @param {boolean} current
 */
export function useDisclosure(key, current) {
  const [open, setOpen] = useKept(key, false);
  const head = useRef(/** @type {HTMLButtonElement | null} */ (null));
  function show(/** @type {boolean} */ details) {
    setOpen(details || null);
    head.current?.focus();
  }
  /** An action's answer can come late, when the person has already moved to another place. */
  function close() {
    const [focused, row] = [document.activeElement, head.current?.closest("li") ?? null];
    if (row?.contains(focused) || focused?.contains(row)) show(false);
    else setOpen(null);
  }
  function onClick(/** @type {any} */ { target }) {
    if (!target.closest("button:not(.sat-name)")) show(!open);
  }
  function onKeyDown(/** @type {import("react").KeyboardEvent} */ event) {
    const sideways = event.target === head.current && ["ArrowLeft", "ArrowRight"].includes(event.key);
    if (!sideways && !(event.key === "Escape" && open && !event.nativeEvent.isComposing)) return;
    event.stopPropagation();
    show(event.key === "ArrowRight");
  }
  const toggle = {
    ref: head,
    type: "button",
    className: "sat-name",
    tabIndex: current ? 0 : -1,
    "aria-expanded": open,
  };
  return { open, show, close, head, toggle, onClick, onKeyDown };
}

/**
 * What makes an element the item of a child.
 *
 * @param {Pick<ChildRow, "id" | "name" | "state" | "group"> & {depth?: number}} child
 * @param {boolean} [context]
 */
export const itemProps = ({ id, name, depth = 0, state, group }, context) => ({
  "aria-label": name,
  "aria-level": depth + 1,
  "data-child": id,
  "data-state": state,
  "data-group": group,
  "data-context": context,
  style: { "--depth": Math.min(depth, 5) },
});
