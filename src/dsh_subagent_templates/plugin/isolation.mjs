/** Confines commands, fences in children that have a checkout, and has a child's work checked before its turn ends. */

import { isUsersOwn } from "./internals.mjs";
import { interpreter } from "./python.mjs";
import { confineCommands, fence } from "./sandbox.mjs";

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  const { root } = bridge;
  confineCommands(root, interpreter);
  bridge.handle("sandbox.own", () => isUsersOwn(root.get("sandbox")));
  fence(root, (agent) => Boolean(bridge.scopes.of(agent)?.fenced));
  root.on("agent/turn-stopping", async ({ agent, signal }) => {
    const verify = bridge.scopes.of(agent)?.verify;
    if (!verify || !bridge.link.wanted) return;
    const policy = root.get("sandboxPolicy").resolve({ session: agent.session });
    const confined = policy.mode !== "danger-full-access";
    const command = confined ? (await root.get("sandbox").confine(verify, policy, signal)).argv : verify;
    await bridge.call("verify", { id: agent.id, command }, signal);
  });
}
