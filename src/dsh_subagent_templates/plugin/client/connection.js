/** Calls to Python and live views from it, over the WebSocket that DSH already holds. */

import { announceRecovery } from "./recovery.js";

export const REMOTE = "subagentTemplates";
const RETRY_MS = { first: 500, last: 5000 };

/** @param {unknown} error */
export const messageOf = (error) => String(/** @type {any} */ (error)?.message ?? error);

/** @param {any} answer What a Remote call resolved to. */
export function unwrap(answer) {
  if (answer.ok) return answer.value;
  throw Object.assign(new Error(answer.error.message), { code: answer.error.code });
}

/** @param {any} ctx */
export async function mountRemote(ctx) {
  // Python validates requests, so the codec passes them through.
  const codec = { mode: "strict", typeSymbol: "json", create: () => ({ parse: structuredClone.bind(null) }) };
  const describe = (/** @type {string} */ method) => ({
    id: `${REMOTE}/${method}`,
    service: REMOTE,
    namespace: REMOTE,
    method,
    invocation: { kind: "direct" },
    parameters: [{ name: "request", wire: "request", source: "json", codec }],
    result: { mode: "src-json" },
  });
  const watch = { ...describe("watch"), mode: "stream", cancellation: { parameter: "signal" } };
  const descriptors = [describe("call"), describe("speak"), watch];
  await ctx.remote.$mount({ package: "dsh-subagent-templates", descriptors });
}

/**
 * One live view, open while anything subscribes to it. A stream starts with the whole view, so after
 * a lost connection it is simply opened again.
 *
 * @template View
 * @template [Update=View]
 */
export class Feed {
  /** @type {{view: View | null, error: string | null}} */
  #state = { view: null, error: null };
  /** @type {Set<() => void>} */
  #listeners = new Set();
  /** @type {AbortController | null} */
  #running = null;
  #open;
  #merge;

  /**
   * @param {(signal: AbortSignal) => AsyncIterable<Update>} open
   * @param {(view: View | null, update: Update) => View} merge
   */
  constructor(open, merge) {
    this.#open = open;
    this.#merge = merge;
  }

  read = () => this.#state;

  subscribe = (/** @type {() => void} */ listener) => {
    this.#listeners.add(listener);
    if (!this.#running) {
      this.#running = new AbortController();
      void this.#follow(this.#running.signal);
    }
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size > 0) return;
      this.#running?.abort();
      this.#running = null;
    };
  };

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    let pause = RETRY_MS.first;
    while (!signal.aborted) {
      let error = "";
      try {
        for await (const update of this.#open(signal)) {
          if (signal.aborted) return;
          pause = RETRY_MS.first;
          const wasDown = this.#state.error !== null;
          this.#publish(this.#merge(this.#state.view, update), null);
          if (wasDown) announceRecovery();
        }
      } catch (cause) {
        error = messageOf(cause);
      }
      if (signal.aborted) return;
      this.#publish(this.#state.view, error);
      await new Promise((resolve) => setTimeout(resolve, pause));
      pause = Math.min(pause * 2, RETRY_MS.last);
    }
  }

  /**
   * @param {View | null} view
   * @param {string | null} error
   */
  #publish(view, error) {
    this.#state = { view, error };
    for (const listener of this.#listeners) listener();
  }
}
