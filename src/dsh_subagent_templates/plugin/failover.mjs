/** When a pooled child's request fails, asks Python for another route. */

import { treatAsRateLimit } from "./internals.mjs";
import { routeOf } from "./routes.mjs";

/** @import { Advice, Failure, Route } from "./protocol.js" */

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  /** @type {Dsh.Events["agent/request-error"]} `next` is DSH's own recovery: retries and compaction. */
  async function onRequestError(event, next) {
    const { agent, turn, step, failure, retryPolicy, signal } = event;
    if (!bridge.scopes.of(agent)?.failover) return next();
    const { code, status, message, providerRetryAfterMs: retryAfterMs } = failure;
    /** @type {Failure} */
    const params = {
      id: agent.id,
      turn,
      step,
      code,
      status,
      message,
      retryAfterMs,
      route: /** @type {Route} */ (routeOf(agent.session.requestHeader()?.config)),
      endless: retryPolicy?.mode === "always",
    };
    /** @type {(final: boolean) => Promise<Advice>} */
    const ask = (final) => bridge.call("request-error", { ...params, final }, signal).catch(() => ({}));

    let advice = await ask(false);
    if (!advice.route && !advice.fail) {
      // DSH takes some limits per minute for a spent quota.
      if (advice.rateLimit) treatAsRateLimit(event);
      const recovery = await next();
      if (recovery?.kind === "retry") return recovery;
      advice = await ask(true);
    }
    if (advice.fail) throw new (await import("@deepseek-ai/dsh-llm")).LlmError(advice.fail, "SUBAGENT_POOL");
    if (!advice.route) return undefined;
    bridge.scopes.reroute(agent, advice.route);
    return { kind: "retry" };
  }

  bridge.root.on("agent/request-error", onRequestError, { prepend: true });
}
