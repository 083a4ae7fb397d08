/** Merge, Discard and Undo, with their questions. Each carries what the person was looking at. */

import { Fragment, useEffect, useState } from "react";
import { h, useApp } from "../app.js";
import { Question, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { focusAround, once } from "../ui/focus.js";

/** @import { MergeAnswer, Undoable } from "../shapes.js" */
/** @typedef {NonNullable<MergeAnswer["asks"]>} Doubt */

/**
 * @param {{id: string, name: string}} child
 * @param {string} snapshot Of the work that is on the screen. A question goes when this changes.
 * @param {() => Element | null} near Gives an element of the row or part, to which the focus returns.
 */
export function useWorkActions({ id, name }, snapshot, near) {
  const { t, call } = useApp();
  const { busy, error, run, clear } = useAction();
  const [asked, setAsked] = useState(/** @type {{about: Doubt | "discard", snapshot: string} | null} */ (null));
  const about = asked?.snapshot === snapshot ? asked.about : null;
  const overtaken = asked !== null && about === null;
  useEffect(() => {
    if (!overtaken) return;
    setAsked(null);
    if (document.activeElement === document.body) focusAround(near());
  }, [overtaken, near]);

  function settle() {
    setAsked(null);
    focusAround(near());
  }
  function act(/** @type {() => Promise<unknown>} */ request) {
    settle();
    return run(request);
  }
  const merge = (/** @type {Doubt | null} */ despite) =>
    act(async () => {
      const { asks } = await call({ action: "merge", child: id, snapshot, despite });
      if (asks) setAsked({ about: asks, snapshot });
    });
  const onYes = () =>
    about === "discard" ? act(() => call({ action: "discard", child: id, snapshot })) : merge(about);
  const verb = t(about === "discard" ? "checkout.discard" : "checkout.force");

  return {
    busy,
    merge: once(() => merge(null)),
    discard: once(() => {
      clear();
      setAsked({ about: "discard", snapshot });
    }),
    undo: (/** @type {Undoable} */ action) => once(() => act(() => call({ action: "undo", child: id, id: action.id }))),
    handBack: once(() => act(() => call({ action: "hand-back", child: id }))),
    prompt: h(
      Fragment,
      null,
      about && h(Question, { key: about, verb, busy, onYes, onNo: settle }, t(`ask.${about}`, { name })),
      error && h(Refusal, { error, onClose: clear }),
    ),
  };
}
