/** When a pooled child's request fails, asks Python for another route. */

import { routeOf } from "./sessions.mjs";

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  /**
   * @param {any} event
   * @param {() => Promise<any>} next
   */
  async function onRequestError({ agent, turn, failure, signal }, next) {
    if (!bridge.scopes.of(agent)?.failover) return next();
    const { code, status, message } = failure;
    const params = { id: agent.id, turn, route: routeOf(agent.session.requestHeader()?.config), code, status, message };
    const { route, fail } = await bridge.call("request-error", params, signal).catch(() => ({}));
    if (fail) throw new Error(fail);
    if (!route) return next();
    bridge.scopes.reroute(agent, route);
    return { kind: "retry" };
  }

  bridge.root.on("agent/request-error", onRequestError, { prepend: true });
}
