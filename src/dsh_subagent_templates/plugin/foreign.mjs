/** Tells Python which providers are on the host's subagent service, and runs one for a child. */

import { setTimeout as sleep } from "node:timers/promises";

/** @import { ForeignProvider, ForeignRun, RunOutcome } from "./protocol.js" */

const STOP_WAIT_MS = 5000;

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  const { root } = bridge;
  /**
   * By the session of the child.
   * @type {Map<string, {stop: AbortController, ended: Promise<unknown>}>}
   */
  const runs = new Map();
  let version = 0;
  /** @type {PromiseWithResolvers<void>} */
  let changed = Promise.withResolvers();

  const announce = () => {
    version += 1;
    changed.resolve();
    changed = Promise.withResolvers();
  };
  root.on("subagent/provider-added", announce);
  root.on("subagent/provider-removed", (/** @type {string} */ name) => {
    // We emit this ourselves for each new session, to take a native tool away, and then the provider stays.
    queueMicrotask(() => root.get("subagents")?.getProvider(name) || announce());
  });

  bridge.handle("foreign.providers", async ({ known }) => {
    if (known === version) await changed.promise;
    const subagents = root.get("subagents");
    const names = subagents?.list() ?? [];
    return { version, providers: names.map((/** @type {string} */ name) => describe(subagents.getProvider(name))) };
  });

  bridge.handle("foreign.run", (params) => {
    const stop = new AbortController();
    const result = run(root, params, stop.signal);
    const ended = result.catch(() => {}).then(() => runs.get(params.id)?.stop === stop && runs.delete(params.id));
    runs.set(params.id, { stop, ended });
    return result;
  });

  bridge.handle("foreign.stop", async ({ id }) => {
    const running = runs.get(id);
    if (!running) return true;
    running.stop.abort();
    return Promise.race([running.ended.then(() => true), sleep(STOP_WAIT_MS, false, { ref: false })]);
  });

  // A run must not outlast its child's turn, even if Python is no longer there to stop it.
  root.on("session/event", (/** @type {any} */ { id }, /** @type {any} */ { type }) => {
    const running = type === "turn/end" && runs.get(id);
    if (running) queueMicrotask(() => running.stop.abort()); // a session cannot be written from its own event
  });
}

/**
 * @param {any} provider
 * @returns {ForeignProvider}
 */
function describe({ name, capabilities, inheritsParentContext, prepareContinuable }) {
  return {
    name: String(name),
    agentOptions: Boolean(capabilities?.agentOptions),
    outputSchema: Boolean(capabilities?.outputSchema),
    depthLimit: Boolean(capabilities?.depthLimit),
    inheritsParentContext: Boolean(inheritsParentContext),
    seedsSession: prepareContinuable !== undefined,
  };
}

/**
 * Settles once the provider has released the run.
 * @param {any} root
 * @param {ForeignRun} params
 * @param {AbortSignal} signal
 * @returns {Promise<RunOutcome>}
 */
async function run(root, { id, provider, label, prompt, cwd, agentOptions, outputSchema, levels, inherits }, signal) {
  const child = root.get("agents").get(id);
  // The child's own session has the rights that the template left it, but not the parent's conversation.
  const parent = inherits ? parentOf(root, child) : child;
  const depth = Math.max(parent.session.header.delegationDepth ?? 0, parent.options.subagentDepth ?? 0) + 1;
  const request = {
    ...{ parent, cwd, prompt: [{ type: "text", text: prompt }] },
    ...(agentOptions && { agentOptions }),
    ...(outputSchema && { outputSchema }),
    ...(levels != null && { maxDepth: depth + levels }),
  };
  const subagents = root.get("subagents");
  const activation = await subagents.startActivation({ provider, label, signal, request, delivery: "caller" });
  const dispose = () => void activation.dispose().catch(() => {});
  if (signal.aborted) dispose();
  else signal.addEventListener("abort", dispose);
  return activation.result;
}

/**
 * @param {any} root
 * @param {any} child
 */
function parentOf(root, child) {
  const prompt = child.session
    .snapshotEvents()
    .find((/** @type {any} */ { type, data }) => type === "user/message" && data.source?.senderSessionId);
  const parent = root.get("agents").get(prompt?.data.source.senderSessionId);
  if (!parent) throw new Error("it reads its parent's conversation, but the parent is not an open DSH session");
  return parent;
}
