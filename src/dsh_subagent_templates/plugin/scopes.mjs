/** Before each request, asks Python what the session should have, and makes it so. */

import { randomUUID } from "node:crypto";
import { Registrations } from "./registrations.mjs";

/**
 * @typedef {object} Scope
 * @property {any[]} tools
 * @property {string[]} hide Native tools to take away.
 * @property {Record<string, string>} evict Native tools that only go with their provider, by name.
 * @property {string} [filter] Matches the names of the tools that the session may keep.
 * @property {string | null} [persona]
 * @property {string} [context]
 * @property {number | null} [maxTokens]
 * @property {boolean} [failover]
 * @property {boolean} [linger] Its process ends when it does, so it must wait for its children.
 * @property {boolean} [parent]
 * @property {any} [route] For this step only.
 */

const NOTHING = { tools: [], hide: [], evict: {} };
const FIRST = { prepend: true };

export class Scopes {
  /** @type {WeakMap<object, Scope>} */
  #scopes = new WeakMap();
  /** In case the scope that would say "parent" never arrives. */
  #callers = new WeakSet();
  #registrations;
  #settled = new WeakSet();
  #bridge;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor(bridge) {
    const { root } = (this.#bridge = bridge);
    this.#registrations = new Registrations(root, (tool) => this.#define(tool), bridge.warn);
    root.on("system-prompt/assemble", this.#assemble.bind(this), FIRST);
    root.on("agent/request", this.#request.bind(this), FIRST);
    root.on("agent/turn-stopping", (/** @type {any} */ { agent, signal }) =>
      agent.inbox.hasPending ? undefined : this.#linger(agent, signal),
    );
    // A turn that fails skips that event. Whoever waits for an idle agent also waits for its maintenance.
    const failed = new WeakSet();
    root.on("agent/error", (/** @type {any} */ { agent }) => void failed.add(agent));
    root.on("agent/status", (/** @type {any} */ { agent, status }) => {
      if (status !== "idle" || !failed.delete(agent) || !this.#lingers(agent)) return;
      agent.runMaintenance((/** @type {AbortSignal} */ signal) => this.#linger(agent, signal)).catch(bridge.warn);
    });
  }

  /**
   * @param {any} agent
   * @param {Scope} scope
   * @returns {boolean} Whether anything changed.
   */
  adopt(agent, scope) {
    this.#scopes.set(agent, scope);
    // With the row off, a child keeps its persona and filter.
    return this.#registrations.fit(agent, this.#bridge.row === "on" ? scope : { ...scope, ...NOTHING });
  }

  /** @param {any} agent */
  of(agent) {
    return this.#scopes.get(agent);
  }

  /**
   * For the rest of this step.
   * @param {any} agent
   * @param {any} route
   */
  reroute(agent, route) {
    /** @type {Scope} */ (this.#scopes.get(agent)).route = route;
  }

  /** Takes our tools away, and gives the native ones back. */
  withdraw() {
    for (const agent of this.#bridge.root.get("agents")?.list() ?? []) {
      const scope = this.#scopes.get(agent);
      if (scope) this.adopt(agent, scope);
    }
    this.#registrations.restoreNative();
  }

  /**
   * @param {any} _
   * @param {any} context
   * @param {() => Promise<any>} next
   */
  async #assemble(_, context, next) {
    const { agent } = context;
    if (!agent) return next();
    if (!this.#settled.has(context) && (await this.#refresh(agent, context.signal))) {
      // The host collected the tools before it asked us.
      const again = { ...context };
      this.#settled.add(again);
      return this.#bridge.root.get("systemPrompt").assemble(again);
    }
    const assembly = await next();
    return {
      ...assembly,
      tools: assembly.tools.filter((/** @type {any} */ { name }) => this.#registrations.admits(agent, name)),
    };
  }

  /**
   * @param {any} agent
   * @param {AbortSignal | undefined} turn
   */
  async #refresh(agent, turn) {
    const bridge = this.#bridge;
    const known = this.#scopes.get(agent);
    try {
      const step = { ...bridge.sessions.outlook(agent), native: agent.session.header.origin === "subagent" };
      const signal = AbortSignal.any([bridge.patience(agent), ...(turn ? [turn] : [])]);
      const scope = await bridge.call("scope", step, signal).catch((error) => {
        if (!known) throw error;
        return { ...known, route: undefined };
      });
      return this.adopt(agent, scope);
    } catch (error) {
      // The one rule that cannot live in Python: a child does not run without its limits.
      if (bridge.isChild(agent) && bridge.row !== "off") throw error;
      return false;
    }
  }

  /**
   * @param {any} event
   * @param {() => Promise<any>} next
   */
  async #request({ agent }, next) {
    const config = await next();
    const scope = this.#scopes.get(agent);
    if (!scope) return config;
    const { route, maxTokens } = scope;
    const moved = route ? { ...config, reasoningEffort: undefined, ...route } : config;
    const merged = { ...moved, maxTokens: maxTokens ?? config.maxTokens };
    return Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== undefined));
  }

  /** @param {any} agent */
  #lingers(agent) {
    const scope = this.#scopes.get(agent);
    return scope?.linger && (scope.parent || this.#callers.has(agent)) && this.#bridge.link.wanted;
  }

  /**
   * Until nothing is owed or a message arrives. If Python cannot say, the run fails rather than end early.
   * @param {any} agent
   * @param {AbortSignal} signal
   */
  async #linger(agent, signal) {
    if (!this.#lingers(agent)) return;
    const arrived = new AbortController();
    const undo = this.#bridge.root.on("agent/inbox/inserted", (/** @type {any} */ event) => {
      if (event.agent === agent) arrived.abort();
    });
    const ended = AbortSignal.any([signal, arrived.signal]);
    try {
      await this.#bridge.call("linger", { id: agent.id }, ended);
    } catch (error) {
      if (!ended.aborted && this.#bridge.link.wanted) throw error;
    } finally {
      undo();
    }
  }

  /** @param {any} tool */
  #define({ name, action, description, parameters, output, parallel }) {
    const bridge = this.#bridge;
    // The host renders a copy of the value, synchronously, but passes the same arguments object.
    const answers = new WeakMap();
    const callers = this.#callers;
    return {
      ...{ name, description, parameters },
      isConcurrencySafe: () => parallel,
      output: {
        schema: output,
        render: (/** @type {object} */ args) => [{ type: "text", text: answers.get(args).text }],
        presentationMeta: (/** @type {object} */ args) => answers.get(args).meta,
      },
      async execute(/** @type {any} */ args, /** @type {any} */ { agent, signal }) {
        if (args === null || typeof args !== "object") throw new Error("The arguments must be a JSON object.");
        const key = randomUUID();
        callers.add(agent);
        bridge.logs.noteCall(agent.session, key);
        const caller = bridge.sessions.caller(agent);
        const answer = await bridge.call("tool", { key, action, arguments: args, caller }, signal);
        answers.set(args, answer);
        return answer.value;
      },
    };
  }
}
