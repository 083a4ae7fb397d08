/** Lets Python read session logs and put messages in inboxes, each in one tick of the host. */

import { routeOf } from "./routes.mjs";

/** @import { Page, ReadLog, SendMessages } from "./protocol.js" */

/** Events after which a plan to send is out of date. */
const UNSETTLING = new Set(["agent/inbox/spliced", "turn/start", "turn/end", "session/end-seed"]);
/** Events that a parent or a person waits for. */
const URGENT = new Set(["turn/end", "approval/asked", "approval/decided", "job/settled"]);
/** Hints of other events are gathered for this long, so that Python does not wake for each while a request is made. */
const PROGRESS_MS = 100;

/**
 * The parts of `value` that dotted `paths` name. A path goes through arrays.
 * @param {any} value
 * @param {string[][]} paths
 * @returns {unknown}
 */
function pick(value, paths) {
  if (value === null || typeof value !== "object" || paths.some((path) => !path.length)) return value;
  if (Array.isArray(value)) return value.map((item) => pick(item, paths));
  const groups = Object.entries(Object.groupBy(paths, (path) => path[0]));
  return Object.fromEntries(
    groups.map(([key, group = []]) => [
      key,
      pick(
        value[key],
        group.map((path) => path.slice(1)),
      ),
    ]),
  );
}

/**
 * The events that `fields` names, with only those parts of their data.
 * @param {any[]} events
 * @param {Record<string, string[]>} fields
 */
export function select(events, fields) {
  const paths = (/** @type {string} */ type) => fields[type].map((path) => path.split("."));
  return events
    .filter(({ type }) => type in fields)
    .map(({ type, time, data }) => ({ type, time, data: pick(data, paths(type)) }));
}

/**
 * @param {any} root
 * @param {string} id
 * @returns {{id: string, label: string}[]}
 */
export function runningJobs(root, id) {
  const jobs = root.get("jobs")?.list(id) ?? [];
  return jobs.filter((/** @type {any} */ job) => job.owner === id && ["running", "stopping"].includes(job.status));
}

export class Logs {
  /**
   * Which events Python reads, and which parts of them.
   * @type {Record<string, string[]>}
   */
  fields = {};
  /**
   * Per session, our calls in the current step. A result is logged before its step ends, or never.
   * @type {WeakMap<object, string[]>}
   */
  #calls = new WeakMap();
  /**
   * Per session, when it last logged or streamed anything.
   * @type {WeakMap<object, number>}
   */
  #stirred = new WeakMap();
  #watched = new WeakSet();
  /** @type {Set<string>} */
  #urgent = new Set();
  /** @type {Set<string>} */
  #leisurely = new Set();
  #archived = new Set();
  #root;
  #link;

