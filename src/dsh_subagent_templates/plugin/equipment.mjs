/** Keeps a child's MCP servers running while it works, and keeps it from working without its equipment. */

import { viewOf } from "./internals.mjs";
import { archivedIds } from "./logs.mjs";
import { connect, milliseconds } from "./server.mjs";
import { readSkills } from "./skills.mjs";

/**
 * @typedef {object} Running
 * @property {() => Promise<void>} dispose
 * @property {string} sandbox The session's sandbox when the server started.
 * @property {boolean} hadTools
 * @property {number} idleSeconds
 * @property {NodeJS.Timeout} [timer]
 *
 * @typedef {object} Kit
 * @property {Map<string, Running>} servers
 * @property {Promise<unknown>} last Starts and ends run one after another.
 */

export class Equipment {
  /** @type {Map<Dsh.Agent, Kit>} */
  #kits = new Map();
  /** @type {WeakMap<object, string>} */
  #failures = new WeakMap();
  #bridge;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor(bridge) {
    const { root } = (this.#bridge = bridge);
    bridge.link.handleAll({
      "skills.read": (query) => readSkills(root, query),
      "servers.end": ({ id }) => this.#end(root.get("agents").get(id)),
    });
    // This listener runs inside the gate's, so a person's message has already lifted a stop.
    root.on("agent/pre-step", (event, next) => {
      const cause = bridge.scopes.of(event.agent)?.lack ?? this.#failures.get(event.agent);
      return cause ? this.#refuse(event, cause) : next();
    });
    root.on("agent/status", ({ agent, status }) => this.#timeIdleness(agent, status === "idle"));
    root.on("agent/disposed", ({ agent }) => {
      this.#timeIdleness(agent, false);
      this.#kits.delete(agent); // DSH ends the servers with their agent
    });
    root.on("session/event", (session, { type, data }) => {
      // A server may still be doing what the stopped turn asked of it.
      if (type === "turn/end" && data.reason?.kind === "aborted") void this.#end(root.get("agents").get(session.id));
    });
    root.on("domain/changed", () => {
      if (this.#kits.size) setImmediate(() => this.#endArchived());
    });
  }

  /**
   * Starts the servers before a request. A failure is kept for the step, which can end the turn and lose no message.
   * @param {Dsh.Agent} agent
   * @param {string[] | null | undefined} names
   * @param {AbortSignal | undefined} signal
   * @returns {Promise<boolean>} Whether anything changed.
   */
  async fit(agent, names, signal) {
    this.#failures.delete(agent);
    if (!names?.length || agent.status !== "running") return false;
    /** @type {Kit} */
    const kit = this.#kits.get(agent) ?? { servers: new Map(), last: Promise.resolve() };
    this.#kits.set(agent, kit);
    const failed = new AbortController();
    const ended = AbortSignal.any([failed.signal, ...(signal ? [signal] : [])]);
    const start = (/** @type {string} */ name) =>
      this.#start(agent, kit, name, ended).catch((error) => {
        if (!ended.aborted) this.#failures.set(agent, `its MCP server \`${name}\` did not start: ${error.message}`);
        failed.abort();
        return true;
      });
    const started = kit.last.then(() => Promise.all(names.map(start)));
    kit.last = started;
    return (await started).includes(true);
  }

  /**
   * @param {Dsh.Agent} agent
   * @param {Kit} kit
   * @param {string} name
   * @param {AbortSignal} signal
   */
  async #start(agent, kit, name, signal) {
    const { root } = this.#bridge;
    const sandbox = root.get("sandboxPolicy").resolve({ session: agent.session }).mode;
    const hasTools = () =>
      [...viewOf(agent.ctx.tools, agent).visible.keys()].some((it) => it.startsWith(`mcp__${name}__`));
    const running = kit.servers.get(name);
    // A person may change the sandbox. And DSH takes the tools away once it gives up restarting a server.
    if (running?.sandbox === sandbox && (!running?.hadTools || hasTools())) return false;
    await this.#stop(kit, name);
    const launch = await this.#bridge.call(
      "server.launch",
      { id: agent.id, name },
      signal,
      this.#bridge.patience(agent),
    );
    const { dispose } = await connect(root, agent, name, launch, signal);
    kit.servers.set(name, { dispose, sandbox, hadTools: hasTools(), idleSeconds: launch.idleSeconds });
    return true;
  }

  /**
   * @param {Kit} kit
   * @param {string} name
   */
  async #stop(kit, name) {
    const running = kit.servers.get(name);
    kit.servers.delete(name);
    clearTimeout(running?.timer);
    try {
      await running?.dispose();
    } catch (error) {
      this.#bridge.warn(error);
    }
  }

  /**
   * @param {Dsh.Agent | undefined} agent
   * @param {string} [only]
   */
  async #end(agent, only) {
    const kit = agent && this.#kits.get(agent);
    if (!kit) return;
    const stop = () => Promise.all((only ? [only] : [...kit.servers.keys()]).map((name) => this.#stop(kit, name)));
    await (kit.last = kit.last.then(stop));
  }

  #endArchived() {
    const archived = archivedIds(this.#bridge.root);
    for (const agent of this.#kits.keys()) if (archived?.includes(agent.id)) void this.#end(agent);
  }

  /**
   * @param {Dsh.Agent} agent
   * @param {boolean} idle
   */
  #timeIdleness(agent, idle) {
    for (const [name, running] of this.#kits.get(agent)?.servers ?? []) {
      clearTimeout(running.timer);
      if (idle)
        running.timer = setTimeout(() => void this.#end(agent, name), milliseconds(running.idleSeconds)).unref();
    }
  }

  /** @type {(step: Dsh.Step, cause: string) => Promise<{kind: "reject"}>} */
  async #refuse({ agent, signal }, cause) {
    const reason = await this.#bridge.call("unequipped", { id: agent.id, cause }, signal).catch(() => cause);
    if (!signal.aborted) this.#bridge.gate.halt(agent, reason);
    return { kind: "reject" };
  }
}
