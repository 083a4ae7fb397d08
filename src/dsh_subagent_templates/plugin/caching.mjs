/** Shapes and times children's requests so that a provider's cache can serve how they begin. */

import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** Providers keep an entry for five minutes or more, so a beginning is forgotten before that. */
const WARM_MS = 240_000;

/** @typedef {{sentAt: number, answered: AbortSignal}} Filling The first request with some beginning. */

export class Caching {
  /** @type {WeakMap<object, Dsh.RequestHeader | undefined>} Per fork, the last request in the log that it inherited. */
  #inherited = new WeakMap();
  /** @type {Map<string, Filling>} By the digest of route, tools and system prompt. */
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
    const key = createHash("sha1").update(beginning).digest("hex");
    const known = this.#beginnings.get(key);
    if (!known) return firstChunkAborts(this.#expect(key), next);
    return known.answered.aborted ? next() : this.#follow(known, beginning.length, request, next);
  }

  /**
   * Notes that a request is about to fill the cache. Aborting the result lets its siblings go.
   * @param {string} key
   */
  #expect(key) {
    const answered = new AbortController();
    this.#beginnings.set(key, { sentAt: performance.now(), answered: answered.signal });
    setTimeout(() => this.#beginnings.delete(key), WARM_MS).unref();
    return answered;
  }

  /**
   * @param {Filling} filling
   * @param {number} characters The size of the beginning.
   * @param {Dsh.Request} request
   * @param {() => AsyncIterable<Dsh.Chunk>} next
   */
  async *#follow({ sentAt, answered }, characters, { provider, model, signal }, next) {
    const over = AbortSignal.any([answered, ...(signal ? [signal] : [])]);
    try {
      const seconds = await this.#bridge.call("cache-wait", { route: { provider, model }, characters }, over);
      await sleep(Math.max(0, sentAt + seconds * 1000 - performance.now()), null, { signal: over });
    } catch {
      // The first token has come, the turn is stopped, or Python is away. None of these is a reason to wait.
    }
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
