// Runs inside another DSH, and takes away the tools that dsh_patch.py says its agent may not have.

export const inject = ["agents", "tools"];

// A row of one of these may give its tool any name.
const DELEGATING = /dsh-(tool-(subagent|workflow|ralph)|subagent-templates)$/;

/**
 * @typedef {object} Limits
 * @property {string} filter Matches what the template lets through.
 * @property {string} harmless Matches what starts no agent or future turn.
 * @property {string[]} named What the template's `allow` names.
 */

/**
 * @param {any} ctx
 * @param {Limits} limits
 */
export function apply(ctx, limits) {
  ctx.on("agent/created", (/** @type {any} */ { agent }) => limit(ctx, agent, limits));
}

/**
 * @param {any} ctx
 * @param {any} agent
 * @param {Limits} limits
 * @param {string[]} [ours] Tools that pass whatever the limits say.
 */
export function limit(ctx, agent, limits, ours = []) {
  const [filter, harmless] = [new RegExp(limits.filter), new RegExp(limits.harmless)];
  const renamed = [...ctx.get("loader").entries()]
    .filter(({ options }) => DELEGATING.test(options.name))
    .map(({ options }) => options.config?.toolName);
  /** @param {{name: string}} tool */
  const kept = ({ name }) =>
    ours.includes(name) ||
    (filter.test(name) && (limits.named.includes(name) || (harmless.test(name) && !renamed.includes(name))));

  const { tools } = agent.ctx;
  tools.restrict({ deny: [...tools.view(agent).restrictableNames].filter((name) => !kept({ name })) });
  tools.guard((/** @type {{name: string}} */ call) =>
    kept(call) ? undefined : "This subagent may not use that tool.",
  );
  // A restriction misses tools that come later, and those in the agent's own layer.
  agent.ctx.on("system-prompt/assemble", async (/** @type {any[]} */ ...args) => {
    const assembly = await args.at(-1)();
    return { ...assembly, tools: assembly.tools.filter(kept) };
  });
  if (!kept({ name: "run_code" })) tools.presentAs("native");
}
