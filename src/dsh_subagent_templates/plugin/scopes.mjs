/** Before each request, asks Python what the session should have, and makes it so. */

import { Equipment } from "./equipment.mjs";
import { assembleAgain, noteLaunchers, routeRequests } from "./internals.mjs";
import { Registrations } from "./registrations.mjs";

/** @typedef {import("./protocol.js").Scope} Scope */

/** @typedef {{askedAt: number, answer: Promise<Scope>, cancel: AbortController}} Question */

/** @type {Scope} */
const NOTHING = { tools: [], hide: [], evict: {} };
const FIRST = { prepend: true };
/** Events between a message and the request that it causes, which change nothing that a scope depends on. */
const WAKING = new Set(["agent/inbox/spliced", "turn/start"]);
/** A message that woke nobody must not leave an old answer for a later turn. */
const EARLY_MS = 1000;

export class Scopes {
  /** @type {WeakMap<object, Scope>} */
  #scopes = new WeakMap();
  /** Sessions that have called a tool of ours, in case the scope that would follow never arrives. */
  #callers = new WeakSet();
  #registrations;
  #equipment;
  #settled = new WeakSet();
  /** Sessions for which Python did not answer the last question for a scope. */
  #stale = new WeakSet();
  /** Sessions whose turn is open only to wait for children. */
  #lingering = new WeakSet();
  /**
   * For a session that a person or one of our messages wakes, the question that was put while the host began the turn.
   * @type {WeakMap<object, Question>}
   */
  #early = new WeakMap();
  #bridge;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor(bridge) {
    const { root } = (this.#bridge = bridge);
    this.#registrations = new Registrations(bridge, (agent) => this.#callers.add(agent));
    this.#equipment = new Equipment(bridge);
    root.on("system-prompt/assemble", this.#assemble.bind(this), FIRST);
    routeRequests(root, (agent) => this.#scopes.get(agent));
    root.on("agent/turn-stopping", ({ agent, signal }) =>
      this.#lingers(agent) && !agent.inbox.hasPending ? this.#linger(agent, signal) : undefined,
    );
    root.on("agent/inbox/inserted", ({ agent, message }) => {
      const atRest = agent.status === "idle" || this.#lingering.has(agent);
      const wakes = message?.source?.senderSessionId || message?.source?.kind === "user";
      if (!atRest || !wakes || this.#early.has(agent.session)) return;
      this.#early.set(agent.session, this.#ask(agent));
      bridge.link.hurry();
    });
    root.on("session/event", (session, { type }) => {
      if (!WAKING.has(type)) this.#early.delete(session);
    });
    // A turn that fails skips `agent/turn-stopping`, so it lingers as maintenance, which a wait for idleness includes.
    const failed = new WeakSet();
    root.on("agent/error", ({ agent }) => void failed.add(agent));
    root.on("agent/status", ({ agent, status }) => {
      if (status !== "idle" || !failed.delete(agent) || !this.#lingers(agent)) return;
      agent.runMaintenance((signal) => this.#linger(agent, signal)).catch(bridge.warn);
    });
  }

  /**
   * @param {Dsh.Agent} agent
   * @param {Scope} scope
   * @returns {boolean} Whether anything changed.
   */
  adopt(agent, scope) {
    this.#scopes.set(agent, scope);
    // With the row off, a child keeps its persona and filter.
    return this.#registrations.fit(agent, this.#bridge.row === "on" ? scope : { ...scope, ...NOTHING });
  }

  /** @param {Dsh.Agent} agent */
  of(agent) {
    return this.#scopes.get(agent);
  }

  /** @param {Dsh.Agent} agent */
  isStale(agent) {
    return this.#stale.has(agent);
  }

  /**
   * Moves the session to another route for the rest of this step.
   * @param {Dsh.Agent} agent
   * @param {import("./protocol.js").Route} route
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

  /** @type {Dsh.Events["system-prompt/assemble"]} */
  async #assemble(collected, context, next) {
    const { agent } = context;
    if (!agent) return next();
    const changed = !this.#settled.has(context) && this.#refresh(agent, context.signal);
    // A scope rarely changes, so the host goes on meanwhile. Not for a child, whose folder Python may have to restore.
    const goesOn = this.#scopes.has(agent) && !this.#bridge.isChild(agent);
    if (goesOn) this.#bridge.link.hurry();
    const meanwhile = goesOn ? next() : undefined;
    await Promise.allSettled([changed, meanwhile]);
    if ((await changed) || (!this.#settled.has(context) && this.#describesEvicted(agent, collected))) {
      const again = { ...context };
      this.#settled.add(again);
      return assembleAgain(this.#bridge.root, again);
    }
    const assembly = await (meanwhile ?? next());
    return this.#trim(agent, assembly);
  }

  /**
   * Evicting a native tool takes it from all sessions, so a sibling may have done that since DSH collected this prompt.
   * @type {(agent: Dsh.Agent, assembly: Dsh.Assembly) => boolean}
   */
  #describesEvicted(agent, { sections }) {
    const evicted = this.#bridge.row === "on" ? Object.keys(this.#scopes.get(agent)?.evict ?? {}) : [];
    return sections.some(({ name, text }) => text && evicted.some((tool) => name === `tool:${tool}`));
  }

  /** @type {(agent: Dsh.Agent, assembly: Dsh.Assembly) => Promise<Dsh.Assembly>} */
  async #trim(agent, assembly) {
    const { caching, windows } = this.#bridge;
    const scope = this.#scopes.get(agent);
    const parents = caching.parentsTools(agent, scope);
    const model = await this.#model(agent, scope);
    const forForks = model?.toolUpdate ? (scope?.tools.filter((it) => it.forForks) ?? []) : [];
    const luxuries = parents || !this.#bridge.isChild(agent) ? windows.omitted(model) : [];
    const omit = [...(scope?.omit ?? []), ...luxuries, ...forForks.map(({ name }) => name)];
    const tools = assembly.tools.filter(({ name }) => !omit.includes(name) && this.#registrations.admits(agent, name));
    const sections = assembly.sections.filter(({ name }) => !(parents ? luxuries : omit).includes(name));
    // To list a tool is not to have it: a call is still held to the fork's own filter.
    const listed = new Map([...(parents ?? []), ...tools].map((tool) => [tool.name, tool]));
    return { ...assembly, sections, tools: [...listed.values()] };
  }

  /** @type {(agent: Dsh.Agent, scope?: Scope) => Promise<Dsh.ModelInfo | undefined>} */
  async #model(agent, scope) {
    const bridge = this.#bridge;
    if (bridge.row !== "on" || (bridge.isChild(agent) && !scope?.forkNote)) return undefined;
    try {
      const route = scope?.route ?? bridge.sessions.nextRequest(agent).route;
      return route ? await bridge.root.get("llm").resolveModelInfo(route.provider, route.model) : undefined;
    } catch {
      return undefined; // the request itself will say what is wrong with the route
    }
  }

  /** @type {(agent: Dsh.Agent, turn?: AbortSignal) => Promise<boolean>} Says whether anything changed. */
  async #refresh(agent, turn) {
    const bridge = this.#bridge;
    const known = this.#scopes.get(agent);
    try {
      this.#stale.delete(agent);
      const scope = await this.#answer(agent, turn).catch((error) => {
        this.#stale.add(agent);
        if (!known) throw error;
        return { ...known, route: undefined };
      });
      const started = await this.#equipment.fit(agent, scope.servers, turn);
      return this.adopt(agent, scope) || started;
    } catch (error) {
      // The one rule that cannot live in Python: a child does not run without its limits.
      if (bridge.needsScope(agent) && bridge.row !== "off") throw error;
      return false;
    }
  }

  /** @type {(agent: Dsh.Agent, turn?: AbortSignal) => Promise<Scope>} Uses an early question if it is fresh. */
  #answer(agent, turn) {
    const early = this.#early.get(agent.session);
    this.#early.delete(agent.session);
    const { answer, cancel } = early && performance.now() - early.askedAt < EARLY_MS ? early : this.#ask(agent);
    const giveUp = () => cancel.abort();
    if (turn?.aborted) giveUp();
    turn?.addEventListener("abort", giveUp);
    return answer.finally(() => turn?.removeEventListener("abort", giveUp));
  }

