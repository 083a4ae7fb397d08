/** Turns a scope into registrations on one agent, changing only what differs from last time. */

import { evictNativeTool, hasClosedPrompt, isDshTool, restoreNativeTool, viewOf } from "./internals.mjs";
import { defineTool } from "./tools.mjs";

/**
 * @typedef {import("./scopes.mjs").Scope} Scope
 * @typedef {import("./protocol.js").ToolDefinition} ToolDefinition
 * @typedef {object} Fitted
 * @property {Map<string, {wanted: string, undo: () => unknown}>} parts
 * @property {(name: string) => boolean} admits
 */

/** Late in the prompt, so that what comes before is cached for all children of a template. */
const BRIEFING_ORDER = 9000;

export class Registrations {
  /** @type {WeakMap<object, Fitted>} */
  #fitted = new WeakMap();
  /** @type {Set<string>} */
  #evicted = new Set();
  #bridge;
  #onCall;

  /**
   * @param {import("./bridge.mjs").Bridge} bridge
   * @param {(agent: Dsh.Agent) => unknown} onCall Hears of each call of one of our tools.
   */
  constructor(bridge, onCall) {
    this.#bridge = bridge;
    this.#onCall = onCall;
  }

  /** @type {(agent: Dsh.Agent, tool: string) => boolean} */
  admits(agent, name) {
    return this.#fitted.get(agent)?.admits(name) ?? true;
  }

  /**
   * @param {Dsh.Agent} agent
   * @param {Scope} scope
   * @returns {boolean} Whether anything changed.
   */
  fit(agent, scope) {
    const { tools, systemPrompt } = agent.ctx;
    const parts = this.#fitted.get(agent)?.parts ?? new Map();
    const filter = new RegExp(scope.filter ?? "");
    const ours = new Set(scope.tools.map((tool) => tool.name));
    const passes = (/** @type {string} */ name) =>
      filter.test(name) && (!scope.dshTools || !isDshTool(name) || scope.dshTools.includes(name));
    const admits = (/** @type {string} */ name) => ours.has(name) || passes(name);
    this.#fitted.set(agent, { parts, admits });

    let changed = false;
    const stale = new Set(parts.keys());
    /** @type {<T>(key: string, value: T, install: (value: NonNullable<T>) => Dsh.Undo) => void} */
    const want = (key, value, install) => {
      if (!value) return;
      stale.delete(key);
      const wanted = JSON.stringify(value);
      if (parts.get(key)?.wanted === wanted) return;
      parts.get(key)?.undo();
      parts.delete(key);
      parts.set(key, { wanted, undo: install(value) });
      changed = true;
    };

    const { visible, restrictableNames } = viewOf(tools, agent);
    for (const [name, provider] of Object.entries(scope.evict)) {
      if (this.#evicted.has(provider) && (!visible.has(name) || parts.has(`tool ${name}`))) continue;
      this.#evicted.add(provider);
      evictNativeTool(this.#bridge.root, provider);
      changed = true;
    }
    const names = changed ? viewOf(tools, agent).restrictableNames : restrictableNames;
    const deny = [...names].filter((name) => scope.hide.includes(name) || !passes(name));
    want("deny", deny.length && deny, () => tools.restrict({ deny }));
    want("guard", scope.filter, () =>
      tools.guard(({ name }) =>
        this.admits(agent, name) ? undefined : `This subagent's template does not allow ${name}.`,
      ),
    );
    // A filter that leaves out run_code would otherwise leave a session with no way to call anything.
    want("direct", !filter.test("run_code"), () => tools.presentAs("native"));
    // A fork's system prompt must stay its parent's, so what is its own comes after the history.
    const parents = this.#bridge.caching.parentsTools(agent, scope);
    want("persona", scope.persona ? { text: scope.persona, late: Boolean(parents) } : null, ({ text, late }) => {
      const name = "subagent-templates:persona";
      return late
        ? systemPrompt.context({ name, order: 119, text, interpolate: false, required: true })
        : systemPrompt.section({ name: "deployment:persona-prefix", order: 0, text, interpolate: false });
    });
    const lacks = (/** @type {string} */ name) =>
      !ours.has(name) && (!visible.has(name) || deny.includes(name) || !passes(name) || scope.omit?.includes(name));
    const lacking = parents?.map(({ name }) => name).filter(lacks) ?? [];
    want("lacking", lacking.length ? `${scope.forkNote} ${lacking.join(", ")}.` : null, (text) =>
      systemPrompt.context({ name: "subagent-templates:tools", order: 121, text, interpolate: false, required: true }),
    );
    want("context", scope.context, (text) =>
      systemPrompt.context({ name: "subagent-templates", order: 120, text, interpolate: false, required: true }),
    );
    want(
      "briefing",
      scope.briefing ? { text: scope.briefing, closed: Boolean(parents) || hasClosedPrompt(agent) } : null,
      ({ text, closed }) => {
        const briefing = { name: "subagent-templates:equipment", order: BRIEFING_ORDER, text, interpolate: false };
        return closed ? systemPrompt.context({ ...briefing, required: true }) : systemPrompt.section(briefing);
      },
    );
    want("lent", scope.lent?.length ? [scope.lent, scope.servers ?? []] : null, ([names, servers]) =>
      tools.guard((call) =>
        names.includes(call.name) && !servers.some((server) => server === call.arguments?.server)
          ? `This subagent's template allows ${call.name} only for ${servers.join(", ")}.`
          : undefined,
      ),
    );
    for (const tool of scope.tools) want(`tool ${tool.name}`, tool, () => this.#register(tools, tool));
    for (const key of stale) {
      parts.get(key).undo();
      parts.delete(key);
    }
    return changed || stale.size > 0;
  }

  restoreNative() {
    for (const provider of this.#evicted) restoreNativeTool(this.#bridge.root, provider);
    this.#evicted.clear();
  }

  /** @type {(tools: Dsh.Tools, tool: ToolDefinition) => Dsh.Undo} */
  #register(tools, tool) {
    try {
      return tools.register(defineTool(this.#bridge, tool, this.#onCall));
    } catch (error) {
      this.#bridge.warn(`${tool.name} cannot be offered (${error}). Run \`dsh-subagents doctor\`.`);
      return () => {};
    }
  }
}
