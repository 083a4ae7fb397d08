/** Lets Python read session logs and put messages in inboxes, each in one tick of the host. */

import { stateOf } from "./internals.mjs";
import { routeOf } from "./routes.mjs";
import { hasUsage, requestBytes } from "./usage.mjs";

/** @import { Page, ReadLog, SendMessages } from "./protocol.js" */

/** Events after which a plan to send is out of date. */
const UNSETTLING = new Set(["agent/inbox/spliced", "turn/start", "turn/end", "session/end-seed"]);
/** Events that a parent or a person waits for. */
const URGENT = new Set(["turn/end", "approval/asked", "approval/decided", "job/settled"]);
/** Hints of other events are gathered for this long, so that Python does not wake for each while a request is made. */
const PROGRESS_MS = 100;

/**
 * The parts of `value` that dotted `paths` name. A path goes through arrays.
 * @param {unknown} value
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
        Object(value)[key],
        group.map((path) => path.slice(1)),
      ),
    ]),
  );
}

/**
 * The events that `fields` names, with only those parts of their data.
 * @param {Dsh.LogEvent[]} events
 * @param {Record<string, string[]>} fields
 */
export function select(events, fields) {
  const paths = (/** @type {string} */ type) => fields[type].map((path) => path.split("."));
  return events
    .filter(({ type }) => type in fields)
    .map(({ type, time, data }) => ({ type, time, data: pick(data, paths(type)) }));
}

/** @type {(root: Dsh.Context, session: string) => Dsh.Job[]} */
export function runningJobs(root, id) {
  const jobs = root.get("jobs")?.list(id) ?? [];
  return jobs.filter((job) => job.owner === id && ["running", "stopping"].includes(job.status));
}

export class Logs {
  /** @type {Record<string, string[]>} Which events Python reads, and which parts of them. */
  fields = {};
  /**
   * Per session, our calls in the current step. A result is logged before its step ends, or never.
   * @type {WeakMap<object, string[]>}
   */
  #calls = new WeakMap();
  /** @type {WeakMap<object, number>} Per session, when it last logged or streamed anything. */
  #stirred = new WeakMap();
  #watched = new WeakSet();
  /** @type {Set<string>} */
  #urgent = new Set();
  /** @type {Set<string>} */
  #leisurely = new Set();
  #archived = new Set();
  #root;
  #link;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor({ root, link }) {
    this.#root = root;
    this.#link = link;
    root.on("session/event", (session, { type }) => {
      this.#stirred.set(session, performance.now());
      if (type === "step/end") this.#calls.delete(session);
      if (type in this.fields) this.#hint(session, URGENT.has(type));
    });
    root.on("agent/assistant-stream", ({ agent }) => {
      this.#stirred.set(agent.session, performance.now());
    });
    root.on("agent/status", ({ agent, status }) => this.#hint(agent.session, status === "idle"));
    root.on("domain/changed", () => setImmediate(() => this.#noteArchive()));
  }

  /** @returns {Partial<import("./pipe.js").Handlers>} */
  methods() {
    return { "session.read": this.#read.bind(this), "session.send": this.#send.bind(this) };
  }

  /**
   * @param {Dsh.Session} session
   * @param {string} key
   */
  noteCall(session, key) {
    this.#calls.set(session, [...(this.#calls.get(session) ?? []), key]);
  }

  /** @type {(session: Dsh.Session, urgent: boolean) => void} Tells Python that a log has moved. */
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
    const uncounted = events.filter((event) => event.type.startsWith("assistant/") && !hasUsage(event));
    const size = uncounted.length && requestBytes(session);
    for (const { data } of uncounted) Object(data).requestBytes = size;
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
    agent.steer(messages[messages.length - 1]);
    return true;
  }

  /**
   * The ids in both queues of a session's inbox. Each look at a projection updates all projections, so this looks once.
   * @param {Dsh.Session} session
   */
  #inboxOf(session) {
    const inbox = stateOf(this.#root, session, "inbox");
    const ids = (/** @type {keyof typeof inbox} */ queue) => inbox[queue].map(({ id }) => id);
    return { "next-step": ids("next-step"), "next-turn": ids("next-turn") };
  }
}

/** @param {Dsh.Session} session */
function usageOfOpenTurn(session) {
  const events = eventsAfter(session, 0);
  const turn = events.slice(events.findLastIndex(({ type }) => type === "turn/end") + 1);
  return turn.flatMap(({ type, data }) => (type === "assistant/message" && data.usage) || []);
}

/** @type {(session: Dsh.Session, after: number) => Dsh.LogEvent[]} Leaves out what a fork inherited. */
function eventsAfter(session, after) {
  return session.snapshotEvents(Math.max(after, session.inheritedEventCount ?? 0));
}

/** Gives nothing in a profile with no archive. @param {Dsh.Context} root */
export const archivedIds = (root) => root.get("workspaceRegistry")?.archivedSessionIds;
