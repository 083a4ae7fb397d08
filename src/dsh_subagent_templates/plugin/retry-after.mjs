/** Reads the `Retry-After` header of a refused model request. DSH passes it on only for DeepSeek's route. */

import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe, unsubscribe } from "node:diagnostics_channel";

/** @typedef {{milliseconds?: number}} Note */

/** The header holds seconds or a date. @param {unknown[]} headers Names and values in turn. */
function millisecondsIn(headers) {
  const at = headers.findIndex((name, index) => index % 2 === 0 && String(name).toLowerCase() === "retry-after");
  if (at < 0) return undefined;
  const value = String(headers[at + 1]);
  const milliseconds = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000;
  return Number.isFinite(milliseconds) && milliseconds > 0 ? milliseconds : undefined;
}

/**
 * @param {Dsh.Context} root
 * @param {(session: string) => Dsh.Agent | undefined} watchedAgent
 * @returns {(agent: Dsh.Agent) => number | undefined} The milliseconds that its latest request was told to wait.
 */
export function watchRetryAfter(root, watchedAgent) {
  /** @type {AsyncLocalStorage<Note>} Ties an HTTP request to the model request that makes it. */
  const current = new AsyncLocalStorage();
  /** @type {WeakMap<object, Note | undefined>} Per agent, and per HTTP request. */
  const notes = new WeakMap();

  /** @type {(note: Note, chunks: AsyncIterable<Dsh.Chunk>) => AsyncIterable<Dsh.Chunk>} */
  const within = (note, chunks) => ({
    [Symbol.asyncIterator]() {
      const source = chunks[Symbol.asyncIterator]();
      return {
        next: () => current.run(note, () => source.next()),
        return: async (value) => (await source.return?.(value)) ?? { done: true, value },
      };
    },
  });
  root.on("llm/stream", ({ sessionId, purpose }, next) => {
    const agent = sessionId && !purpose && watchedAgent(sessionId);
    if (!agent) return next();
    const note = {};
    notes.set(agent, note);
    return within(note, next());
  });

  /** @type {Record<string, (message: unknown) => void>} */
  const listeners = {
    "undici:request:create": (message) => notes.set(Object(message).request, current.getStore()),
    "undici:request:headers"(message) {
      const { request, response } = Object(message);
      const note = notes.get(request);
      if (note && response.statusCode >= 400 && Array.isArray(response.headers)) {
        note.milliseconds = millisecondsIn(response.headers);
      }
    },
  };
  root.effect(() => {
    for (const [channel, listener] of Object.entries(listeners)) subscribe(channel, listener);
    return () => Object.entries(listeners).forEach(([channel, listener]) => unsubscribe(channel, listener));
  });
  return (agent) => notes.get(agent)?.milliseconds;
}
