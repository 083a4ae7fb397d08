/** Lets the Subagents panel answer a child's questions. DSH's own card stays, and whichever answers first counts. */

import { question } from "./approvals.mjs";
import { withdrawOn } from "./internals.mjs";

/** @typedef {ReturnType<Dsh.Events["user-questions/request"]>} Answers */

/**
 * @param {import("./bridge.mjs").Bridge} bridge
 * @returns {Dsh.Undo}
 */
export function shareQuestions(bridge) {
  /** @type {(agent: Dsh.Agent, questions: Dsh.Question[], signal: AbortSignal) => Answers} */
  async function askPanel(agent, questions, signal) {
    const answers = [];
    for (const one of questions) {
      const { selected = [], custom } = await bridge.call("panel.ask", question(agent, one), signal);
      answers.push({ id: one.id, selected, ...(custom && { custom }) });
    }
    return { answers };
  }

  /** @type {Dsh.Events["user-questions/request"]} */
  function onQuestions(request, next) {
    const { agent, questions } = request;
    if (!agent || !bridge.isChild(agent) || !bridge.root.get("sessionController")) return next();
    const settled = new AbortController();
    const signal = withdrawOn(request, settled.signal);
    const inChat = next();
    const inPanel = askPanel(agent, questions, signal).catch(() => inChat);
    return Promise.race([inChat, inPanel]).finally(() => settled.abort());
  }
  return bridge.root.on("user-questions/request", onQuestions, { prepend: true });
}
