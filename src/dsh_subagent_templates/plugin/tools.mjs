/** Makes a tool of the host out of one that Python defines. */

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { wellFormed } from "./link.mjs";

const HEAD_START_MS = 100;

/**
 * @param {import("./bridge.mjs").Bridge} bridge
 * @param {import("./protocol.js").ToolDefinition} tool
 * @param {(agent: Dsh.Agent) => unknown} onCall
 * @returns {Dsh.Tool}
 */
export function defineTool(bridge, { name, action, description, parameters, output, parallel, bulky }, onCall) {
  /**
   * The host renders a copy of the value, synchronously, but passes the same arguments object.
   * @type {WeakMap<object, import("./protocol.js").ToolResult>}
   */
  const results = new WeakMap();
  return {
    ...{ name, description, parameters },
    isConcurrencySafe: () => parallel,
    output: {
      schema: output,
      render: (args) => [{ type: "text", text: results.get(args)?.text }],
      presentationMeta: (args) => results.get(args)?.meta,
    },
    async execute(args, exec) {
      if (args === null || typeof args !== "object") throw new Error("The arguments must be a JSON object.");
      const { agent, signal } = exec;
      const key = randomUUID();
      onCall(agent);
      bridge.logs.noteCall(agent.session, key);
      const calls = bridge.gate.callsOf(agent.session);
      /** @type {import("./protocol.js").ToolCall} */
      const call = {
        key,
        action,
        arguments: JSON.stringify(args, wellFormed),
        caller: bridge.sessions.caller(agent),
        bulkyCalls: bulky && !args.run_in_background ? bulkyCalls(bridge, agent) : 1,
        isRepeat: calls.filter((it) => it.name === name).findIndex(({ id }) => id === exec.callId) > 0,
      };
      const result = await bridge.call("tool", call, signal);
      results.set(args, result);
      bridge.gate.noteResult(agent.session, result.text);
      if (result.endsTurn) exec.concludeTurn();
      // Only the last call of a step is followed by the next step. Holding any other would delay its siblings.
      const isLast = calls.at(-1)?.id === exec.callId;
      if (result.yieldsTo && isLast) await headStart(bridge.root, result.yieldsTo, signal);
      return result.value;
    },
  };
}

/**
 * All sessions share one thread, on which the parent's next step would otherwise overtake its new child's first.
 * @param {Dsh.Context} root
 * @param {string} id
 * @param {AbortSignal} signal
 */
async function headStart(root, id, signal) {
  const child = root.get("agents").get(id);
  if (child?.status !== "running" || child.session.requestHeader()) return;
  const asked = new AbortController();
  const undo = root.on("llm/stream", (request, next) => {
    if (request.sessionId === id) setImmediate(() => asked.abort());
    return next();
  });
  await sleep(HEAD_START_MS, null, { signal: AbortSignal.any([signal, asked.signal]) }).catch(() => {});
  undo();
}

/**
 * How many calls of this step can return something long.
 * @param {import("./bridge.mjs").Bridge} bridge
 * @param {Dsh.Agent} agent
 */
function bulkyCalls(bridge, agent) {
  const names = bridge.scopes.of(agent)?.tools.flatMap((tool) => (tool.bulky ? [tool.name] : [])) ?? [];
  const calls = bridge.gate
    .callsOf(agent.session)
    .filter((call) => names.includes(call.name) && !/"run_in_background"\s*:\s*true/.test(call.arguments));
  return Math.max(calls.length, 1);
}
