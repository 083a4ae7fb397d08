/** Confines commands, fences in children that have a checkout, and has a child's work checked before its turn ends. */

import { hideFiles } from "./hiding.mjs";
import { isUsersOwn } from "./internals.mjs";
import { interpreter } from "./python.mjs";
import { confineCommands, fence, UNWRAPPED } from "./sandbox.mjs";
import { sortSpills } from "./spills.mjs";

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  const { root } = bridge;
  const runner = confineCommands(root, interpreter, wrapper(bridge));
  hideFiles(root, runner, (agent) => {
    const child = answerable(bridge, agent);
    return child && bridge.call("hidden", { id: child.id }, undefined, bridge.patience(child));
  });
  sortSpills(root, (session) => answerable(bridge, root.get("agents")?.get(session))?.id ?? session);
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
 * The child whose limits hold for this agent: itself, or the one whose workflow or the like has started it.
 * @type {(bridge: import("./bridge.mjs").Bridge, agent: Dsh.Agent | undefined) => Dsh.Agent | undefined}
 */
function answerable(bridge, agent) {
  if (!agent || bridge.scopes.of(agent)?.wrapped) return agent;
  const { origin, parentSession } = agent.session.header;
  return origin === "subagent" ? answerable(bridge, bridge.root.get("agents").get(parentSession)) : undefined;
}

/**
 * Asks Python before each command of a child's. While Python cannot answer, its last answer stands. With none, the
 * command fails, since it might read a secret or run the parent's code.
 * @param {import("./bridge.mjs").Bridge} bridge
 * @returns {import("./sandbox.mjs").Wrap}
 */
function wrapper(bridge) {
  /** @type {WeakMap<object, import("./protocol.js").Wrapping>} */
  const known = new WeakMap();
  return async (session, signal) => {
    const agent = session ? answerable(bridge, bridge.root.get("agents")?.get(session)) : undefined;
    if (!agent) return UNWRAPPED;
    try {
      known.set(agent, await bridge.call("wrapping", { id: agent.id }, signal));
    } catch (error) {
      if (!known.has(agent)) throw error;
    }
    return known.get(agent) ?? UNWRAPPED;
  };
}
