/** Answers Python's questions about routes, presets and keys. */

import { viewOf } from "./internals.mjs";
import { tryRoute } from "./trial.mjs";
import { usableWindow } from "./windows.mjs";

/** @type {(config?: Partial<Dsh.CallConfig>) => import("./protocol.js").Route | undefined} */
export const routeOf = (config) =>
  config?.provider && config.model
    ? { provider: config.provider, model: config.model, reasoningEffort: config.reasoningEffort }
    : undefined;

/**
 * @param {Dsh.Context} root
 * @returns {Partial<import("./pipe.js").Handlers>}
 */
export function routeMethods(root) {
  return {
    "route.resolve": async (route) =>
      /** @type {import("./protocol.js").Route} */ (routeOf(await root.get("llm").resolveCallConfig(route))),

    "route.list": async () => {
      const llm = root.get("llm");
      // One provider's fault must not hide the others.
      const listed = async (/** @type {{id: string}} */ { id }) => {
        const models = await llm.listModels(id).catch(() => []);
        return [id, models.map((model) => model.id)];
      };
      return Object.fromEntries(await Promise.all(llm.listProviders().map(listed)));
    },

    "route.efforts": async ({ provider, model }) => {
      const { reasoning } = await root.get("llm").resolveModelInfo(provider, model);
      return reasoning?.efforts.map((effort) => effort.id) ?? [];
    },

    "route.window": async ({ provider, model }) =>
      usableWindow((await root.get("llm").resolveModelInfo(provider, model)).context?.contextWindow),

    "route.try": (route) => tryRoute(root.get("llm"), route),

    "route.foreignPool": async ({ pool }) => {
      const plugin = root.get("llmQuotaRetry");
      return { mounted: Boolean(plugin), route: routeOf(await plugin?.pickRoute(pool)) };
    },

    "preset.resolve": async ({ preset }) => (await root.get("agentPresets")?.resolve(preset ?? undefined))?.id,

    "preset.tools": async ({ preset }) => {
      const lease = await root.get("agentPresets")?.acquireScope(preset ?? undefined);
      try {
        return [...viewOf(root.get("tools"), lease?.key).knownNames];
      } finally {
        await lease?.[Symbol.asyncDispose]();
      }
    },

    "host.settled": async () => void (await root.get("loader").await()),

    credential: async ({ name }) => (await root.get("credentials")?.resolve(name))?.value ?? process.env[name],
  };
}
