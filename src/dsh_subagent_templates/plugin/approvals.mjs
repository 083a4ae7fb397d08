/** In a DSH that a program started, hands approvals and questions to that program. Elsewhere it does nothing. */

import { ESCALATION } from "./internals.mjs";

/** @typedef {import("./protocol.js").Asking} Asking */

const FIRST = { prepend: true };

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  bridge.handle("approvals.take", ({ answers }) => {
    reportRefusals(bridge);
    if (answers) askProgram(bridge);
  });
}

/**
 * Tells Python of refused approvals. They are read from the log, since under the policy `never` no listener is asked.
 * @param {import("./bridge.mjs").Bridge} bridge
 */
function reportRefusals(bridge) {
  /** @type {Map<string, Asking>} */
  const open = new Map();
  bridge.root.on("session/event", (session, { type, data }) => {
    const agent = type === "approval/asked" && bridge.root.get("agents").get(session.id);
    if (agent) open.set(data.id, approval(bridge, agent, data));
    if (type !== "approval/decided") return;
    const asking = open.get(data.id);
    if (asking && data.outcome !== "allowed-once") bridge.link.notify("approvals.denied", asking);
    open.delete(data.id);
  });
}

/** @param {import("./bridge.mjs").Bridge} bridge */
function askProgram(bridge) {
  /** @type {(asking: Asking, signal?: AbortSignal) => Promise<import("./protocol.js").Decision>} */
  const ask = (asking, signal) => bridge.call("approvals.ask", asking, signal).catch(() => ({}));

  /** @type {Dsh.Events["approval/request"]} */
  async function onApproval(request) {
    const { granted } = await ask(approval(bridge, request.agent, request), request.signal);
    return granted ? "allowed-once" : "rejected";
  }

  /** @type {Dsh.Events["user-questions/request"]} */
  async function onQuestions({ agent, questions, signal }, next) {
    if (!agent) return next();
    const answers = [];
    for (const one of questions) {
      const asking = question(agent, one);
      const { granted, selected = [], custom } = await ask(asking, signal);
      if (!granted) bridge.link.notify("approvals.denied", asking);
      signal?.throwIfAborted();
      answers.push({ id: one.id, selected, ...(custom && { custom }) });
    }
    return { answers };
  }

  bridge.root.on("approval/request", onApproval, FIRST);
  bridge.root.on("user-questions/request", onQuestions, FIRST);
}

/** @type {(bridge: import("./bridge.mjs").Bridge, agent: Dsh.Agent, request: Dsh.Approval) => Asking} */
function approval({ sessions }, agent, { toolName, callId, reason = "" }) {
  return {
    kind: "approval",
    id: sessions.nextRequest(agent).owner ?? agent.id,
    text: reason.replace(ESCALATION, ""),
    tool: toolName,
    arguments: argumentsOf(agent.session, callId),
    sandbox: /** @type {Asking["sandbox"]} */ (ESCALATION.exec(reason)?.[1]),
    planning: sessions.caller(agent).planning,
  };
}

/** @type {(agent: Dsh.Agent, asked: Dsh.Question) => Asking} */
export function question(agent, { question, detail, options = [], multiSelect }) {
  return {
    kind: "question",
    id: agent.id,
    text: [question, detail].filter(Boolean).join("\n\n"),
    options: Object.fromEntries(options.map(({ label, description }) => [label, description ?? ""])),
    multiple: Boolean(multiSelect),
  };
}

/**
 * The arguments of a call in this step, made by the model or by its `run_code` script.
 * @param {Dsh.Session} session
 * @param {string | undefined} callId
 */
function argumentsOf(session, callId) {
  for (let seq = session.seq - 1; callId && seq >= 0; seq--) {
    const { type, data } = session.eventAt(seq);
    if (type === "step/start") break;
    if (type === "tool/ptc-dispatch-start" && data.subCallId === callId) return data.arguments;
    if (type === "tool/call" && data.callId === callId) return JSON.parse(data.arguments || "{}");
  }
  return {};
}
