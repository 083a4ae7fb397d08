/** State that outlives its view: drafts, and what is open. DSH unmounts a tab whenever one looks elsewhere. */

import { useCallback, useSyncExternalStore } from "react";

const PREFIX = "subagent-templates:";
/** @type {Map<string, unknown>} */
const values = new Map();
const changes = new EventTarget();

/** @param {string} key */
export function kept(key) {
  if (!values.has(key)) values.set(key, JSON.parse(sessionStorage.getItem(PREFIX + key) ?? "null"));
  return values.get(key);
}

/**
 * @param {string} key
 * @param {unknown} value Null forgets it.
 */
export function keep(key, value) {
  values.set(key, value);
  sessionStorage.removeItem(PREFIX + key);
  try {
    if (value !== null) sessionStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    // The storage is full. The value still lasts until a reload.
  }
  changes.dispatchEvent(new Event(key));
}

/**
 * @template T
 * @param {string} key
 * @param {T} initial
 * @returns {[T, (value: T | null) => void]}
 */
export function useKept(key, initial) {
  const subscribe = useCallback(
    (/** @type {() => void} */ listener) => {
      changes.addEventListener(key, listener);
      return () => changes.removeEventListener(key, listener);
    },
    [key],
  );
  const value = /** @type {T | null} */ (useSyncExternalStore(subscribe, () => kept(key)));
  return [value ?? initial, (next) => keep(key, next)];
}