  /** @type {(agent: Dsh.Agent) => Question} */
  #ask(agent) {
    const cancel = new AbortController();
    const answer = this.#bridge.call("scope", this.#nextRequest(agent), cancel.signal, this.#bridge.patience(agent));
    answer.catch(() => {}); // an early one may never be awaited
    return { askedAt: performance.now(), answer, cancel };
  }

  /** @param {Dsh.Agent} agent */
  #nextRequest(agent) {
    const bridge = this.#bridge;
    const request = bridge.sessions.nextRequest(agent);
    if (!bridge.isChild(agent)) return request;
    const sandbox = bridge.root.get("sandboxPolicy").resolve({ session: agent.session }).mode;
    noteLaunchers(agent);
    return { ...request, sandbox };
  }

  /** @param {Dsh.Agent} agent */
  #lingers(agent) {
    const scope = this.#scopes.get(agent);
    return scope?.linger && (scope.gate !== "none" || this.#callers.has(agent)) && this.#bridge.link.wanted;
  }

  /**
   * Waits until no result is owed or a message arrives. If Python cannot say, the run fails rather than end early.
   * @param {Dsh.Agent} agent
   * @param {AbortSignal} signal
   */
  async #linger(agent, signal) {
    const arrived = new AbortController();
    const undo = this.#bridge.root.on("agent/inbox/inserted", (event) => {
      if (event.agent === agent) arrived.abort();
    });
    const ended = AbortSignal.any([signal, arrived.signal]);
    try {
      this.#lingering.add(agent);
      await this.#bridge.call("linger", { id: agent.id }, ended);
    } catch (error) {
      if (!ended.aborted && this.#bridge.link.wanted) throw error;
    } finally {
      this.#lingering.delete(agent);
      undo();
    }
  }
}
