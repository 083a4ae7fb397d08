/** Before each step of a child or a parent, asks Python whether it may go on, and with which messages. */

import { setTimeout as sleep } from "node:timers/promises";
import { routeOf } from "./routes.mjs";
import { uncountedRequest } from "./usage.mjs";

const RETRY_MS = 500;
const ALWAYS_FITS_BYTES = 2000;
/** Children's results that are longer than this together may have to be cut, which only Python can do. */
const HEAVY_CHARS = 20_000;

/** @type {(message: Dsh.Message) => import("./protocol.js").Claimed} */
const claimOf = ({ id, source }) => ({ id, kind: source?.kind });

export class Gate {
  /**
   * Per session, the messages that a step has taken and not yet logged. Ending the turn would lose them.
   * @type {WeakMap<object, Dsh.Message[]>}
   */
  #taken = new WeakMap();
  #compacted = new WeakSet();
  /** @type {WeakMap<object, number>} Per session, the bytes of our tools' results since its last request. */
  #given = new WeakMap();
  /** @type {WeakMap<object, Dsh.Block[]>} Per session, the content of the model's last reply. */
  #replies = new WeakMap();
  /** @type {WeakMap<object, Promise<unknown>>} Per native subagent, the booking of its last request. */
  #bookings = new WeakMap();
  #bridge;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor(bridge) {
    const { root } = (this.#bridge = bridge);
    root.on("agent/pre-step", this.#beforeStep.bind(this), { prepend: true });
    root.on("agent/inbox/claimed", ({ agent, message }) => {
      this.#taken.set(agent.session, [...(this.#taken.get(agent.session) ?? []), message]);
    });
    root.on("session/event", (session, event) => {
      if (["user/message", "assistant/message", "turn/end"].includes(event.type)) this.#taken.delete(session);
      if (event.type === "assistant/message") {
        this.#given.delete(session);
        this.#replies.set(session, event.data.message.content);
      }
      if (event.type === "compaction/summary") this.#compacted.add(session);
      if (session.header.origin === "subagent") this.#book(session, event);
    });
  }

  /**
   * @param {Dsh.Session} session
   * @param {string} text
   */
  noteResult(session, text) {
    this.#given.set(session, (this.#given.get(session) ?? 0) + Buffer.byteLength(text));
  }

  /** The tool calls of the current step. @param {Dsh.Session} session */
  callsOf(session) {
    return this.#replies.get(session)?.filter((block) => block.type === "tool-call") ?? [];
  }

  /**
   * Ends the turn and loses no message.
   * @param {Dsh.Agent} agent
   * @param {string | null} [reason]
   */
  halt(agent, reason) {
    this.#putBack(agent, () => true);
    agent.cancel(reason ? { kind: "hook", reason } : { kind: "parent" }, { keepInbox: true });
  }

  /**
   * @param {Dsh.Agent} agent
   * @param {(message: Dsh.Message) => boolean} wanted
   */
  #putBack(agent, wanted) {
    const taken = this.#taken.get(agent.session) ?? [];
    if (!taken.some(wanted)) return;
    this.#taken.set(
      agent.session,
      taken.filter((message) => !wanted(message)),
    );
    agent.inbox.splice("next-step", 0, 0, taken.filter(wanted));
  }

  /** @type {Dsh.Events["agent/pre-step"]} */
  async #beforeStep(event, next) {
    const { agent } = event;
    if ((this.#bridge.scopes.of(agent)?.gate ?? "none") === "none") return next();
    let admission = await this.#ask(event);
    const decision = admission.hold ? undefined : await next();
    // DSH compacts inside `next`, which is a paid request and leaves the session knowing less.
    if (decision && this.#compacted.has(agent.session)) admission = await this.#ask(event);
    if (admission.hold) {
      this.halt(agent, admission.hold);
      return { kind: "reject" };
    }
    if (decision?.kind !== "enter") return decision ?? { kind: "reject" };
    const { cut = {}, defer = [], add = [] } = admission;
    this.#putBack(agent, ({ id }) => defer.includes(id));
    /** @type {Dsh.Message[]} */
    const messages = decision.messages
      .filter(({ id }) => !defer.includes(id))
      .map((message) =>
        Object.hasOwn(cut, message.id) ? { ...message, content: [{ type: "text", text: cut[message.id] }] } : message,
      );
    return { ...decision, messages: [...messages, ...add] };
  }

  /**
   * Limits fail closed: a session with a budget, or one that may have been stopped, waits until Python can answer.
   * @param {Dsh.Step} event
   * @returns {Promise<import("./protocol.js").Admission>}
   */
  async #ask({ agent, messages, step, signal }) {
    const bridge = this.#bridge;
    const { session } = agent;
    const claimed = messages.map(claimOf);
    const byPerson = claimed.some(({ kind }) => kind === "user");
    const fromChildren = messages.filter(({ source }) => source?.senderName);
    const chars = fromChildren.reduce((sum, { content }) => sum + (content[0]?.text?.length ?? 0), 0);
    const heavy = chars > HEAVY_CHARS;
    const scope = bridge.scopes.of(agent);
    const gate = step > (scope?.unaskedSteps ?? Infinity) ? "strict" : scope?.gate;
    // Python reads the log before it sends a message. A turn that anything else begins may follow a Stop that Python
    // has not read yet.
    const unexpected = byPerson || (step === 1 && !messages.some((m) => m.source?.senderSessionId));
    const small = !chars || chars * 3 + (this.#given.get(session) ?? 0) <= ALWAYS_FITS_BYTES;
    const routine = !unexpected && small && !this.#compacted.has(session) && !bridge.scopes.isStale(agent);
    if (gate === "light" && routine) return {};
    const mayBeStopped = bridge.isChild(agent) && step === 1;
    const must = gate === "strict" || (!byPerson && (mayBeStopped || heavy));
    // A person is not kept waiting for results that cannot be cut now.
    const unanswered = { defer: heavy ? fromChildren.map(({ id }) => id) : [] };
    if (!must && bridge.link.wanted && bridge.scopes.isStale(agent)) return unanswered;
    const { route, owner } = bridge.sessions.nextRequest(agent);
    const compacted = this.#compacted.delete(session);
    /** @type {import("./protocol.js").NextStep} */
    const params = {
      id: agent.id,
      owner,
      number: step,
      claimed,
      route,
      compacted,
      given: this.#given.get(session),
    };
    await this.#bookings.get(session);
    while (bridge.link.wanted) {
      try {
        return await bridge.call("admit", params, signal, must ? {} : bridge.patience(agent));
      } catch {
        signal.throwIfAborted();
        if (!must) break;
        await sleep(RETRY_MS, null, { signal, ref: false });
      }
    }
    return bridge.link.wanted ? unanswered : {};
  }

  /** @type {Dsh.Events["session/event"]} Tells Python what a request of one of DSH's own subagents used. */
  #book(session, event) {
    const { seq, data } = event;
    const uncounted = uncountedRequest(session, event);
    if (!Object(data).usage && !uncounted) return;
    const { root, scopes, sessions } = this.#bridge;
    const agent = root.get("agents").get(session.id);
    if (!agent || (scopes.of(agent)?.gate ?? "none") === "none") return;
    const { owner, route } = sessions.nextRequest(agent);
    if (!owner || !route) return;
    /** @type {import("./protocol.js").NativeUsage} */
    const used = {
      key: `${session.id}/${seq}`,
      owner,
      route: routeOf(Object(data)) ?? route,
      usage: Object(data).usage ?? {},
      ...uncounted?.(),
    };
    const booking = this.#bridge.call("native-usage", used).catch(this.#bridge.warn);
    this.#bookings.set(
      session,
      Promise.all([this.#bookings.get(session), booking]).then(() => {}),
    );
  }
}
