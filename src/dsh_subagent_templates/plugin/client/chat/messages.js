/**
 * Messages between agents, under their sender's name. DSH itself names no sender, and hides a message
 * that joins a running turn unless it comes from the user. It folds away those that a call returns.
 */

import { h } from "../app.js";
import { useFirst } from "../ui/controls.js";
import { MessageBox } from "./message.js";
import { chatNode, textOf } from "./nodes.js";

/** @import { Source, WaitMeta } from "../../protocol.js" */
/**
 * @typedef {{source: Source, text: string}} Message
 * @typedef {{seq: number, time: number, opening: boolean, messages: Message[]}} Arrival
 */

const KIND = "subagent-templates-message";
const WAIT_KIND = "subagent-templates-wait";
const MESSAGES_SHOWN = 6;

/** @param {Source | undefined} source */
const isOurs = (source) =>
  ["agent-message", "subagent-settled"].includes(source?.kind ?? "") &&
  typeof (source?.senderName ?? source?.recipientName) === "string";

/**
 * The messages in the result of a wait or of a foreground call. Any tool of any plugin may have written this `meta`.
 *
 * @param {{meta?: WaitMeta, content?: unknown, message?: {content: unknown}}} data
 * @returns {Message[]}
 */
function returnedBy({ meta, ...data }) {
  if (!Array.isArray(meta?.returned) || !meta.returned.every((each) => isOurs(each?.source))) return [];
  const rest = textOf((data.message ?? data).content).split("\n");
  return meta.returned.map(({ source, lines }) => ({
    source,
    text: rest
      .splice(0, lines + 1)
      .slice(0, lines)
      .join("\n"),
  }));
}

const shared = {
  target: "chat",
  update: (/** @type {any} */ context) => context.state,
  buildViewNode: (/** @type {any} */ context) =>
    context.state ? chatNode(context, context.state.seq, context.state.opening ? "input" : "turn") : null,
};

const sent = {
  ...shared,
  kind: KIND,
  match: {
    "user/message": (/** @type {any} */ { surfaceOp, data }) =>
      surfaceOp === "append" && isOurs(data.source) ? { id: String(data.id), role: "start", exclusive: true } : null,
  },
  /** @type {(context: unknown, match: any) => Arrival} */
  start: (_context, { event, location }) => ({
    seq: event.seq,
    time: event.time,
    opening: location.step?.step === 1,
    messages: [{ source: event.data.source, text: textOf(event.data.content) }],
  }),
};

const ifWait = (/** @type {any} */ { seq, data }) =>
  returnedBy(data).length ? { id: String(seq), role: "start" } : null;

const waitedFor = {
  ...shared,
  kind: WAIT_KIND,
  match: {
    "tool/result": (/** @type {any} */ event) => (event.surfaceOp === "append" ? ifWait(event) : null),
    "tool/ptc-dispatch": ifWait,
  },
  /** @type {(context: unknown, match: any) => Arrival} */
  start: (_context, { event }) => ({
    seq: event.seq,
    time: event.time,
    opening: false,
    messages: returnedBy(event.data),
  }),
};

/** @param {{node: {data: Arrival}}} props */
function Messages({ node }) {
  const { messages, time } = node.data;
  const [shown, toggle] = useFirst(messages, MESSAGES_SHOWN);
  return h(
    "div",
    { className: "sat sat-messages" },
    shown.map((message, index) => h(MessageBox, { key: index, ...message, time })),
    toggle,
  );
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountMessages(ctx, app) {
  for (const definition of [sent, waitedFor]) {
    app.place(ctx, { name: "conversation.chat.node", key: definition.kind }, Messages);
    ctx.effect(() => ctx.uiConversation.events.register(definition));
  }
}
