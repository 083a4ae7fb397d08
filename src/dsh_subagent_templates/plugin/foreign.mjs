/** Tells Python which providers are on the host's subagent service, and runs one for a child. */

import { setTimeout as sleep } from "node:timers/promises";
import { nativeDepthOf, providersOf } from "./internals.mjs";

/** @import { ForeignProvider, ForeignRun, RunOutcome } from "./protocol.js" */

const STOP_WAIT_MS = 5000;

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  const { root } = bridge;
  /**
   * The runs under way, by the session of the child.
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
  root.on("subagent/provider-removed", (name) => {
    // We emit this ourselves for each new session, to take a native tool away, and then the provider stays.
    queueMicrotask(() => root.get("subagents")?.getProvider(name) || announce());
  });

  bridge.handle("foreign.providers", async ({ known }) => {
    if (known === version) await changed.promise;
    return { version, providers: providersOf(root).map(describe) };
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
  root.on("session/event", ({ id }, { type }) => {
    const running = type === "turn/end" && runs.get(id);
    if (running) queueMicrotask(() => running.stop.abort()); // a session cannot be written from its own event
  });
}

/** @type {(provider: Dsh.Provider) => ForeignProvider} */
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
 * @param {Dsh.Context} root
 * @param {ForeignRun} params
 * @param {AbortSignal} signal
 * @returns {Promise<RunOutcome>}
 */
async function run(root, { id, provider, label, prompt, cwd, agentOptions, outputSchema, levels, inherits }, signal) {
  const [child, subagents] = [root.get("agents").get(id), root.get("subagents")];
  if (!child || !subagents) throw new Error("its session is not open, or DSH has no subagent service");
  // The child's own session has the rights that the template left it, but not the parent's conversation.
  const parent = inherits ? parentOf(root, child) : child;
  const depth = nativeDepthOf(parent) + 1;
  const request = {
    ...{ parent, cwd, prompt: [{ type: "text", text: prompt }] },
    ...(agentOptions && { agentOptions }),
    ...(outputSchema && { outputSchema }),
    ...(levels != null && { maxDepth: depth + levels }),
  };
  const activation = await subagents.startActivation({ provider, label, signal, request, delivery: "caller" });
  const dispose = () => void activation.dispose().catch(() => {});
  if (signal.aborted) dispose();
  else signal.addEventListener("abort", dispose);
  return activation.result;
}

/** @type {(root: Dsh.Context, child: Dsh.Agent) => Dsh.Agent} */
function parentOf(root, child) {
  const senders = child.session
    .snapshotEvents()
    .map((it) => it.type === "user/message" && it.data.source?.senderSessionId);
  const parent = root.get("agents").get(senders.find(Boolean) || undefined);
  if (!parent) throw new Error("it reads its parent's conversation, but the parent is not an open DSH session");
  return parent;
}
