/** The scrolling part of the panel. The row under the pointer stays where it is, whatever changes around it. */

import { createContext, useContext, useEffect, useRef, useState } from "react";
import { h } from "../app.js";

const Pointing = createContext(false);

/** Whether the pointer is over the rows. None may go meanwhile. */
export const usePointing = () => useContext(Pointing);

/**
 * Makes up for each move of the row by scrolling. Where there is no room to scroll, margins make some, until the
 * pointer leaves or the keyboard takes over.
 *
 * @param {HTMLElement} box
 * @param {HTMLElement} content
 */
function holdStill(box, content) {
  /** @type {{row: Element, top: number, scrolled: number} | null} */
  let held = null;
  let [above, below] = [0, 0];
  const makeRoom = () => void (content.style.marginBlock = `${above}px ${below}px`);

  function hold(/** @type {PointerEvent} */ { target }) {
    const row =
      target instanceof Element && target.closest(".sat-part, .sat-actions, .sat-question, .sat-backlog, [data-child]");
    if (row === held?.row) return;
    held = row ? { row, top: row.getBoundingClientRect().top, scrolled: box.scrollTop } : null;
    box.style.overflowAnchor = "none"; // the browser would hold another row
  }
  function release() {
    [held, above, below] = [null, 0, 0];
    box.style.overflowAnchor = "";
    makeRoom();
  }
  function onScroll() {
    if (held) held = { ...held, top: held.top - (box.scrollTop - held.scrolled), scrolled: box.scrollTop };
  }
  function restore() {
    if (!held?.row.isConnected) return void (held = null);
    const moved = held.row.getBoundingClientRect().top - held.top;
    if (Math.abs(moved) < 1) return;
    const wanted = box.scrollTop + moved;
    above += Math.max(-wanted, 0);
    if (wanted > box.scrollHeight - box.clientHeight) below = wanted + box.clientHeight - content.offsetHeight - above;
    makeRoom();
    box.scrollTop = wanted;
    held.scrolled = box.scrollTop;
  }

  const [sizes, rows, listening] = [new ResizeObserver(restore), new MutationObserver(restore), new AbortController()];
  for (const element of [box, content]) sizes.observe(element);
  rows.observe(content, { childList: true, subtree: true });
  const { signal } = listening;
  box.addEventListener("pointermove", hold, { signal });
  box.addEventListener("pointerdown", hold, { signal });
  box.addEventListener("pointerleave", ({ pointerType }) => pointerType !== "touch" && release(), { signal });
  box.addEventListener("keydown", release, { signal });
  box.addEventListener("scroll", onScroll, { signal, passive: true });
  return () => {
    for (const observer of [sizes, rows]) observer.disconnect();
    listening.abort();
  };
}

/** @param {{children?: import("react").ReactNode}} props */
export function Scroller({ children }) {
  const [pointing, setPointing] = useState(false);
  const box = useRef(/** @type {HTMLDivElement | null} */ (null));
  useEffect(() => {
    const content = box.current?.firstElementChild;
    return box.current && content instanceof HTMLElement ? holdStill(box.current, content) : undefined;
  }, []);
  const props = {
    ref: box,
    className: "sat-scroll",
    onPointerOver: () => setPointing(true),
    // A finger leaves before its click is delivered.
    onPointerLeave: (/** @type {import("react").PointerEvent} */ event) => setPointing(event.pointerType === "touch"),
  };
  return h("div", props, h("div", null, h(Pointing.Provider, { value: pointing }, children)));
}

/**
 * The ids that are wanted, and while `keeping` also those that were shown before, in the order that they had.
 *
 * @param {string[]} wanted
 * @param {boolean} keeping
 */
export function useLingering(wanted, keeping) {
  const [shown, setShown] = useState(wanted);
  const next = new Set(keeping ? [...shown, ...wanted] : wanted);
  if ([...next].join() !== shown.join()) setShown([...next]);
  return next;
}
