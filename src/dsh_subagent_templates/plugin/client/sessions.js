/** What DSH knows about a session. */

import { useCallback, useSyncExternalStore } from "react";
import { useApp } from "./app.js";

/**
 * @template T
 * @param {"sessions" | "workspaces"} name
 * @param {(snapshot: any) => T} pick
 */
function useList(name, pick) {
  const { list } = useApp().service(name);
  const subscribe = useCallback((/** @type {() => void} */ listener) => list.subscribe(listener), [list]);
  return useSyncExternalStore(subscribe, () => pick(list.getSnapshot()));
}

/**
 * @param {string} session
 * @returns {string | undefined}
 */
export const useTitle = (session) => useList("sessions", ({ byId }) => byId[session]?.title);

/**
 * DSH throws for a session that it does not list, and shows an empty page for an archived one.
 *
 * @param {string} session
 */
export function useOpenable(session) {
  const listed = useList("sessions", ({ byId }) => session in byId);
  const archived = useList("workspaces", ({ archivedSessionIds }) => archivedSessionIds.includes(session));
  return listed && !archived;
}
