/** Creates, resumes, stops, unloads and closes sessions for Python. */

import { setTimeout as sleep } from "node:timers/promises";
import * as dsh from "./internals.mjs";
import { archivedIds, runningJobs, select } from "./logs.mjs";
import { routeOf } from "./routes.mjs";

/** @import { BridgeMethods, Caller, Fork, NewSession, NextRequest, PeekLog, Route, StopSession } from "./protocol.js" */
/** @typedef {BridgeMethods["session.open"]["result"]} Opened */

const STOP_WAIT_MS = 5000;

export class Sessions {
  /** @type {WeakMap<object, Dsh.AgentHandle>} */
  #handles = new WeakMap();
  /** Agents that a page has shown. Disposing of one would close the person's terminals and drop their uploads. */
  #shown = new WeakSet();
  /** @type {Map<string, Promise<unknown>>} */
  #busy = new Map();
  #root;
  #bridge;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor(bridge) {
    this.#root = (this.#bridge = bridge).root;
  }

  /** @returns {Partial<import("./pipe.js").Handlers>} */
  methods() {
    return {
      "session.create": (params) => this.#inOrder(params.id, () => this.#create(params)),
      "session.open": ({ id, route }) => this.#inOrder(id, () => this.#open(id, route)),
      "session.close": ({ id }) => this.#inOrder(id, () => this.#close(id)),
      "session.unload": ({ id, after }) => this.#inOrder(id, () => this.#unload(id, after)),
      "session.title": async ({ id, title }) => {
        const { session } = this.#loaded(id);
        this.#setTitle(session, title);
        // The web app lists sessions from this cache, which DSH is only sure to write at the end of a turn.
        await this.#root.get("sessionProjectionCache")?.write(session).catch(this.#bridge.warn);
      },
      "session.stop": (params) => this.#stop(params),
      "session.peek": (params) => this.#peek(params),
      "session.ended": async ({ ids }) =>
        Object.fromEntries(await Promise.all(ids.map(async (id) => [id, await this.#ended(id)]))),
      "session.caller": async ({ id }) => {
        const opened = this.#agent(id) ? "open" : await this.#inOrder(id, () => this.#open(id));
        if (opened === "open") return this.caller(this.#loaded(id));
        throw new Error(`That session is ${opened === "elsewhere" ? "open in another DSH process" : opened}.`);
      },
    };
  }

  /**
   * The route of the next request, and whether a person can answer this session.
   * @param {Dsh.Agent} agent
   * @returns {NextRequest & {root: string}}
   */
  nextRequest({ session, options }) {
    const picked = dsh.stateOf(this.#root, session, "modelSelection")?.pending;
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
   * The nearest ordinary session above one of DSH's own subagents.
   * @param {Dsh.Session} session
   * @returns {string | undefined}
   */
  #ownerOf({ header }) {
    if (header.origin !== "subagent") return undefined;
    const parent = this.#agent(header.parentSession);
    return (parent && this.#ownerOf(parent.session)) ?? header.parentSession;
  }

  /** @type {(agent: Dsh.Agent) => Caller} */
  caller(agent) {
    const { session } = agent;
    const ctx = this.#root;
    const { id, root, route, attended } = this.nextRequest(agent);
    const plan = dsh.stateOf(ctx, session, "plan");
    return {
      id,
      root,
      route,
      attended,
      cwd: ctx.get("workingDirectory").get(session),
      preset: ctx.get("agentPresets")?.composedPreset(agent.ctx),
      seq: session.seq,
      planning: Boolean(plan?.active || plan?.wanted),
      rights: {
        sandbox: ctx.get("sandboxPolicy").resolve({ session }).mode,
        approval: ctx.get("approval").effectivePolicy(session),
        reviewed: ctx.get("permissionPresets")?.current(session) === "auto",
      },
    };
  }

  /** @param {string} id */
  noteShown(id) {
    const agent = this.#agent(id);
    if (agent) this.#shown.add(agent);
  }

  /** @param {string | undefined} id */
  #agent = (id) => this.#root.get("agents").get(id);

  /** @param {string} id Of a session that has just been opened. */
  #loaded = (id) => /** @type {Dsh.Agent} */ (this.#agent(id));

  /**
   * Runs a session's operations in turn, since a restarted Python may ask again while its first request still runs.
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

  /** @type {(wanted: NewSession) => Promise<Opened>} */
  async #create(wanted) {
    const { id, root, route } = wanted;
    if (!this.#agent(id)) {
      const presets = this.#root.get("agentPresets");
      const preset = presets && (wanted.preset ?? (await presets.resolve()).id);
      const seed = wanted.fork ? await this.#history(wanted.fork) : [];
      try {
        const create = () =>
          this.#root.get("agents").create({
            sessionId: id,
            meta: {
              cwd: root,
              ...(preset && { agentPreset: preset }),
              ...(seed.length && { isSeeded: true }),
              ...(!wanted.summarised && dsh.NO_TURN_SUMMARIES),
            },
            ...(seed.length && { seed, inheritedEventCount: seed.length }),
            agentOptions: route,
            setup: async (ctx, agent) => {
              await presets?.mount(ctx, preset);
              await this.#furnish(agent, wanted);
            },
          });
        const handle = await dsh.withoutSearchingAllLogs(this.#root, { id, cwd: root }, create);
        this.#handles.set(handle.agent, handle);
      } catch (error) {
        if (dsh.refusalOf(error) !== "exists") throw error;
        const opened = await this.#open(id, route);
        if (opened !== "open") return opened;
      }
    }
    const agent = this.#loaded(id);
    try {
      await this.#introduce(agent.session, wanted);
    } catch (error) {
      await this.#handles.get(agent)?.dispose(); // so that another try starts here again
      throw error;
    }
    return "open";
  }

  /** @type {(session: Dsh.Session, title: string) => void} */
  #setTitle(session, title) {
    const titles = this.#root.get("sessionTitle");
    try {
      titles.rename(session, title);
    } catch {
      titles.rename(session, JSON.stringify(title)); // nothing is left of a title that is all escape codes
    }
  }

  /** @type {(session: Dsh.Session, wanted: NewSession) => Promise<void>} Gives it its title, pool and workspace. */
  async #introduce(session, { id, root, title, foreignPool, inCheckout }) {
    this.#setTitle(session, title);
    if (foreignPool) await this.#root.get("llmQuotaRetry")?.setPool(session, foreignPool);
    if (inCheckout) return; // a workspace would outlive the folder
    const workspaces = this.#root.get("workspaceRegistry");
    if (!workspaces) return;
    // The child prepares its first request meanwhile. That request and Python's reads wait for this at their flush.
    const listed = workspaces.create(root).then((workspace) => workspace.attachSession(id));
    const undo = this.#root.on("session/flush", (flushed) => flushed === session && done);
    const done = listed.catch(this.#bridge.warn).finally(undo);
  }

  /**
   * Sets route, rights and folder. They reach the disk in the first write, so the session never has the default rights.
   * @param {Dsh.Agent} agent
   * @param {NewSession} wanted
   */
  async #furnish(agent, { route, rights, root, cwd, fork }) {
    const { session } = agent;
    if (fork) agent.inbox.clear(); // a fork inherits its parent's inbox
    session.append("model/selection", route);
    dsh.setRights(session, rights);
    if (cwd !== root || fork) await this.#root.get("workingDirectory").set(agent, cwd);
  }

  /** @param {string} id */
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
    return events.slice(0, events.findLastIndex(({ type }) => type === "turn/end") + 1).map(dsh.asSeed);
  }

  /** @type {(id: string, route?: Route | null) => Promise<Opened>} */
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
          (await this.#log(id)).events.findLast((it) => it.type === "request/header")?.data.header.config,
        );
        const handle = await this.#root.get("agents").resume({ resumeSessionId: id, agentOptions: route });
        this.#handles.set(handle.agent, handle);
      }
      return "open";
    } catch (error) {
      const refusal = dsh.refusalOf(error);
      if (!refusal || refusal === "exists") throw error;
      return refusal;
    }
  }

  /** @param {string} id */
  async #exists(id) {
    const stored = this.#root.get("sessionPersistence");
    return Boolean(this.#agent(id) ?? (await stored.stat(id).catch(() => true)));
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
    if (turn) this.#bridge.gate.halt(agent, reason);
    const killed = this.#killJobs(id);
    if (turn) await Promise.race([agent.whenIdle(), sleep(STOP_WAIT_MS, null, { ref: false })]);
    // A tool call that was cut short may have turned its command into a job.
    const labels = await Promise.all([...killed, ...(turn ? this.#killJobs(id) : [])]);
    return [...new Set(labels)];
  }

  /** @param {string} id */
  #killJobs(id) {
    const jobs = this.#root.get("jobs");
    if (!jobs) return [];
    return runningJobs(this.#root, id).map(async (job) => {
      const ended = dsh.awaitInSilence(jobs, job.id, id, STOP_WAIT_MS);
      try {
        jobs.kill(job.id, id, "its subagent was stopped");
      } catch (error) {
        this.#bridge.warn(error);
      }
      await ended;
      return String(job.label);
    });
  }

  /**
   * Disposing ends the turn and the jobs and empties the inbox, so all three are checked in the same tick.
   * @param {string} id
   * @param {number} after
   */
  async #unload(id, after) {
    const agent = this.#agent(id);
    const handle = agent && this.#handles.get(agent);
    if (!handle || agent.status !== "idle" || this.#shown.has(agent)) return false;
    if (select(agent.session.snapshotEvents(after), { "turn/end": [] }).length) return false; // Python has yet to read it
    const agents = this.#root.get("agents").list();
    const below = agents.filter(({ session }) => session.header.parentSession === id);
    if ([agent.inbox.nextStep, agent.inbox.nextTurn, runningJobs(this.#root, id), below].some(({ length }) => length))
      return false;
    this.#leaveFolder(agent);
    await dsh.disposeButKeepListed(this.#root, handle);
    return true;
  }

  /** @param {string} id */
  async #close(id) {
    const agent = this.#agent(id);
    agent?.cancel({ kind: "parent" });
    const workspaces = this.#root.get("workspaceRegistry");
    if (workspaces && (await this.#exists(id))) await workspaces.archiveSession(id, { stopActivity: true });
    if (!agent) return;
    this.#leaveFolder(agent);
    await this.#handles.get(agent)?.dispose();
  }

  /** @param {Dsh.Agent} agent It is about to go. If it is the last in its folder, DSH need not watch that folder. */
  #leaveFolder(agent) {
    const folder = `${agent.session.header.cwd}/`;
    const isInside = (/** @type {Dsh.Agent} */ other) =>
      other.id !== agent.id && `${this.#root.get("workingDirectory").get(other.session)}/`.startsWith(folder);
    if (this.#root.get("agents").list().some(isInside)) return;
    dsh.stopWatchingSkills(this.#root, agent).catch(this.#bridge.warn);
  }
}
