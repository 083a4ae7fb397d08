/** Starts every top agent in plan mode, which DSH's SDK app has no command for. */

export const inject = ["planMode"];

/** @param {any} ctx */
export function apply(ctx) {
  ctx.on("agent/created", (/** @type {any} */ { agent }) => {
    if (agent.id.startsWith("session-")) ctx.planMode.set(agent, true);
  });
}
