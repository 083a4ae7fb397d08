/** Shapes and times children's requests so that a provider's cache can serve how they begin. */

import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** No child waits longer than this for a sibling's first token. */
const LONGEST_WAIT_MS = 3000;
/** Providers keep an entry for five minutes or more. */
const WARM_MS = 240_000;
/** Providers cache nothing under 1,024 tokens. */
const LEAST_CHARS = 4000;

export class Caching {
  /** @type {WeakMap<object, Dsh.RequestHeader | undefined>} Per fork, the last request in the log that it inherited. */
  #inherited = new WeakMap();
  /** @type {Map<string, {filled: Promise<unknown>, isOpen: boolean}>} By the digest of route, tools and system prompt. */
  #beginnings = new Map();
  #bridge;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor(bridge) {
    this.#bridge = bridge;
    bridge.root.on("llm/stream", this.#beforeRequest.bind(this));
  }

  /**
   * The tools that a fork's parent listed, if the fork is to list them too so that its history is read from the cache.
   * @param {Dsh.Agent} agent
   * @param {import("./protocol.js").Scope | undefined} scope
   */
  parentsTools(agent, scope) {
    const { session } = agent;
    if (!scope?.forkNote || !session.inheritedEventCount) return undefined;
    if (!this.#inherited.has(agent)) {
      const events = session.snapshotEvents().slice(0, session.inheritedEventCount);
      this.#inherited.set(agent, events.findLast((event) => event.type === "request/header")?.data.header);
    }
    const header = this.#inherited.get(agent);
    const route = scope.route ?? this.#bridge.sessions.nextRequest(agent).route;
    const isSameModel = header?.config.provider === route?.provider && header?.config.model === route?.model;
    return isSameModel ? header?.tools : undefined;
  }

  /** @type {Dsh.Events["llm/stream"]} A provider fills its cache before the first token, so siblings wait for that. */
  #beforeRequest(request, next) {
    const { provider, model, sessionId, purpose, messages, tools } = request;
    const agent = purpose ? undefined : this.#bridge.root.get("agents")?.get(sessionId);
    if (!agent || !this.#bridge.isChild(agent) || messages.some(({ role }) => role === "assistant")) return next();
    const system = messages.filter(({ role }) => role === "system").map(({ content }) => content);
    const beginning = JSON.stringify([provider, model, tools, system]);
    if (beginning.length < LEAST_CHARS) return next();
    const key = createHash("sha1").update(beginning).digest("hex");
    const known = this.#beginnings.get(key);
    if (!known) return firstChunkAborts(this.#expect(key), next);
    return known.isOpen ? next() : this.#follow(known.filled, request, next);
  }

  /**
   * Notes that a request is about to fill the cache. Aborting the result lets its siblings go.
   * @param {string} key
   */
  #expect(key) {
    const answered = new AbortController();
    const filled = sleep(LONGEST_WAIT_MS, null, { signal: answered.signal, ref: false }).catch(() => {});
    this.#beginnings.set(key, { filled, isOpen: false });
    void filled.then(() => this.#beginnings.set(key, { filled, isOpen: true }));
    setTimeout(() => this.#beginnings.delete(key), WARM_MS).unref();
    return answered;
  }

  /**
   * @param {Promise<unknown>} filled
   * @param {Dsh.Request} request
   * @param {() => AsyncIterable<Dsh.Chunk>} next
   */
  async *#follow(filled, { provider, model, signal }, next) {
    // The call fails when the turn is stopped or Python is away, and then nothing is waited for.
    const pays = this.#bridge.call("cache-pays", { provider, model }, signal).catch(() => false);
    const stopped = new Promise((resolve) => signal?.addEventListener("abort", resolve, { once: true }));
    await Promise.race([filled, stopped, pays.then((yes) => yes && filled)]);
    yield* next();
  }
}

/** @type {(answered: AbortController, next: () => AsyncIterable<Dsh.Chunk>) => AsyncIterable<Dsh.Chunk>} */
async function* firstChunkAborts(answered, next) {
  try {
    for await (const chunk of next()) {
      answered.abort();
      yield chunk;
    }
  } finally {
    answered.abort();
  }
}
