/**
 * Joins the host to Python. It belongs to the root context, so that a reload of the row neither lifts a
 * child's filter nor ends a call. Every listener here runs for all sessions, and must not fail any but ours.
 */

import { randomUUID } from "node:crypto";
import { ToolRuntime } from "@deepseek-ai/dsh-tools";
import { mount as mountApprovals } from "./approvals.mjs";
import { mount as mountBackends } from "./backends.mjs";
import { Caching } from "./caching.mjs";
import { mount as mountFailover } from "./failover.mjs";
import { mount as mountForeign } from "./foreign.mjs";
import { Gate } from "./gate.mjs";
import { honourLongTimeouts, watchRegistrations } from "./internals.mjs";
import { mount as mountIsolation } from "./isolation.mjs";
import { Link } from "./link.mjs";
import { Logs } from "./logs.mjs";
import { patchMethods } from "./patch.mjs";
import { isEmbedded, startEarly } from "./python.mjs";
import { routeMethods } from "./routes.mjs";
import { Scopes } from "./scopes.mjs";
import { Sessions } from "./sessions.mjs";
import { Windows } from "./windows.mjs";

const PROTOCOL = 3;
const KEY = Symbol.for("dsh-subagent-templates");
const CHILD_PREFIX = "subagent-";
const RELOAD_MS = 250;

// DSH imports all rows before it starts the first. After a reload, both of these have been done.
if (!(KEY in globalThis)) {
  watchRegistrations(ToolRuntime.prototype);
  startEarly();
}

export class Bridge {
  /** @type {"on" | "off" | "failed"} */
  row = "off";
  /** @type {unknown} */
  #config;
  /** @type {unknown} */
  #lastGood;
  #epoch = randomUUID();
  /** Aborted when the row comes back. */
  #leaving = new AbortController();

  /** @param {Dsh.Context} root */
  static of(root) {
    /** @type {WeakMap<object, Bridge>} Global, since a reload may import this module anew. */
    const bridges = (Object(globalThis)[KEY] ??= new WeakMap());
    if (!bridges.has(root)) bridges.set(root, new Bridge(root));
    return /** @type {Bridge} */ (bridges.get(root));
  }

  /** @param {Dsh.Context} root */
  constructor(root) {
    this.root = root;
    this.link = new Link((call) => this.#greet(call), this.warn);
    this.call = this.link.call.bind(this.link);
    this.stream = this.link.stream.bind(this.link);
    this.handle = this.link.handle.bind(this.link);
    this.logs = new Logs(this);
    this.sessions = new Sessions(this);
    this.gate = new Gate(this);
    this.scopes = new Scopes(this);
    this.windows = new Windows(this);
    this.caching = new Caching(this);
    this.link.handleAll({
      ...this.logs.methods(),
      ...this.sessions.methods(),
      ...routeMethods(root),
      ...patchMethods(root, () => this.configure(this.#config)),
    });
    mountApprovals(this);
    mountBackends(this);
    mountIsolation(this);
    mountFailover(this);
    mountForeign(this);
    root.effect(honourLongTimeouts);

    root.on("agent/created", ({ agent, source }) => this.#attach(agent, source === "resume"));
    root.on("agent/disposed", ({ agent }) => this.link.notify("detach", { id: agent.id }));
    root.effect(() => () => this.link.stop("DSH is stopping."));
  }

  /** @param {unknown} problem */
  warn = (problem) => {
    process.stderr.write(`subagent-templates: ${problem instanceof Error ? problem.message : problem}\n`);
  };

  /** @param {Dsh.Agent} agent */
  isChild = (agent) => agent.id.startsWith(CHILD_PREFIX);

  /**
   * A child cannot run without its scope. Nor can any session of a DSH that a program started, whose caps cover all.
   * @param {Dsh.Agent} agent
   */
  needsScope = (agent) => this.isChild(agent) || isEmbedded();

  /** How long a session waits for Python. @param {Dsh.Agent} agent */
  patience = (agent) => ({ patience: this.needsScope(agent) ? 60_000 : 5000 });

  /** @param {unknown} config */
  async activate(config) {
    this.#leaving.abort();
    this.#config = config;
    this.row = "on";
    this.link.start();
    try {
      await this.configure(config);
    } catch (error) {
      this.row = "failed";
      this.deactivate();
      throw error;
    }
  }

  /** @param {unknown} config */
  async configure(config) {
    this.#config = config;
    const { usable, problems } = await this.call("configure", { config, lastGood: this.#lastGood });
    const list = problems.map((problem) => `\n  ${problem}`).join("");
    if (!usable) throw new Error(`the configuration is not valid:${list}`);
    if (list) this.warn(`the edit is not valid, so the last good configuration stays:${list}`);
    else this.#lastGood = config;
  }

  /** The tools go unless this is a reload. Python goes once it has delivered what is owed. */
  deactivate() {
    this.#leaving.abort();
    const { signal } = (this.#leaving = new AbortController());
    const leave = async () => {
      if (signal.aborted) return;
      if (this.row === "on") this.row = "off";
      this.scopes.withdraw();
      await this.call("retire", {}, signal).catch(() => {});
      if (!signal.aborted) this.link.stop(this.link.failure ?? "the subagent-templates row is not active.");
    };
    setTimeout(() => leave().catch(this.warn), RELOAD_MS).unref();
  }

  /** Tells a new Python process all that the last one knew. @param {import("./pipe.js").Ask} call */
  async #greet(call) {
    const home = this.root.get("profileContext").home;
    this.logs.fields = (await call("initialize", { protocol: PROTOCOL, home, epoch: this.#epoch })).fields;
    await call("configure", { config: this.#config, lastGood: this.#lastGood });
    for (const agent of this.root.get("agents").list()) {
      call("attach", { id: agent.id, resumed: true }).catch(() => {});
    }
  }

  /**
   * The host awaits this, and a rejection would abort the session.
   * @param {Dsh.Agent} agent
   * @param {boolean} resumed
   */
  async #attach(agent, resumed) {
    if (!this.link.wanted) return;
    const attached = this.call("attach", { id: agent.id, resumed }, undefined, this.patience(agent))
      .then((scope) => scope && this.scopes.adopt(agent, scope))
      .catch(() => {});
    if (resumed || this.isChild(agent)) await attached;
  }
}
