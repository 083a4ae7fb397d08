/** Creates, resumes, stops, unloads and closes sessions for Python. */

import { setTimeout as sleep } from "node:timers/promises";
import { archivedIds, runningJobs, select } from "./logs.mjs";
import { routeOf } from "./routes.mjs";

/** @import { BridgeMethods, Caller, Fork, NewSession, Outlook, PeekLog, Route, StopSession } from "./protocol.js" */
/** @typedef {BridgeMethods["session.open"]["result"]} Opened */

const STOP_WAIT_MS = 5000;
const NO_SESSION = "subagent-none";

/** @type {Record<string, "missing" | "elsewhere">} */
const REFUSALS = {
  "session/not-found": "missing",
  SESSION_QUERY_SESSION_NOT_FOUND: "missing",
  SessionPersistenceNotFoundError: "missing",
  "session/writer-held": "elsewhere",
  SessionAlreadyOwnedError: "elsewhere",
};

export class Sessions {
  /** @type {WeakMap<object, {dispose(): Promise<void>}>} */
  #handles = new WeakMap();
  /** Agents that a page has shown. Disposing of one would close the person's terminals and drop their uploads. */
  #shown = new WeakSet();
  /** @type {Map<string, Promise<unknown>>} */
  #busy = new Map();
  #root;
  #warn;
  #halt;

  /**
   * @param {any} root
   * @param {(problem: unknown) => void} warn
   * @param {(agent: any, reason: string | null) => void} halt
   */
  constructor(root, warn, halt) {
    this.#halt = halt;
    this.#root = root;
    this.#warn = warn;
  }