  /**
   * @param {any} root
   * @param {import("./link.mjs").Link} link
   */
  constructor(root, link) {
    this.#root = root;
    this.#link = link;
    root.on("session/event", (/** @type {any} */ session, /** @type {any} */ { type }) => {
      this.#stirred.set(session, performance.now());
      if (type === "step/end") this.#calls.delete(session);
      if (type in this.fields) this.#hint(session, URGENT.has(type));
    });
    root.on("agent/assistant-stream", (/** @type {any} */ { agent }) => {
      this.#stirred.set(agent.session, performance.now());
    });
    root.on("agent/status", (/** @type {any} */ { agent, status }) => this.#hint(agent.session, status === "idle"));
    root.on("domain/changed", () => setImmediate(() => this.#noteArchive()));
  }

  /** @returns {Partial<import("./pipe.js").Handlers>} */
  methods() {
    return { "session.read": this.#read.bind(this), "session.send": this.#send.bind(this) };
  }

  /**
   * @param {any} session
   * @param {string} key
   */
  noteCall(session, key) {
    this.#calls.set(session, [...(this.#calls.get(session) ?? []), key]);
  }

  /**
   * @param {any} session
   * @param {boolean} urgent
   */
  #hint(session, urgent) {
    if (!this.#watched.has(session)) return;
    const { id } = session;
    if (urgent && !this.#urgent.has(id)) {
      // Python's read is served after this tick, so one hint covers all that the tick logs.
      this.#urgent.add(id);
      this.#leisurely.delete(id);
      setImmediate(() => this.#urgent.delete(id));
      this.#link.notify("changed", { id, urgent });
      this.#link.hurry();
    } else if (!urgent) {
      if (!this.#leisurely.size) setTimeout(() => this.#hintProgress(), PROGRESS_MS).unref();
      this.#leisurely.add(id);
    }
  }

  #hintProgress() {
    for (const id of this.#leisurely) this.#link.notify("changed", { id, urgent: false });
    this.#leisurely.clear();
  }

  /** Archiving has no event of its own. */
  #noteArchive() {
    const now = new Set(archivedIds(this.#root));
    const ids = [...now.symmetricDifference(this.#archived)];
    this.#archived = now;
    if (ids.length) this.#link.call("archived", { ids }).catch(() => {});
  }

  /** @param {ReadLog} params */
  async #read({ id, after }) {
    this.#urgent.delete(id);
    const agent = this.#root.get("agents")?.get(id);
    if (!agent) return null;
    const { session } = agent;
    this.#watched.add(session);
    const events = after === null ? [] : select(eventsAfter(session, after), this.fields);
    if (!this.#stirred.has(session)) this.#stirred.set(session, performance.now());
    /** @type {Page} */
    const page = {
      events,
      next: after === null || events.length ? session.seq : after,
      running: agent.status === "running",
      archived: archivedIds(this.#root)?.includes(id) ?? false,
      calls: this.#calls.get(session) ?? [],
      ...(after === null && {
        inbox: this.#inboxOf(session),
        route: routeOf(session.requestHeader()?.config),
        requests: usageOfOpenTurn(session),
      }),
      jobs: runningJobs(this.#root, id).length,
      quiet: (performance.now() - (this.#stirred.get(session) ?? 0)) / 1000,
    };
    // After a crash, an event that was not flushed may never have happened.
    if (page.next !== after && !(await this.#root.get("sessions").flush(session))) {
      throw new Error("This profile does not store session logs.");
    }
    return page;
  }

  /** @param {SendMessages} params */
  #send({ id, after, messages }) {
    const agent = this.#root.get("agents")?.get(id);
    if (!agent || archivedIds(this.#root)?.includes(id)) return false;
    if (eventsAfter(agent.session, after).some(({ type }) => UNSETTLING.has(type))) return false;
    this.#watched.add(agent.session);
    // The host has no bare wake, so a message that waits in the inbox is taken out and sent anew.
    const waiting = new Set(Object.values(this.#inboxOf(agent.session)).flat());
    for (const message of messages) if (waiting.has(message.id)) agent.inbox.remove(message.id);
    if (messages.length > 1) agent.inbox.splice("next-step", Infinity, 0, messages.slice(0, -1));
    agent.steer(messages.at(-1));
    return true;
  }

  /**
   * The ids in both of its queues. Each look at a projection brings all of them up to date, so this takes one.
   * @param {any} session
   * @returns {Record<string, string[]>}
   */
  #inboxOf(session) {
    /** @type {Record<string, {id: string}[]>} */
    const inbox = this.#root.get("sessionProjections").stateOf(session, "inbox");
    return Object.fromEntries(["next-step", "next-turn"].map((queue) => [queue, inbox[queue].map(({ id }) => id)]));
  }
}

/** @param {any} session */
function usageOfOpenTurn(session) {
  const events = eventsAfter(session, 0);
  const turn = events.slice(events.findLastIndex(({ type }) => type === "turn/end") + 1);
  return turn.filter(({ type, data }) => type === "assistant/message" && data.usage).map(({ data }) => data.usage);
}

/**
 * Leaves out what a fork inherited.
 * @param {any} session
 * @param {number} after
 * @returns {any[]}
 */
function eventsAfter(session, after) {
  return session.snapshotEvents(Math.max(after, session.inheritedEventCount ?? 0));
}

/**
 * @param {any} root
 * @returns {string[] | undefined} Nothing in a profile with no archive.
 */
export function archivedIds(root) {
  return root.get("workspaceRegistry")?.archivedSessionIds;
}
