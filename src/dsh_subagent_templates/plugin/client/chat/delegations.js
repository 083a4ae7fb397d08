/**
 * A live card for each delegation. The cards of one step form a row of their own, because DSH folds the
 * tool calls of a finished turn two clicks deep.
 */

import { useState } from "react";
import { h, useApp, useFamily } from "../app.js";
import { IconButton, Tag } from "../ui/controls.js";
import { Dot, StateLabel } from "../ui/status.js";
import { chatNode, textOf } from "./nodes.js";

/** @import { DelegationMeta } from "../../protocol.js" */
/** @import { Family } from "../shapes.js" */
/**
 * @typedef {{call: string, name: string, template: string, route?: string, childId?: string, error?: string}} Call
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
function fold(step, { type, seq, data }) {
  const call = String(data.subCallId ?? data.callId ?? data.message?.toolCallId);
  if (type === "tool/call" || type === "tool/ptc-dispatch-start") {
    const asked = delegationIn(data.arguments);
    return asked ? { seq, calls: [...step.calls, { call, ...asked }] } : step;
  }
  if (!step.calls.some((known) => known.call === call)) return step;
  const { isError, content } = data.message ?? data;
  /** @type {DelegationMeta | undefined} */
  const meta = data.meta;
  const outcome = isError ? { error: textOf(content) } : { childId: meta?.childId, route: meta?.route ?? undefined };
  return {
    ...step,
    calls: step.calls.map((known) => (known.call === call ? { ...known, ...outcome } : known)),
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

/** @param {{call: Call, family: Family | null}} props */
function Card({ call, family }) {
  const { t, openSession, openBeside } = useApp();
  const pending = call.childId === undefined && call.error === undefined;
  // A foreground call has no result yet, but its child is already listed under its unique name.
  const child = pending
    ? Object.values(family?.children ?? {}).find(({ depth, name }) => depth === 0 && name === call.name)
    : family?.children[call.childId ?? ""];
  /** @type {import("../ui/status.js").Shown | undefined} */
  let state = child?.state;
  if (call.error !== undefined) state = "refused";
  else if (family?.ended.includes(call.childId ?? "")) state = "ended";
  else if (pending) state ??= "starting";

  const name = { type: "button", className: "sat-name", title: t("open"), disabled: !child?.hasSession };
  return h(
    "li",
    { className: "sat-card", "aria-label": call.name, "data-state": state },
    h(Dot, { state }),
    h("button", { ...name, onClick: () => child && openSession(child.id) }, call.name),
    h(Tag, null, call.template),
    h("span", { className: "sat-route" }, child?.route || (typeof call.route === "string" && call.route)),
    state && h(StateLabel, { state }),
    child &&
      h(IconButton, {
        icon: "beside",
        label: t("beside"),
        off: !child.hasSession,
        onClick: () => openBeside(child.id),
      }),
    call.error && h("p", null, call.error),
  );
}

/** @param {{sessionId: string, node: {data: Step}}} props */
function Cards({ sessionId, node }) {
  const { t } = useApp();
  const { view } = useFamily(sessionId);
  const [all, setAll] = useState(false);
  const { calls } = node.data;
  const shown = all ? calls : calls.slice(0, CARDS_SHOWN);
  return h(
    "div",
    { className: "sat sat-cards" },
    h(
      "ul",
      { "aria-label": t("chat.delegations") },
      shown.map((call, index) => h(Card, { key: index, call, family: view })),
    ),
    calls.length > CARDS_SHOWN &&
      h(
        "button",
        { type: "button", className: "sat-link", "aria-expanded": all, onClick: () => setAll(!all) },
        all ? t("less") : t("all", { count: calls.length }),
      ),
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
