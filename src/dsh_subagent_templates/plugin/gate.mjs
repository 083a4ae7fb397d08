/** Before each step of a child or a parent, asks Python whether it may go on, and with which messages. */

import { setTimeout as sleep } from "node:timers/promises";
import { routeOf } from "./routes.mjs";

const RETRY_MS = 500;
const ALWAYS_FITS_BYTES = 2000;
/** Results of more than this together may have to be cut, which only Python can do. */
const HEAVY_CHARS = 20_000;

/** @type {(message: any) => import("./protocol.js").Claimed} */
const claimOf = ({ id, source }) => ({ id, kind: source?.kind });

export class Gate {
  /**
   * Per session, the messages that a step has taken and not yet logged. Ending the turn would lose them.
   * @type {WeakMap<object, any[]>}
   */
  #taken = new WeakMap();
  #compacted = new WeakSet();
  /**
   * Per session, the bytes of our tools' results since its last request.
   * @type {WeakMap<object, number>}
   */
  #given = new WeakMap();
  /**
   * Per session, the content of the model's last reply.
   * @type {WeakMap<object, any[]>}
   */
  #replies = new WeakMap();
  /**
   * Per native subagent, the booking of its last request.
   * @type {WeakMap<object, Promise<unknown>>}
   */
  #bookings = new WeakMap();
  #bridge;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor(bridge) {
    const { root } = (this.#bridge = bridge);
    root.on("agent/pre-step", this.#beforeStep.bind(this), { prepend: true });
    root.on("agent/inbox/claimed", (/** @type {any} */ { agent, message }) => {
      this.#taken.set(agent.session, [...(this.#taken.get(agent.session) ?? []), message]);
    });
    root.on("session/event", (/** @type {any} */ session, /** @type {any} */ event) => {
      if (["user/message", "assistant/message", "turn/end"].includes(event.type)) this.#taken.delete(session);
      if (event.type === "assistant/message") {
        this.#given.delete(session);
        this.#replies.set(session, event.data.message.content);
      }
      if (event.type === "compaction/summary") this.#compacted.add(session);
      if (event.data?.usage && session.header.origin === "subagent") this.#book(session, event);
    });
  }

  /**
   * @param {any} session
   * @param {string} text
   */
  noteResult(session, text) {
    this.#given.set(session, (this.#given.get(session) ?? 0) + Buffer.byteLength(text));
  }

  /**
   * The tool calls of the current step.
   * @param {any} session
   * @returns {{id: string, name: string, arguments: string}[]}
   */
  callsOf(session) {
    return this.#replies.get(session)?.filter((block) => block.type === "tool-call") ?? [];
  }

  /**
   * Ends the turn and loses no message.
   * @param {any} agent
   * @param {string | null} [reason]
   */
  halt(agent, reason) {
    this.#putBack(agent, () => true);
    agent.cancel(reason ? { kind: "hook", reason } : { kind: "parent" }, { keepInbox: true });
  }

  /**
   * @param {any} agent
   * @param {(message: any) => boolean} wanted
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

  /**
   * @param {any} event
   * @param {() => Promise<any>} next
   */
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
    if (decision.kind !== "enter") return decision;
    const { cut = {}, defer = [], add = [] } = admission;
    this.#putBack(agent, ({ id }) => defer.includes(id));
    const messages = decision.messages
      .filter((/** @type {any} */ { id }) => !defer.includes(id))
      .map((/** @type {any} */ message) =>
        Object.hasOwn(cut, message.id) ? { ...message, content: [{ type: "text", text: cut[message.id] }] } : message,
      );
    return { ...decision, messages: [...messages, ...add] };
  }

  /**
   * Limits fail closed: a session with a budget, or one that may have been stopped, waits until Python can answer.
   * @param {any} event
   * @returns {Promise<import("./protocol.js").Admission>}
   */
  async #ask({ agent, messages, step, signal }) {
    const bridge = this.#bridge;
    const { session } = agent;
    const claimed = /** @type {any[]} */ (messages).map(claimOf);
    const byPerson = claimed.some(({ kind }) => kind === "user");
    const fromChildren = /** @type {any[]} */ (messages).filter(({ source }) => source?.senderName);
    const chars = fromChildren.reduce((sum, { content }) => sum + (content[0]?.text?.length ?? 0), 0);
    const heavy = chars > HEAVY_CHARS;
    const gate = bridge.scopes.of(agent)?.gate;
    // Python sends behind a read of the log. Whatever else begins a turn may follow a Stop that it has not read.
    const unexpected = byPerson || (step === 1 && !messages.some((/** @type {any} */ m) => m.source?.senderSessionId));
    const small = !chars || chars * 3 + (this.#given.get(session) ?? 0) <= ALWAYS_FITS_BYTES;
    const routine = !unexpected && small && !this.#compacted.has(session) && !bridge.scopes.isStale(agent);
    if (gate === "light" && routine) return {};
    const mayBeStopped = bridge.isChild(agent) && step === 1;
    const must = gate === "strict" || (!byPerson && (mayBeStopped || heavy));
    // A person is not kept waiting for results that cannot be cut now.
    const unanswered = { defer: heavy ? fromChildren.map(({ id }) => id) : [] };
    if (!must && bridge.link.wanted && bridge.scopes.isStale(agent)) return unanswered;
    const { route, owner } = bridge.sessions.outlook(agent);
    const compacted = this.#compacted.delete(session);
    /** @type {import("./protocol.js").NextStep} */
    const params = {
      id: agent.id,
      owner,
      first: step === 1,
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

  /**
   * @param {any} session
   * @param {any} event
   */
  #book(session, { seq, data }) {
    const { root, scopes, sessions } = this.#bridge;
    const agent = root.get("agents").get(session.id);
    if ((scopes.of(agent)?.gate ?? "none") === "none") return;
    const { owner, route } = sessions.outlook(agent);
    if (!owner || !route) return;
    /** @type {import("./protocol.js").NativeUsage} */
    const used = { key: `${session.id}/${seq}`, owner, route: routeOf(data) ?? route, usage: data.usage };
    this.#bookings.set(session, this.#bridge.call("native-usage", used).catch(this.#bridge.warn));
  }
}
