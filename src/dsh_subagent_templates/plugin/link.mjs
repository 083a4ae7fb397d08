/** JSON-RPC with Python, one object per line. When Python dies it is restarted, and open calls are repeated. */

import { EventEmitter, on } from "node:events";
import { createInterface } from "node:readline";
import { openChannel } from "./python.mjs";

/** @import { Ask, Handlers, Item, Notice, Params, Result, StreamParams } from "./pipe.js" */
/** @import { PythonMethods, PythonNotifications, PythonStreams } from "./protocol.js" */

const DEATHS_TO_GIVE_UP = 5;
const HEALTHY_AFTER_MS = 500;

/**
 * @typedef {object} Request
 * @property {string} method
 * @property {unknown} params
 * @property {(result: any) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {(item: any) => void} [onItem]
 * @property {boolean} [once] Fails with the process, instead of being repeated.
 * @property {number} [patience] It fails after so many milliseconds.
 * @property {boolean} [greeting] Was written before the link came up.
 */

/** Half a surrogate pair is legal in JavaScript, but cannot be stored. */
export const wellFormed = (/** @type {string} */ _, /** @type {unknown} */ value) =>
  typeof value === "string" ? value.toWellFormed() : value;

export class Link {
  wanted = false;
  /** @type {string | undefined} Set while calls should fail at once, with this reason. */
  failure;
  /** @type {import("./python.mjs").Channel | undefined} */
  #channel;
  #up = false;
  #deaths = 0;
  #nextId = 1;
  /** @type {NodeJS.Timeout | undefined} */
  #retry;
  /** @type {Map<number, Request>} */
  #requests = new Map();
  /** @type {Map<string, (params: any) => unknown>} */
  #handlers = new Map();
  #greet;
  #warn;

  /**
   * @param {(call: Ask) => Promise<void>} greet Runs on each new connection, before any other call.
   * @param {(problem: unknown) => void} warn
   */
  constructor(greet, warn) {
    this.#greet = greet;
    this.#warn = warn;
  }

