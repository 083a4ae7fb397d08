/** Confines commands, fences in children that have a checkout, and has a child's work checked before its turn ends. */

import { isUsersOwn, prefixUnconfined } from "./internals.mjs";
import { interpreter } from "./python.mjs";
import { confineCommands, fence, UNWRAPPED } from "./sandbox.mjs";

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  const { root } = bridge;
  const wrap = wrapper(bridge);
  confineCommands(root, interpreter, wrap);
  root.inject(["shell"], (scope) => {
    scope.effect(() => prefixUnconfined(scope.shell, async (session, signal) => (await wrap(session, signal)).prefix));
  });
  bridge.handle("sandbox.own", () => isUsersOwn(root.get("sandbox")));
  bridge.handle("sandbox.confine", async ({ mode, root: workspaceRoot, command }) => {
    return (await root.get("sandbox").confine(command, { mode, workspaceRoot })).argv;
  });
  fence(root, (agent) => Boolean(bridge.scopes.of(agent)?.fenced));
  root.on("agent/turn-stopping", async ({ agent, signal }) => {
    if (!bridge.scopes.of(agent)?.verify || !bridge.link.wanted) return;
    const { mode } = root.get("sandboxPolicy").resolve({ session: agent.session });
    await bridge.call("verify", { id: agent.id, sandbox: mode }, signal);
  });
}

/**
 * Asks Python before each command of a child's. While Python cannot answer, its last answer stands. With none, a
 * command in a checkout fails, since it might run the parent's code.
 * @param {import("./bridge.mjs").Bridge} bridge
 * @returns {import("./sandbox.mjs").Wrap}
 */
function wrapper(bridge) {
  /** @type {WeakMap<object, import("./protocol.js").Wrapping>} */
  const known = new WeakMap();
  return async (session, signal) => {
    const agent = session ? bridge.root.get("agents")?.get(session) : undefined;
    const scope = agent && bridge.scopes.of(agent);
    if (!agent || !scope?.wrapped) return UNWRAPPED;
    try {
      known.set(agent, await bridge.call("wrapping", { id: agent.id }, signal));
    } catch (error) {
      if (scope.fenced && !known.has(agent)) throw error;
    }
    return known.get(agent) ?? UNWRAPPED;
  };
}
