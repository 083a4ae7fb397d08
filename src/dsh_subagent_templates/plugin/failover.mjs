/** When a request fails, asks Python what follows: another route, the same one after a wait, or the turn's end. */

import { treatAsRateLimit } from "./internals.mjs";
import { watchRetryAfter } from "./retry-after.mjs";
import { routeOf } from "./routes.mjs";

/** @import { Advice, Failure, Route } from "./protocol.js" */

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  const retryAfterOf = watchRetryAfter(bridge.root, (id) => {
    const agent = bridge.root.get("agents")?.get(id);
    return agent && bridge.scopes.of(agent)?.failover ? agent : undefined;
  });

  /** @type {Dsh.Events["agent/request-error"]} `next` is DSH's own recovery: retries and compaction. */
  async function onRequestError(event, next) {
    const { agent, turn, step, failure, retryPolicy, signal } = event;
    if (!bridge.scopes.of(agent)?.failover) return next();
    const { code, status, message, providerRetryAfterMs: retryAfterMs = retryAfterOf(agent) } = failure;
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
    if (!(advice.route || advice.retry || advice.giveUp || advice.fail || advice.hold)) {
      // DSH takes some limits per minute for a spent quota.
      if (advice.rateLimit) treatAsRateLimit(event);
      const recovery = await next();
      if (recovery?.kind === "retry") return recovery;
      advice = await ask(true);
    }
    if (advice.hold) bridge.gate.halt(agent, advice.hold);
    if (advice.fail) throw new (await import("@deepseek-ai/dsh-llm")).LlmError(advice.fail, advice.code ?? "UNKNOWN");
    if (advice.route) bridge.scopes.reroute(agent, advice.route);
    return advice.route || advice.retry ? { kind: "retry" } : undefined;
  }

  bridge.root.on("agent/request-error", onRequestError, { prepend: true });
}