  start() {
    this.wanted = true;
    this.failure = undefined;
    if (this.#channel) return;
    this.#deaths = 0;
    void this.#connect();
  }

  /** @param {string} reason */
  stop(reason) {
    this.wanted = false;
    this.failure = reason;
    clearTimeout(this.#retry);
    this.#drop(reason);
  }

  /**
   * @template {keyof Handlers} M
   * @param {M} method
   * @param {Handlers[M]} handler
   */
  handle(method, handler) {
    this.#handlers.set(method, handler);
  }

  /** @param {Partial<Handlers>} handlers */
  handleAll(handlers) {
    for (const [method, handler] of Object.entries(handlers)) this.#handlers.set(method, handler);
  }

  /**
   * Sends a notice. One sent while Python is down is lost, so a new connection must make up for it.
   * @template {keyof PythonNotifications} M
   * @param {M} method
   * @param {Notice<M>} params
   */
  notify(method, params) {
    if (this.#up) this.#write({ method, params });
  }

  /** Sends what this tick has written so far, so that Python works on it while the tick goes on. */
  hurry() {
    this.#channel?.output.uncork();
  }

  /**
   * @template {keyof PythonMethods} M
   * @param {M} method
   * @param {Params<M>} params
   * @param {AbortSignal} [signal]
   * @param {Pick<Request, "once" | "patience">} [options]
   * @returns {Promise<Result<M>>}
   */
  call(method, params, signal, options) {
    return this.#request(method, params, signal, options);
  }

  /**
   * @param {string} method
   * @param {unknown} params
   * @param {AbortSignal} [signal]
   * @param {Pick<Request, "once" | "onItem" | "patience">} [options]
   * @returns {Promise<any>}
   */
  #request(method, params, signal, options) {
    const id = this.#nextId++;
    const { promise, resolve, reject } = Promise.withResolvers();
    if (signal?.aborted) return Promise.reject(new Error("The call was cancelled."));
    if (this.failure) return Promise.reject(new Error(`Subagents are unavailable: ${this.failure}`));
    const giveUp = (/** @type {string} */ reason) => {
      this.#requests.delete(id);
      if (this.#up) this.#write({ method: "$cancel", params: { id } });
      reject(new Error(reason));
    };
    const cancel = () => giveUp("The call was cancelled.");
    signal?.addEventListener("abort", cancel);
    // Not `AbortSignal.timeout`, whose timer would keep the calling agent in memory for all that time.
    const late = () => giveUp("The plugin's Python process did not answer.");
    const timer = options?.patience ? setTimeout(late, options.patience).unref() : undefined;
    this.#requests.set(id, { method, params, resolve, reject, ...options });
    if (this.#up) this.#write({ id, method, params });
    return promise.finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    });
  }

  /**
   * What a Python generator yields. It throws if Python dies.
   * @template {keyof PythonStreams} M
   * @param {M} method
   * @param {StreamParams<M>} params
   * @param {AbortSignal} signal
   * @returns {AsyncGenerator<Item<M>>}
   */
  async *stream(method, params, signal) {
    const events = new EventEmitter();
    const items = on(events, "item", { close: ["end"] });
    const left = new AbortController();
    const onItem = (/** @type {unknown} */ item) => events.emit("item", item);
    const done = this.#request(method, params, AbortSignal.any([signal, left.signal]), { onItem, once: true });
    done.catch(() => {}).finally(() => events.emit("end"));
    try {
      for await (const [item] of items) yield item;
      if (!signal.aborted) await done;
    } finally {
      left.abort();
    }
  }

  async #connect() {
    clearTimeout(this.#retry);
    let channel;
    let reason;
    let upAt = Infinity;
    try {
      const { input, closed } = (channel = this.#channel = openChannel());
      const mine = channel;
      createInterface({ input })
        .on("line", (line) => this.#channel === mine && this.#receive(line))
        .on("error", () => {});
      const greeted = this.#greet((method, params) => this.#callNow(method, params));
      reason = await Promise.race([closed, greeted]);
      if (reason === undefined && this.#channel === channel) {
        [this.#up, this.failure, upAt] = [true, undefined, Date.now()];
        for (const [id, { method, params, greeting }] of this.#requests) {
          if (!greeting) this.#write({ id, method, params });
        }
        reason = await closed;
      }
    } catch (error) {
      reason = error instanceof Error ? error.message : String(error);
    }
    if (this.#channel !== channel || !this.wanted) return;
    this.#deaths = Date.now() - upAt > HEALTHY_AFTER_MS ? 1 : this.#deaths + 1;
    if (this.#deaths >= DEATHS_TO_GIVE_UP) this.failure = String(reason);
    if (upAt < Infinity || this.#deaths === DEATHS_TO_GIVE_UP) this.#warn(reason);
    this.#drop(String(reason));
    this.#retry = setTimeout(() => void this.#connect(), Math.min(25 * 2 ** this.#deaths, 30_000)).unref();
  }

  /** @type {Ask} */
  #callNow(method, params) {
    const id = this.#nextId++;
    this.#write({ id, method, params });
    return new Promise((resolve, reject) =>
      this.#requests.set(id, { method, params, resolve, reject, once: true, greeting: true }),
    );
  }

  /** @param {string} reason */
  #drop(reason) {
    this.#channel?.output.end();
    this.#channel = undefined;
    this.#up = false;
    for (const [id, request] of this.#requests) {
      if (!request.once && !this.failure) continue;
      this.#requests.delete(id);
      request.reject(new Error(`Subagents are unavailable: ${reason}`));
    }
  }

  /** @param {string} line */
  #receive(line) {
    let frame;
    try {
      frame = JSON.parse(line);
    } catch {
      return; // the last line of a process that was killed
    }
    const { id, method, params, result, error } = frame ?? {};
    if (method === "$item") return this.#requests.get(params.id)?.onItem?.(params.item);
    if (method) return void this.#answer(id, method, params);
    const request = this.#requests.get(id);
    this.#requests.delete(id);
    if (error) request?.reject(new Error(error.message));
    else request?.resolve(result);
  }

  /**
   * @param {number} id
   * @param {string} method
   * @param {unknown} params
   */
  async #answer(id, method, params) {
    const asker = this.#channel;
    try {
      const handler = this.#handlers.get(method);
      if (!handler) throw new Error(`${method} is not available: the row is not active.`);
      const result = (await handler(params)) ?? null;
      if (this.#channel === asker) this.#write({ id, result });
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      if (this.#channel === asker) this.#write({ id, error: { code: 1, message } });
    }
  }

  /** @param {object} frame */
  #write(frame) {
    const output = this.#channel?.output;
    if (output && !output.writableCorked) {
      output.cork(); // one system call, and one wake-up of Python, for all frames of this tick
      process.nextTick(() => output.uncork());
    }
    output?.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame }, wellFormed)}\n`);
  }
}
