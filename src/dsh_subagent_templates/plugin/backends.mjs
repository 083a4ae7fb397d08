/** Mounts outside backends as a model route, and offers chosen ones to the host's own subagent service. */

import { randomUUID } from "node:crypto";
import { nativeDepthOf } from "./internals.mjs";

/** @import { Bridge } from "./bridge.mjs" */
/** @import { Export, ExportRun, Incoming, RouteRequest, RunOutcome } from "./protocol.js" */

const PROVIDER = "subagent-backend";
/** The agent looks after its own context, so the host must never find a reason to compact. */
const CONTEXT_WINDOW = 1_000_000_000;

/** @type {Dsh.Tool} Puts a tool call that the outside agent has already made into the session's log. */
const ACTIVITY = {
  name: "backend_activity",
  description: "Records what an outside agent does.",
  parameters: { type: "object" },
  output: { schema: { type: "null" }, render: () => [{ type: "text", text: "Run by the agent." }] },
  execute: async () => null,
};

/** @param {Bridge} bridge */
export function mount(bridge) {
  const { root, link } = bridge;
  /** @type {Map<string, {continuing: boolean, undo?: () => unknown}>} Sessions in a turn on this route. */
  const turns = new Map();

  /** @param {Dsh.Request} request */
  async function* stream({ sessionId: id, model: backend, purpose, messages, signal }) {
    const turn = (!purpose && id && turns.get(id)) || { continuing: false };
    if (!purpose && id) turns.set(id, turn);
    /** @type {RouteRequest} */
    const params = { id, backend, purpose, continuing: turn.continuing, messages: sinceLastAnswer(messages) };
    for await (const chunk of step(bridge, params, signal ?? new AbortController().signal)) {
      if (chunk.type === "finish") turn.continuing = chunk.reason.kind === "tool-calls";
      if (chunk.type === "block-end" && chunk.block.type === "tool-call")
        turn.undo = lendActivityTool(/** @type {Dsh.Agent} */ (root.get("agents").get(id)));
      yield chunk;
    }
  }

  /** @type {(provider: string, id: string) => Promise<object>} */
  const resolveModel = async (provider, id) => {
    return { provider, id, name: id, inputModalities: ["text"], context: { contextWindow: CONTEXT_WINDOW } };
  };
  root.inject(["llm"], (ctx) => {
    ctx.llm.registerAdapter([PROVIDER], {
      providerInfo: (id) => ({ id, name: "Subagent backend" }),
      providerRetryPolicy() {},
      imageRequestPricing() {},
      imageRequestTarget() {},
      listModels: async () => [],
      resolveModel,
      prepareCall: async (provider, model) => ({
        model: await resolveModel(provider, model),
        stream,
      }),
      stream,
    });
  });

  /** @type {(id: string, unloaded: boolean) => void} */
  const rest = (id, unloaded) => {
    turns.delete(id);
    link.notify("backend.rest", { id, unloaded });
  };
  root.on("session/event", ({ id }, { type, data }) => {
    if (!turns.has(id)) return;
    if (type === "step/end") turns.get(id)?.undo?.();
    const moved = type === "request/header" && data.header.config.provider !== PROVIDER;
    if (moved || type === "turn/end") rest(id, false);
  });
  root.on("agent/disposed", ({ agent }) => {
    if (bridge.isChild(agent)) rest(agent.id, true);
  });
}

/** Registers `ACTIVITY` for one step only, so that no model is ever offered it. @param {Dsh.Agent} agent */
function lendActivityTool({ ctx: { tools } }) {
  const undos = [tools.register(ACTIVITY)];
  try {
    // Under a preset that calls tools from code, a direct call would show as an error.
    undos.push(tools.presentAs("native"));
  } catch {
    // The session's scope has already chosen.
  }
  return () => undos.splice(0).forEach((undo) => undo());
}

/**
 * Streams one step. If Python dies, the next Python process is asked, which can tell whether the agent got the prompt.
 * It is asked only once, since the backend may be what kills Python.
 * @param {Bridge} bridge
 * @param {RouteRequest} params
 * @param {AbortSignal} signal
 */
async function* step(bridge, params, signal) {
  try {
    yield* bridge.stream("backend.step", params, signal);
  } catch {
    try {
      yield* bridge.stream("backend.step", { ...params, again: true }, signal);
    } catch (cause) {
      const reason = cause instanceof Error ? cause.message : cause;
      throw new Error(`its turn was stopped by a restart of the plugin, which failed again. ${reason}`, { cause });
    }
  }
}

/** @param {Dsh.Message[]} messages */
function sinceLastAnswer(messages) {
  return messages
    .slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
    .filter(({ id, role }) => id && role === "user")
    .map(incoming);
}

/** @type {(message: Dsh.Message) => Incoming} */
const incoming = ({ id, source, content }) => ({
  id,
  kind: source?.kind,
  text: content.map((block) => block.text ?? "").join("\n"),
});

/**
 * Keeps the host's providers equal to Python's list for as long as the row is active.
 * @param {Dsh.Context} row
 * @param {Bridge} bridge
 */
export async function exportBackends(row, bridge) {
  let wanted = await bridge.call("backend.exports", { known: null });
  row.inject(["subagents"], (ctx) => {
    const gone = new AbortController();
    ctx.effect(() => () => gone.abort());
    const follow = async () => {
      while (!gone.signal.aborted) {
        const undos = wanted.map((facts) => offer(ctx, bridge, facts));
        wanted = await bridge.call("backend.exports", { known: wanted }, gone.signal);
        for (const undo of undos) await undo?.();
      }
    };
    follow().catch((error) => gone.signal.aborted || !bridge.link.wanted || bridge.warn(error));
  });
}

/** @type {(ctx: Dsh.With<"subagents">, bridge: Bridge, facts: Export) => Dsh.Undo | undefined} */
function offer(ctx, bridge, facts) {
  /** @type {Dsh.Provider["start"]} */
  const start = async ({ parent, prompt, cwd, label, agentOptions, outputSchema, maxDepth, signal }) => {
    const disposed = new AbortController();
    const ended = AbortSignal.any([signal, disposed.signal]);
    const parentDepth = nativeDepthOf(parent);
    const [backend, caller] = [facts.name, bridge.sessions.caller(parent)];
    /** @type {ExportRun} */
    const params = { backend, caller, prompt, cwd, label, agentOptions, outputSchema, maxDepth, parentDepth };
    /** @type {Promise<RunOutcome>} */
    const result = bridge.call("backend.run", params, ended, { once: true }).catch((error) => ({
      output: [],
      stopReason: ended.aborted ? "aborted" : "error",
      diagnostic: error.message,
    }));
    return { id: randomUUID(), result, dispose: async () => disposed.abort() };
  };
  try {
    return ctx.subagents.registerProvider({ ...facts, start });
  } catch (error) {
    bridge.warn(`backend ${facts.name} cannot be exported (${error}). Give it another name.`);
    return undefined;
  }
}
