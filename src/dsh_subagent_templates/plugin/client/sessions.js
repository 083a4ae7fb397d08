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

const NO_WORK = { view: null, error: null };
const NO_FEED = { subscribe: () => () => {}, read: () => NO_WORK };

/**
 * The review list of the session's project.
 *
 * @param {string} session
 */
export function useWork(session) {
  const { work } = useApp();
  const folder = useList("sessions", ({ byId }) => byId[session]?.cwd);
  const feed = folder ? work(folder) : NO_FEED;
  return useSyncExternalStore(feed.subscribe, feed.read).view;
}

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
