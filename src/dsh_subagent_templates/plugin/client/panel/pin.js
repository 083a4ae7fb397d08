/**
 * Keeps a parent above its children in DSH's list of sessions. That list is sorted by age and folds after five rows,
 * and a pin is the only way to lead it.
 */

import { useEffect } from "react";
import { useApp } from "../app.js";

const KEY = "subagent-templates:pinned";
const PINS_HELD = 2;
const PINS_REMEMBERED = 200;

/**
 * Each parent is pinned once, so that a person can unpin it for good. Only our latest pins stay, or pins would fill
 * the list in turn.
 *
 * @param {any} workspace
 * @param {string[]} pinned
 * @param {string} session
 */
async function pinOnce(workspace, pinned, session) {
  /** @type {string[]} */
  const ours = JSON.parse(localStorage.getItem(KEY) ?? "[]");
  if (ours.includes(session) || pinned.includes(session)) return;
  await workspace.pinSession(session);
  localStorage.setItem(KEY, JSON.stringify([session, ...ours].slice(0, PINS_REMEMBERED)));
  const oldest = ours[PINS_HELD - 1];
  if (pinned.includes(oldest)) await workspace.unpinSession(oldest);
}

/** @param {string | null | undefined} session */
export function usePin(session) {
  const { service } = useApp();
  useEffect(() => {
    if (!session) return;
    const { pinnedSessionIds } = service("workspaces").list.getSnapshot();
    pinOnce(service("uiWorkspace"), pinnedSessionIds, session).catch(console.warn);
  }, [service, session]);
}
