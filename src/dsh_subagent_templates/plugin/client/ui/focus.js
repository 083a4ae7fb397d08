/** Keeps the keyboard's place when the page changes around it. */

const FRAMES = 60;

/**
 * Focuses an element that may not be drawn yet. The sidebar also takes no focus until it has opened.
 *
 * @param {() => Element | null | undefined} find
 * @param {() => void} [onDone] Also called when no such element came.
 * @returns {() => void} Gives up.
 */
export function focusSoon(find, onDone) {
  let [tries, frame] = [0, 0];
  function attempt() {
    const target = find();
    if (target instanceof HTMLElement) target.focus();
    if (target === document.activeElement || ++tries > FRAMES) onDone?.();
    else frame = requestAnimationFrame(attempt);
  }
  frame = requestAnimationFrame(attempt);
  return () => cancelAnimationFrame(frame);
}

/**
 * For a control that is about to go: moves the focus to the part, the row or the panel that holds the control.
 *
 * @param {Element | null} control
 */
export function focusAround(control) {
  const around = control?.closest(".sat-part, .sat-row, .sat-panel");
  const target = around?.matches(".sat-row") ? around.querySelector(".sat-name") : around;
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/**
 * A click handler that ignores the second half of a double click, by when another button may lie under the pointer.
 *
 * @param {(event: import("react").MouseEvent<HTMLElement>) => void} onClick
 */
export const once = (onClick) => (/** @type {import("react").MouseEvent<HTMLElement>} */ event) => {
  if (event.detail < 2) onClick(event);
};
