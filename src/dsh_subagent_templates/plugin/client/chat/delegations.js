/**
 * A live card for each delegation. The cards of one step form a row of their own, because DSH folds the
 * tool calls of a finished turn two clicks deep.
 */

import { h, useApp, useFamily } from "../app.js";
import { useFirst } from "../ui/controls.js";
import { Explained } from "../ui/explained.js";
import { Card, madeBetween } from "./card.js";
import { chatNode, textOf } from "./nodes.js";

/** @import { DelegationMeta } from "../../protocol.js" */
/** @import { Tree } from "../app.js" */
/**
 * @typedef {{call: string, name: string, template: string, began: number, ended?: number, childId?: string,
 *   error?: string}} Call
 * @typedef {{seq: number, calls: Call[]}} Step
 */

const KIND = "subagent-templates-delegations";
const CARDS_SHOWN = 6;

/**
 * The tool's name is configurable and may have changed since, so a delegation is known by its arguments.
 *
 * @param {unknown} given
 */
function delegationIn(given) {
  try {
    const { name, template, ...rest } = typeof given === "string" ? JSON.parse(given) : given;
    const fits = typeof name === "string" && typeof template === "string" && "run_in_background" in rest;
    return fits ? { name, template } : null;
  } catch {
    return null;
  }
}

/**
 * @param {Step} step
 * @param {any} event
 * @returns {Step}
 */
function fold(step, { type, seq, time, data }) {
  const call = String(data.subCallId ?? data.callId ?? data.message?.toolCallId);
  if (type === "tool/call" || type === "tool/ptc-dispatch-start") {
    const asked = delegationIn(data.arguments);
    return asked ? { seq, calls: [...step.calls, { call, ...asked, began: time }] } : step;
  }
  if (!step.calls.some((known) => known.call === call)) return step;
  const { isError, content } = data.message ?? data;
  /** @type {DelegationMeta | undefined} */
  const meta = data.meta;
  const outcome = isError ? { error: textOf(content) } : { childId: meta?.childId };
  // After a crash DSH makes this result up, and dates it like the call.
  const ended = data.error?.code === "TOOL_OUTCOME_UNKNOWN" ? Infinity : time;
  return {
    ...step,
    calls: step.calls.map((known) => (known.call === call ? { ...known, ...outcome, ended } : known)),
  };
}

// Every event may start the row: a page of history can begin in the middle of a step.
const inStep = (/** @type {any} */ { data }) => ({ id: `${data.turn}:${data.step}`, role: "start" });
const inScript = (/** @type {any} */ { data }) => ({ id: `script:${data.rootCallId}`, role: "start" });

const definition = {
  kind: KIND,
  target: "chat",
  match: {
    "tool/call": inStep,
    "tool/result": (/** @type {any} */ event) => (event.surfaceOp === "append" ? inStep(event) : null),
    "tool/ptc-dispatch-start": inScript,
    "tool/ptc-dispatch": inScript,
  },
  /** @type {(context: any, match: any) => Step} */
  start: (_context, { event }) => fold({ seq: event.seq, calls: [] }, event),
  /** @type {(context: any, match: any) => Step} */
  update: (context, { event }) => fold(context.state, event),
  buildViewNode: (/** @type {any} */ context) =>
    context.state?.calls.length ? chatNode(context, context.state.seq + 0.01, "turn") : null,
};

/**
 * A call that still runs, or that a stop or a restart cut short, has no `meta`. It may have made a child all the same.
 *
 * @param {Call[]} calls
 * @param {Tree | null} family
 */
function childrenOf(calls, family) {
  const taken = new Set(calls.map(({ childId }) => childId));
  return calls.map(({ childId, name, template, began, ended }) => {
    if (childId) return family?.children[childId];
    const child = madeBetween(family, began, ended).find(
      (made) => made.name === name && (made.attempts[0] ?? made).template === template && !taken.has(made.id),
    );
    taken.add(child?.id);
    return child;
  });
}

/** @param {{sessionId: string, node: {data: Step}}} props */
function Cards({ sessionId, node }) {
  const { t } = useApp();
  const { view } = useFamily(sessionId);
  const [calls, toggle] = useFirst(node.data.calls, CARDS_SHOWN);
  const children = childrenOf(calls, view);
  const card = (/** @type {Call} */ { name, template, ended, error }, /** @type {number} */ index) => {
    const child = children[index];
    const refused = view && !child && error !== undefined;
    return h(
      Card,
      { key: index, name, template, child, otherwise: refused ? "refused" : ended ? undefined : "starting" },
      refused && h(Explained, { sentence: t("chat.refused"), raw: error, open: true }),
    );
  };
  return h(
    "div",
    { className: "sat sat-cards" },
    h("ul", { "aria-label": t("chat.delegations") }, calls.map(card)),
    toggle,
  );
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountDelegations(ctx, app) {
  app.place(ctx, { name: "conversation.chat.node", key: KIND }, Cards);
  ctx.effect(() => ctx.uiConversation.events.register(definition));
}
