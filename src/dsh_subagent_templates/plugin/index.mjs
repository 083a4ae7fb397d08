/** The plugin's row in a profile. It only hands its configuration to the bridge, which outlives a reload of the row. */

import { readFileSync } from "node:fs";
import z from "@deepseek-ai/schemastery";
import { exportBackends } from "./backends.mjs";
import { Bridge } from "./bridge.mjs";
import { mount as mountRemote } from "./remote.mjs";

export const name = "subagent-templates";
export const inject = [
  "agents",
  "approval",
  "llm",
  "sandboxPolicy",
  "sessionProjections",
  "sessionQuery",
  "sessionTitle",
  "sessions",
  "systemPrompt",
  "tools",
  "workingDirectory",
];

/** @type {{live: string[], fixed: string[]}} The installer writes this from the keys that Python declares. */
const KEYS = JSON.parse(readFileSync(new URL("./keys.json", import.meta.url), "utf8"));

// Anything passes here, so that there is one validator, in Python.
export const Config = z.object({
  ...Object.fromEntries(KEYS.fixed.map((key) => [key, z.any()])),
  ...Object.fromEntries(KEYS.live.map((key) => [key, z.any().volatile()])),
});

/**
 * @param {Dsh.Context} ctx
 * @param {Record<string, {get(): unknown}>} config Only the live keys have `get`.
 */
export async function apply(ctx, config) {
  const bridge = Bridge.of(ctx.root);
  const current = () => ({ ...config, ...Object.fromEntries(KEYS.live.map((key) => [key, config[key].get()])) });
  ctx.effect(() => () => bridge.deactivate());
  await bridge.activate(current());
  ctx.on("loader/volatile-update", () => void bridge.configure(current()).catch(bridge.warn));
  mountRemote(ctx, bridge);
  await exportBackends(ctx, bridge);
}