  /** @returns {Partial<import("./pipe.js").Handlers>} */
  methods() {
    return {
      "session.create": (params) => this.#inOrder(params.id, () => this.#create(params)),
      "session.open": ({ id, route }) => this.#inOrder(id, () => this.#open(id, route)),
      "session.close": ({ id }) => this.#inOrder(id, () => this.#close(id)),
      "session.unload": ({ id, after }) => this.#inOrder(id, () => this.#unload(id, after)),
      "session.stop": (params) => this.#stop(params),
      "session.peek": (params) => this.#peek(params),
      "session.ended": async ({ ids }) =>
        Object.fromEntries(await Promise.all(ids.map(async (id) => [id, await this.#ended(id)]))),
      "session.caller": async ({ id }) => {
        const opened = this.#agent(id) ? "open" : await this.#inOrder(id, () => this.#open(id));
        if (opened === "open") return this.caller(this.#agent(id));
        throw new Error(`That session is ${opened === "elsewhere" ? "open in another DSH process" : opened}.`);
      },
    };
  }

  /**
   * The route of the next request, and whether a person can answer this session.
   * @param {any} agent
   * @returns {Outlook & {root: string}}
   */
  outlook({ session, options }) {
    const picked = this.#root.get("sessionProjections").stateOf(session, "modelSelection")?.pending;
    return {
      id: session.id,
      root: session.header.cwd ?? process.cwd(),
      route: routeOf(picked ?? session.requestHeader()?.config ?? options),
      picked: Boolean(picked),
      attended: Boolean(this.#root.get("sessionController")),
      native: session.header.origin === "subagent",
      owner: this.#ownerOf(session),
    };
  }

  /**
   * For one of DSH's own subagents, the nearest session above it that is not one.
   * @param {any} session
   * @returns {string | undefined}
   */
  #ownerOf({ header }) {
    if (header.origin !== "subagent") return undefined;
    const parent = this.#agent(header.parentSession);
    return (parent && this.#ownerOf(parent.session)) ?? header.parentSession;
  }

  /**
   * @param {any} agent
   * @returns {Caller}
   */
  caller(agent) {
    const { session } = agent;
    const get = (/** @type {string} */ name) => this.#root.get(name);
    const { id, root, route, attended } = this.outlook(agent);
    const plan = get("sessionProjections").stateOf(session, "plan");
    return {
      id,
      root,
      route,
      attended,
      cwd: get("workingDirectory").get(session),
      preset: get("agentPresets")?.composedPreset(agent.ctx),
      seq: session.seq,
      planning: Boolean(plan?.active || plan?.wanted),
      rights: {
        sandbox: get("sandboxPolicy").resolve({ session }).mode,
        approval: get("approval").effectivePolicy(session),
        reviewed: get("permissionPresets")?.current(session) === "auto",
      },
    };
  }

  /** @param {string} id */
  noteShown(id) {
    const agent = this.#agent(id);
    if (agent) this.#shown.add(agent);
  }

  /** @param {string} id */
  #agent(id) {
    return this.#root.get("agents").get(id);
  }

  /**
   * A restarted Python may ask again while the first request is still running.
   * @template T
   * @param {string} id
   * @param {() => Promise<T>} operation
   */
  #inOrder(id, operation) {
    const result = (this.#busy.get(id) ?? Promise.resolve()).then(operation);
    /** @type {Promise<unknown>} */
    const settled = result.catch(() => {}).then(() => this.#busy.get(id) === settled && this.#busy.delete(id));
    this.#busy.set(id, settled);
    return result;
  }

  /**
   * @param {NewSession} wanted
   * @returns {Promise<Opened>}
   */
  async #create(wanted) {
    const { id, root, route } = wanted;
    if (!this.#agent(id)) {
      const presets = this.#root.get("agentPresets");
      const preset = presets && (wanted.preset ?? (await presets.resolve()).id);
      const seed = wanted.fork ? await this.#history(wanted.fork) : [];
      try {
        const handle = await this.#root.agents.create({
          sessionId: id,
          meta: {
            cwd: root,
            ...(preset && { agentPreset: preset }),
            ...(seed.length && { isSeeded: true }),
            // DSH's web app sums up the changes of each turn only at depth 0.
            ...(!wanted.summarised && { delegationDepth: 1 }),
          },
          ...(seed.length && { seed, inheritedEventCount: seed.length }),
          agentOptions: route,
          setup: async (/** @type {any} */ ctx, /** @type {any} */ agent) => {
            await presets?.mount(ctx, preset);
            await this.#furnish(agent, wanted);
          },
        });
        this.#handles.set(handle.agent, handle);
      } catch (/** @type {any} */ error) {
        if (error?.name !== "SessionAlreadyExistsError") throw error;
        const opened = await this.#open(id, route);
        if (opened !== "open") return opened;
      }
    }
    const agent = this.#agent(id);
    try {
      await this.#introduce(agent.session, wanted);
    } catch (error) {
      await this.#handles.get(agent)?.dispose(); // so that another try starts here again
      throw error;
    }
    return "open";
  }

  /**
   * @param {any} session
   * @param {NewSession} wanted
   */
  async #introduce(session, { id, root, title, foreignPool, inCheckout }) {
    const titles = this.#root.get("sessionTitle");
    try {
      titles.rename(session, title);
    } catch {
      titles.rename(session, JSON.stringify(title)); // nothing is left of a title that is all escape codes
    }
    if (foreignPool) await this.#root.get("llmQuotaRetry")?.setPool(session, foreignPool);
    if (inCheckout) return; // a workspace would outlive the folder
    const workspaces = this.#root.get("workspaceRegistry");
    if (!workspaces) return;
    // This goes on while the child prepares its first request, which waits for a flush, as does a read by Python.
    const listed = workspaces.create(root).then((/** @type {any} */ workspace) => workspace.attachSession(id));
    const undo = this.#root.on("session/flush", (/** @type {unknown} */ flushed) => flushed === session && done);
    const done = listed.catch(this.#warn).finally(undo);
  }

  /**
   * These events reach the disk in the session's first write, so it never exists with the default rights.
   * @param {any} agent
   * @param {NewSession} wanted
   */
  async #furnish(agent, { route, rights, root, cwd, fork }) {
    const { session } = agent;
    if (fork) agent.inbox.clear(); // it inherits its parent's
    session.append("model/selection", route);
    session.append("sandbox/mode", { mode: rights.sandbox, source: "delegation" });
    session.append("approval/policy", { policy: rights.approval, source: "delegation" });
    if (rights.reviewed) session.append("permission/preset", { preset: "auto" });
    if (cwd !== root || fork) await this.#root.get("workingDirectory").set(agent, cwd);
  }

  /**
   * @param {string} id
   * @returns {Promise<{events: any[], inherited: number}>}
   */
  async #log(id) {
    const session = this.#agent(id)?.session;
    if (session) return { events: session.snapshotEvents(), inherited: session.inheritedEventCount ?? 0 };
    const observed = await this.#root.get("sessionQuery").observeSession(id);
    try {
      return { events: [...observed.events], inherited: observed.inheritedEventCount ?? 0 };
    } finally {
      observed[Symbol.dispose]();
    }
  }

  /** @param {PeekLog} params */
  async #peek({ id, fields, before }) {
    const { events, inherited } = await this.#log(id);
    return select(before === null ? events.slice(inherited) : events.slice(0, before), fields);
  }

