/** A diff that somebody may have read is not swapped for another without a word, and no button merges past it. */

import { useEffect, useState } from "react";

/** @import { Piece, Review } from "../shapes.js" */

/** @type {Map<string, string>} By child, the snapshot of an open diff that its work has moved on from. */
const outdatedDiffs = new Map();

/** @param {Piece} piece */
export const snapshotOnScreen = ({ id, checkout }) => outdatedDiffs.get(id) ?? checkout.snapshot;

/**
 * Only a provisional diff gives way by itself: one that was loaded while the child worked, or that has a conflict to
 * resolve. That the child works again is no such word, since a whole turn can pass while the person looks elsewhere.
 *
 * @param {Pick<Piece, "id" | "stoppable">} child
 * @param {Review | null} latest
 * @param {boolean} conflict
 */
export function useSteady({ id, stoppable }, latest, conflict) {
  const changing = stoppable || conflict;
  const [state, setState] = useState({ latest, shown: latest, provisional: changing });
  const { shown, provisional } = state;
  const showLatest = () => setState({ latest, shown: latest, provisional: changing });
  if (latest === state.latest) {
    if (conflict && !provisional) setState({ ...state, provisional: true });
  } else if (provisional || !(latest?.waits && shown?.waits)) showLatest();
  else setState({ ...state, latest, shown: latest.snapshot === shown.snapshot ? latest : shown });

  const outdated = shown !== state.latest ? shown?.snapshot : undefined;
  useEffect(() => {
    if (!outdated) return undefined;
    outdatedDiffs.set(id, outdated);
    return () => void outdatedDiffs.delete(id);
  }, [id, outdated]);
  return { review: shown, outdated: shown !== state.latest, showLatest };
}
