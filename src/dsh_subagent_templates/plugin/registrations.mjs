/** Turns a scope into registrations on one agent, changing only what differs from last time. */

/**
 * @typedef {import("./scopes.mjs").Scope} Scope
 * @typedef {import("./protocol.js").ToolDefinition} ToolDefinition
 * @typedef {object} Fitted
 * @property {Map<string, {wanted: string, undo: () => unknown}>} parts
 * @property {(name: string) => boolean} admits
 */

/** Late in the prompt, so that what comes before is cached for all children of a template. */
const BRIEFING_ORDER = 9000;

/**
 * Whether one section, such as that of the preset `minimal`, is all that DSH will put in the system prompt.
 * @param {any} agent
 */
function hasClosedPrompt(agent) {
  const sections = agent.ctx.systemPrompt.layers.merge(agent, (/** @type {any} */ layer) => layer.sections);
  return [...sections.values()].some((section) => section.complete);
}

export class Registrations {
  /** @type {WeakMap<object, Fitted>} */
  #fitted = new WeakMap();
  #evicted = new Set();
  #root;
  #define;
  #warn;

  /**
   * @param {any} root
   * @param {(tool: ToolDefinition) => object} define
   * @param {(problem: unknown) => void} warn
   */
  constructor(root, define, warn) {
    this.#root = root;
    this.#define = define;
    this.#warn = warn;
  }

  /**
   * @param {any} agent
   * @param {string} name
   */
  admits(agent, name) {
    return this.#fitted.get(agent)?.admits(name) ?? true;
  }

  /**
   * @param {any} agent
   * @param {Scope} scope
   * @returns {boolean} Whether anything changed.
   */
  fit(agent, scope) {
    const { tools, systemPrompt } = agent.ctx;
    const parts = this.#fitted.get(agent)?.parts ?? new Map();
    const filter = new RegExp(scope.filter ?? "");
    const ours = new Set(scope.tools.map((tool) => tool.name));
    const admits = (/** @type {string} */ name) => ours.has(name) || filter.test(name);
    this.#fitted.set(agent, { parts, admits });

    let changed = false;
    const stale = new Set(parts.keys());
    /** @type {(key: string, value: any, install: (value: any) => () => unknown) => void} */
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

    const { visible, restrictableNames } = tools.view(agent);
    for (const [name, provider] of Object.entries(scope.evict)) {
      if (this.#evicted.has(provider) && (!visible.has(name) || parts.has(`tool ${name}`))) continue;
      // The standard preset puts this tool in the agent's own layer, where no restriction reaches it.
      this.#evicted.add(provider);
      this.#root.emit("subagent/provider-removed", provider);
      changed = true;
    }
    const names = changed ? tools.view(agent).restrictableNames : restrictableNames;
    const deny = [...names].filter((name) => scope.hide.includes(name) || !filter.test(name));
    want("deny", deny.length && deny, () => tools.restrict({ deny }));
    want("guard", scope.filter, () =>
      tools.guard((/** @type {any} */ { name }) =>
        this.admits(agent, name) ? undefined : `This subagent's template does not allow ${name}.`,
      ),
    );
    // A filter that leaves out run_code would otherwise leave a session with no way to call anything.
    want("direct", !filter.test("run_code"), () => tools.presentAs("native"));
    want("persona", scope.persona, (text) =>
      systemPrompt.section({ name: "deployment:persona-prefix", order: 0, text, interpolate: false }),
    );
    want("context", scope.context, (text) =>
      systemPrompt.context({ name: "subagent-templates", order: 120, text, interpolate: false, required: true }),
    );
    want("briefing", scope.briefing && [scope.briefing, hasClosedPrompt(agent)], ([text, closed]) => {
      const briefing = { name: "subagent-templates:equipment", order: BRIEFING_ORDER, text, interpolate: false };
      return closed ? systemPrompt.context({ ...briefing, required: true }) : systemPrompt.section(briefing);
    });
    want("lent", scope.lent?.length && [scope.lent, scope.servers], ([names, servers]) =>
      tools.guard((/** @type {any} */ call) =>
        names.includes(call.name) && !servers.includes(call.arguments?.server)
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
    for (const name of this.#evicted) {
      const provider = this.#root.get("subagents")?.getProvider(name);
      if (provider) this.#root.emit("subagent/provider-added", provider);
    }
    this.#evicted.clear();
  }

  /**
   * @param {any} tools
   * @param {ToolDefinition} tool
   * @returns {() => unknown}
   */
  #register(tools, tool) {
    try {
      return tools.register(this.#define(tool));
    } catch (error) {
      this.#warn(`${tool.name} cannot be offered (${error}). Run \`dsh-subagents doctor\`.`);
      return () => {};
    }
  }
}
