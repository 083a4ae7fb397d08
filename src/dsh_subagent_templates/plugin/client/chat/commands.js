/** The slash commands: a card for each `/subagent`, and `/subagents`, which takes the keyboard to the panel. */

import { h, useApp, useFamily } from "../app.js";
import { kept } from "../kept.js";
import { Button } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { Icon } from "../ui/icons.js";
import { Card, madeBetween } from "./card.js";
import { chatNode } from "./nodes.js";

/** @typedef {{seq: number, began: number, args: string, ended?: number, kind?: string, text?: string}} Run */

const KIND = "subagent-templates-command";
const COMMAND = "subagent";

/**
 * @param {Run | null} run
 * @param {any} event
 * @returns {Run | null}
 */
function fold(run, { type, seq, time, data }) {
  if (type === "command/run") return { seq, began: time, args: data.args ?? "" };
  return run && { ...run, ended: time, kind: data.kind, text: data.text };
}

const ofCommand = (/** @type {any} */ { data }) => ({ id: String(data.commandId), role: "start" });

// A row of our own: DSH folds a command's row into a running turn, and hides it in a session with no turn yet.
const definition = {
  kind: KIND,
  target: "chat",
  match: {
    "command/run": (/** @type {any} */ event) => (event.data.name === COMMAND ? ofCommand(event) : null),
    "command/done": ofCommand,
  },
  /** @type {(context: any, match: any) => {run: Run | null}} */
  start: (_context, { event }) => ({ run: fold(null, event) }),
  /** @type {(context: any, match: any) => {run: Run | null}} */
  update: (context, { event }) => ({ run: fold(context.state.run, event) }),
  buildViewNode: (/** @type {any} */ context) =>
    context.state?.run ? chatNode(context, context.state.run.seq, "turn") : null,
};

/** @param {{sessionId: string, node: {data: {run: Run}}}} props */
function CommandCard({ sessionId, node }) {
  const { t, service } = useApp();
  const { view } = useFamily(sessionId);
  const { began, ended, args, kind, text = "" } = node.data.run;
  const refused = kind === "error";
  const child = madeBetween(view, began, ended).find(({ name }) => !refused && text.includes(JSON.stringify(name)));
  const line = `/${COMMAND}${args}`;
  function edit() {
    const input = service("conversation").input.for(service("sessions").scope(sessionId));
    const typed = input.state.getSnapshot().draft;
    input.setDraft(typed && typed !== line ? `${line}\n${typed}` : line);
    input.focus();
  }
  const otherwise = refused ? "refused" : ended ? undefined : "starting";
  return h(
    "div",
    { className: "sat sat-cards" },
    h(
      "ul",
      { "aria-label": t("chat.delegations") },
      h(
        Card,
        { name: child?.name ?? `/${COMMAND}`, template: child?.template, child, otherwise },
        !child && args && h("blockquote", { tabIndex: 0 }, args.trim()),
        refused && h(Refusal, { error: text, past: true }, h(Button, { onClick: edit }, t("command.edit"))),
      ),
    ),
  );
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountCommandCards(ctx, app) {
  app.place(ctx, { name: "conversation.chat.node", key: KIND }, CommandCard);
  app.place(ctx, { name: "conversation.chat.commandview", key: COMMAND }, () => h("i", { className: "sat-replaced" }));
  ctx.effect(() => ctx.uiConversation.events.register(definition));
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountCommands(ctx, app) {
  function description() {
    const folder = app.service("sessions")?.list.getSnapshot().byId[String(kept("session"))]?.cwd;
    const count = folder && app.work(folder).read().view?.waiting;
    return app.t("command.panel") + (count ? ` · ${app.t("work.count", { count })}` : "");
  }
  ctx.effect(() =>
    ctx.commandUi.register({
      name: "subagents",
      description,
      icon: (/** @type {{size?: number}} */ { size }) => h(Icon, { name: "agents", size }),
      available: () => true,
      ui: { kind: "action", run: () => app.openPanel() },
    }),
  );
  app.tellLanguage();
  ctx.effect(() => ctx.locale.subscribe(app.tellLanguage));
  ctx.on("connection/reset", app.tellLanguage);
}
