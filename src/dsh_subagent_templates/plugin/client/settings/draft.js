/** Unsaved edits to the row's configuration, Python's verdict on them, and the save. */

import { useEffect, useState, useSyncExternalStore } from "react";
import { useApp } from "../app.js";
import { messageOf, unwrap } from "../connection.js";
import { asRecord, same } from "./data.js";

/** @import { ShownProblem } from "../shapes.js" */
/** @import { Json } from "../types.js" */

const ROW = "subagent-templates";
const CHECK_AFTER_MS = 200;

/** Lives as long as the plugin, so that leaving the page loses nothing. */
export class Draft {
  /** @type {Json} New values by top-level key; `undefined` unsets one. */
  #edits = {};
  /** @type {number | undefined} The revision of the saved configuration that the edits began from. */
  #revision;
  /** @type {Set<() => void>} */
  #listeners = new Set();
  #ctx;
  #form;
  #state;

  /** @param {any} ctx */
  constructor(ctx) {
    this.#ctx = ctx;
    this.#form = ctx.configForms.get(ROW);
    this.#state = this.#derive();
    ctx.effect(() => this.#form.subscribe(() => this.#publish()));
  }

  read = () => this.#state;

  subscribe = (/** @type {() => void} */ listener) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  /** @param {Json} edits */
  edit(edits) {
    if (!this.#state.dirty) this.#revision = this.#form.getSnapshot().revision;
    this.#edits = { ...this.#edits, ...edits };
    this.#publish();
  }

  /** @param {string} key */
  isUnset(key) {
    return asRecord(this.#form.getSnapshot().value)[key] == null;
  }

  discard() {
    this.#edits = {};
    this.#publish();
  }

  /**
   * One write of the keys that changed. If it is refused, the edits stay.
   *
   * @param {boolean} overwrite Whether to save over a change that was made elsewhere.
   */
  async save(overwrite) {
    const ops = Object.entries(this.#edits).map(([key, value]) =>
      value === undefined ? { op: "unset", path: [key] } : { op: "set", path: [key], value },
    );
    const revision = overwrite ? this.#form.getSnapshot().revision : this.#revision;
    const saved = unwrap(await this.#ctx.remote.settings.mutate(ROW, ops, revision));
    // The form learns of the write a moment later. Until then the edits stand in for it.
    this.#revision = saved.revision;
    this.#publish();
  }

  #derive() {
    const { status, value, writable } = this.#form.getSnapshot();
    const saved = asRecord(value);
    const changed = Object.entries(this.#edits).filter(([key, edit]) => !same(edit, saved[key]));
    this.#edits = Object.fromEntries(changed);
    return {
      loading: status === "loading",
      writable: Boolean(writable) && status === "ready",
      dirty: changed.length > 0,
      /** @type {Json} */
      config: { ...saved, ...this.#edits },
    };
  }

  #publish() {
    this.#state = this.#derive();
    for (const listener of this.#listeners) listener();
  }
}

/** @param {Draft} draft */
export function useDraft(draft) {
  const { call } = useApp();
  const state = useSyncExternalStore(draft.subscribe, draft.read);
  const { config } = state;
  const [verdict, setVerdict] = useState({ of: {}, problems: /** @type {ShownProblem[]} */ ([]), failure: "" });
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    let current = true;
    const timer = setTimeout(async () => {
      const answer = await call({ action: "check", config: JSON.parse(JSON.stringify(config)) }).then(
        (problems) => ({ problems, failure: "" }),
        (cause) => ({ problems: [], failure: messageOf(cause) }),
      );
      if (current) setVerdict({ of: config, ...answer });
    }, CHECK_AFTER_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [call, config, attempt]);

  const { problems, failure } = verdict;
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const valid = verdict.of === config && !failure && errors === 0;
  return { ...state, problems, errors, failure, valid, recheck: () => setAttempt(attempt + 1) };
}
