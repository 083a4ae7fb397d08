/** The server's time, which rows are dated in. One timer serves every view, and touches no network. */

import { useSyncExternalStore } from "react";

/** @type {Set<() => void>} */
const listeners = new Set();
let timer = 0;
let ahead = 0;

/** @param {number} now */
export const setServerTime = (now) => void (ahead = now - Date.now());

/** @param {() => void} listener */
function onTick(listener) {
  if (listeners.size === 0) timer = setInterval(() => listeners.forEach((tick) => tick()), 1000);
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) clearInterval(timer);
  };
}

const never = () => () => {};

/**
 * Draws again each second while `ticking`.
 *
 * @param {boolean} ticking
 */
export function useNow(ticking) {
  useSyncExternalStore(ticking ? onTick : never, () => ticking && Math.floor(Date.now() / 1000));
  return Date.now() + ahead;
}
