/**
 * Messages between agents, under their sender's name. DSH itself names no sender, and hides a message
 * that joins a running turn unless it comes from the user.
 */

import { h, useApp } from "../app.js";
import { IconButton } from "../ui/controls.js";
import { Excerpt } from "../ui/excerpt.js";
import { Icon } from "../ui/icons.js";
import { chatNode, textOf } from "./nodes.js";

const KIND = "subagent-templates-message";

/** @typedef {{seq: number, time: number, opening: boolean, source: any, text: string}} Message */

/** @param {any} source */
const isOurs = (source) =>
  ["agent-message", "subagent-settled"].includes(source?.kind) &&
  typeof (source.senderName ?? source.recipientName) === "string";

const definition = {
  kind: KIND,
  target: "chat",
  match: {
    "user/message": (/** @type {any} */ { surfaceOp, data }) =>
      surfaceOp === "append" && isOurs(data.source) ? { id: String(data.id), role: "start", exclusive: true } : null,
  },
  /** @type {(context: unknown, match: any) => Message} */
  start: (_context, { event, location }) => ({
    seq: event.seq,
    time: event.time,
    opening: location.step?.step === 1,
    source: event.data.source,
    text: textOf(event.data.content),
  }),
  update: (/** @type {any} */ context) => context.state,
  buildViewNode: (/** @type {any} */ context) =>
    context.state ? chatNode(context, context.state.seq, context.state.opening ? "input" : "turn") : null,
};

/** @param {{node: {data: Message}}} props */
function MessageRow({ node }) {
  const { t, language, openSession } = useApp();
  const { source, text, time } = node.data;
  const report = source.kind === "subagent-settled";
  const name = source.senderName;
  const label = name === undefined ? t("chat.parent") : t(report ? "chat.report" : "chat.message", { name });
  const date = new Date(time);
  const clock = date.toLocaleTimeString(language, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  return h(
    "article",
    { className: "sat sat-message", "aria-label": label },
    h(
      "header",
      null,
      h(Icon, { name: report ? "agents" : "message", size: 14 }),
      h("span", null, label),
      h("time", { dateTime: date.toISOString() }, clock),
      h(IconButton, { icon: "open", label: t("open"), onClick: () => openSession(source.senderSessionId) }),
    ),
    h(Excerpt, { text, lines: 4 }),
  );
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountMessages(ctx, app) {
  app.place(ctx, { name: "conversation.chat.node", key: KIND }, MessageRow);
  ctx.effect(() => ctx.uiConversation.events.register(definition));
}