  /** @param {Fork} fork */
  async #history({ of, before }) {
    const events = (await this.#log(of)).events.slice(0, before);
    const ended = events.slice(0, events.findLastIndex(({ type }) => type === "turn/end") + 1);
    // DSH will not reload a root session that has another's upload marker, unless that is of an older format.
    return ended.map((event) =>
      event.type === "session-log-deepseek/delivery-accepted"
        ? { ...event, data: { ...event.data, sessionFormatVersion: 0 } }
        : event,
    );
  }

  /**
   * @param {string} id
   * @param {Route | null} [route]
   * @returns {Promise<Opened>}
   */
  async #open(id, route) {
    if (archivedIds(this.#root)?.includes(id)) return "archived";
    if (this.#agent(id)) return "open";
    try {
      const controller = this.#root.get("sessionController");
      if (controller) {
        const { error } = await controller.resolveAgent(id);
        if (error) throw error;
      } else {
        route ??= routeOf(
          (await this.#log(id)).events.findLast(({ type }) => type === "request/header")?.data.header.config,
        );
        const handle = await this.#root.agents.resume({ resumeSessionId: id, agentOptions: route });
        this.#handles.set(handle.agent, handle);
      }
      return "open";
    } catch (/** @type {any} */ error) {
      const refusal = REFUSALS[error?.code] ?? REFUSALS[error?.name];
      if (!refusal) throw error;
      return refusal;
    }
  }

  /** @param {string} id */
  async #exists(id) {
    return Boolean(
      this.#agent(id) ??
      (await this.#root
        .get("sessionPersistence")
        .stat(id)
        .catch(() => true)),
    );
  }

  /** @param {string} id */
  async #ended(id) {
    const archived = archivedIds(this.#root)?.includes(id) ?? null;
    return archived || !(await this.#exists(id)) || archived;
  }

  /** @param {StopSession} params */
  async #stop({ id, reason, turn }) {
    const agent = this.#agent(id);
    if (!agent) return [];
    if (turn) this.#halt(agent, reason);
    const killed = this.#killJobs(id);
    if (turn) await Promise.race([agent.whenIdle(), sleep(STOP_WAIT_MS, null, { ref: false })]);
    // A tool call that was cut short may have turned its command into a job.
    const labels = await Promise.all([...killed, ...(turn ? this.#killJobs(id) : [])]);
    return [...new Set(labels)];
  }

  /**
   * DSH wakes nobody for the end of a job that somebody waits for.
   * @param {string} id
   */
  #killJobs(id) {
    const jobs = this.#root.get("jobs");
    return runningJobs(this.#root, id).map(async (job) => {
      const ended = jobs.wait(job.id, STOP_WAIT_MS, id).catch(() => {});
      try {
        jobs.kill(job.id, id, "its subagent was stopped");
      } catch (error) {
        this.#warn(error);
      }
      await ended;
      return String(job.label);
    });
  }

  /**
   * Disposing ends the turn and the jobs and empties the inbox, so all that is looked at in the same tick.
   * @param {string} id
   * @param {number} after
   */
  async #unload(id, after) {
    const agent = this.#agent(id);
    const handle = agent && this.#handles.get(agent);
    if (!handle || agent.status !== "idle" || this.#shown.has(agent)) return false;
    if (select(agent.session.snapshotEvents(after), { "turn/end": [] }).length) return false; // Python has yet to read it
    const agents = /** @type {any[]} */ (this.#root.get("agents").list());
    const below = agents.filter(({ session }) => session.header.parentSession === id);
    if ([agent.inbox.nextStep, agent.inbox.nextTurn, runningJobs(this.#root, id), below].some(({ length }) => length))
      return false;
    // DSH would tell every page that the session is gone. It is only on disk, as all are after a restart.
    /** @type {(mode: string, event: string, args: unknown[]) => void} */
    const keepListed = (_, event, args) => {
      if (event === "api-session/removed" && args[0] === id) args[0] = NO_SESSION;
    };
    const undo = this.#root.on("internal/dispatch", keepListed);
    await handle.dispose().finally(undo);
    return true;
  }

  /** @param {string} id */
  async #close(id) {
    const agent = this.#agent(id);
    agent?.cancel({ kind: "parent" });
    const workspaces = this.#root.get("workspaceRegistry");
    if (workspaces && (await this.#exists(id))) await workspaces.archiveSession(id, { stopActivity: true });
    if (agent) await this.#handles.get(agent)?.dispose();
  }
}
