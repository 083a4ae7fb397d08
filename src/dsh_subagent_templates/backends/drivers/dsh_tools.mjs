// Runs inside another DSH, and takes away the tools that dsh_patch.py says its agent may not have.
import { isDshTool, renamedLaunchers, viewOf, watchRegistrationsFromStart } from "../../plugin/internals.mjs";

/**
 * @typedef {object} Limits
 * @property {string} filter Matches the names of the tools that the agent may keep.
 * @property {string[]} dshTools Those of DSH's own tools that it may keep, if `filter` agrees.
 */

/**
 * @param {Dsh.Context} ctx
 * @param {Limits} limits
 */
export function apply(ctx, limits) {
  watchRegistrationsFromStart(ctx);
  ctx.on("agent/created", ({ agent }) => limit(ctx, agent, limits));
}

/**
 * @param {Dsh.Context} ctx
 * @param {Dsh.Agent} agent
 * @param {Limits} limits
 * @param {string[]} [ours] Tools that pass whatever the limits say.
 */
export function limit(ctx, agent, limits, ours = []) {
  const [filter, renamed] = [new RegExp(limits.filter), renamedLaunchers(ctx)];
  /** @param {{name: string}} tool */
  const kept = ({ name }) =>
    ours.includes(name) ||
    (filter.test(name) && (limits.dshTools.includes(name) || !(isDshTool(name) || renamed.includes(name))));

  const { tools } = agent.ctx;
  tools.restrict({ deny: [...viewOf(tools, agent).restrictableNames].filter((name) => !kept({ name })) });
  tools.guard((call) => (kept(call) ? undefined : "This subagent may not use that tool."));
  // A restriction misses tools that come later, and those in the agent's own layer.
  agent.ctx.on("system-prompt/assemble", async (_assembly, _context, next) => {
    const assembly = await next();
    return { ...assembly, tools: assembly.tools.filter(kept) };
  });
  if (!kept({ name: "run_code" })) tools.presentAs("native");
}
