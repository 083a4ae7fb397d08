/**
 * Lets a session work in a small context window. DSH's own figures suit 131,072 tokens or more: it keeps 65,536 free
 * before it compacts, lets one tool result take 12,500, and shortens a reply to a single token rather than refuse.
 */

import { cutResult } from "./cutting.mjs";
import * as dsh from "./internals.mjs";

/** From this window on, DSH is left alone. */
const LARGE = 131_072;
/** Below this window, DSH's tools alone take most of the room. */
const TINY = 24_576;
/** Parts of a top session's prompt that are long and seldom needed. */
const LUXURIES = ["workflow", "tool:workflow", "schedule_create", "schedule_update"];

const LEAST_RESULT_BYTES = 600;
const LEAST_REPLY_TOKENS = 512;

/** The longest prompt that leaves an eighth of the window for the reply. @param {number} window */
const promptTokens = (window) => Math.max(Math.floor(window - dsh.MARGIN_TOKENS - window / 8), 1);

/** @param {number} window */
const meterThreshold = (window) => (promptTokens(window) * dsh.CHARS_PER_TOKEN.cap) / dsh.CHARS_PER_TOKEN.meter;

/** @param {Dsh.Message[]} messages */
const charsOf = (messages) =>
  messages
    .flatMap((message) => message.content)
    .reduce((sum, it) => sum + (it.type === "image" ? dsh.IMAGE_CHARS : (it.text ?? it.arguments ?? "").length), 0);

/** The window from which children's results get their share. @param {number | undefined} window */
export const usableWindow = (window) => (window && window < TINY ? promptTokens(window) : window);

/**
 * Python has yet to cut children's results to their share: a quarter of the window, at 3 bytes a token.
 * @param {Dsh.Message[]} messages
 * @param {number} window
 */
function arrivingChars(messages, window) {
  const fromChildren = charsOf(messages.filter(({ source }) => source?.senderName));
  return charsOf(messages) - fromChildren + Math.min(fromChildren, (Number(usableWindow(window)) / 4) * 3);
}

export class Windows {
  /**
   * Per session, the characters of the messages that its next step brings, which DSH's meter has yet to see.
   * @type {WeakMap<object, number>}
   */
  #arriving = new WeakMap();
  #bridge;

  /** @param {import("./bridge.mjs").Bridge} bridge */
  constructor(bridge) {
    const { root } = (this.#bridge = bridge);
    root.on("agent/pre-step", this.#beforeStep.bind(this), { prepend: true });
    root.on("tools/post-execute", this.#afterTool.bind(this));
    root.on("llm/stream", this.#beforeRequest.bind(this));
  }

  /**
   * The tools and sections to leave out of a top session's prompt. A child's template decides that for the child.
   * @param {Dsh.ModelInfo | undefined} model
   */
  omitted(model) {
    return (model?.context?.contextWindow ?? LARGE) < TINY ? LUXURIES : [];
  }

  /** Gives the window of its latest request, if that is a small one. @param {Dsh.Session | undefined} session */
  #windowOf(session) {
    const window = session?.requestContext()?.contextWindow ?? LARGE;
    return this.#bridge.row === "on" && window < LARGE ? window : undefined;
  }

  /** @type {Dsh.Events["agent/pre-step"]} */
  #beforeStep({ agent, messages }, next) {
    const { root, warn } = this.#bridge;
    try {
      const window = this.#windowOf(agent.session);
      if (window) {
        this.#arriving.set(agent.session, arrivingChars(messages, window));
        dsh.adaptCompaction(root, agent, (config, session) => this.#policy(config, session));
      }
    } catch (error) {
      warn(error);
    }
    return next();
  }

  /**
   * The compaction policy that fits a session's window. A headroom or a policy that the user has set stands.
   * @param {import("./internals.mjs").CompactionConfig} config
   * @param {Dsh.Session} session
   */
  #policy(config, session) {
    const window = this.#windowOf(session);
    if (!window || config.headroomTokens !== dsh.HEADROOM_TOKENS) return config;
    const { provider, model } = session.requestHeader()?.config ?? {};
    if (config.modelPolicies.some((it) => it.provider === provider && it.model === model)) {
      return config;
    }
    const threshold = meterThreshold(window) - (this.#arriving.get(session) ?? 0) / dsh.CHARS_PER_TOKEN.meter;
    const retained = window < TINY ? 0 : (config.retainTokens ?? window * config.retainRatio);
    return {
      ...config,
      thresholdRatio: Math.min(config.thresholdRatio, Math.max(threshold, 2) / window),
      // The threshold has room for the reply already, so DSH must not take the reply's cap off again.
      headroomTokens: -window,
      retainTokens: Math.max(Math.floor(Math.min(retained, threshold / 4)), 0),
      maxTokens: Math.min(config.maxTokens, Math.floor(window / 4)),
      // A second pass would pay to sum up the summary.
      compactionRetries: 0,
    };
  }

  /** @type {Dsh.Events["tools/post-execute"]} */
  async #afterTool(exec, result, next) {
    const decision = await next();
    const { agent } = exec;
    const window = this.#windowOf(agent?.session);
    // A call from inside `run_code` answers a program, not the model.
    if (!window || exec.parent || decision.kind !== "accept" || "value" in decision) return decision;
    const { root, scopes, warn } = this.#bridge;
    // Python has cut these to size, and counts them as delivered.
    if (scopes.of(agent)?.tools?.some(({ name, bulky }) => bulky && name === exec.name)) return decision;
    try {
      const shown = { ...result, content: decision.content ?? result.content };
      const cut = await cutResult(root, exec, shown, this.#resultBytes(agent.session, window));
      return cut ? { kind: "accept", additionalContexts: decision.additionalContexts, ...cut } : decision;
    } catch (error) {
      warn(error);
      return decision;
    }
  }

  /**
   * A call's share of what is free now or, if that is more, of half of what a compaction would free.
   * @param {Dsh.Session} session
   * @param {number} window
   */
  #resultBytes(session, window) {
    const { root, gate } = this.#bridge;
    const threshold = meterThreshold(window) * dsh.CHARS_PER_TOKEN.meter;
    const system = session.deriveMessages().filter(({ role }) => role === "system");
    const fixed = charsOf(system) + JSON.stringify(session.requestHeader()?.tools ?? []).length;
    const used = (root.get("tokenMeter")?.measure(session).totalTokens ?? Infinity) * dsh.CHARS_PER_TOKEN.meter;
    const calls = Math.max(gate.callsOf(session).length, 1);
    const afterCompaction = Math.min((threshold - fixed) / 2 / calls, dsh.UNPRUNED_BYTES);
    // A tenth stays free for the messages that DSH adds to a step.
    const now = (threshold * 0.9 - used) / calls;
    return Math.floor(Math.max(now, afterCompaction, LEAST_RESULT_BYTES));
  }

  /** @type {Dsh.Events["llm/stream"]} Fails a request that would leave the model no room to answer, unsent. */
  #beforeRequest({ provider, model, sessionId, messages, tools = [], purpose }, next) {
    const window = purpose ? undefined : this.#windowOf(this.#bridge.root.get("agents")?.get(sessionId)?.session);
    if (!window) return next();
    const tokens = Math.ceil((charsOf(messages) + JSON.stringify(tools).length) / dsh.CHARS_PER_TOKEN.cap);
    const needed = tokens + dsh.MARGIN_TOKENS + LEAST_REPLY_TOKENS;
    if (needed <= window) return next();
    const count = (/** @type {number} */ number) => number.toLocaleString("en");
    const canCompact = messages.some(({ role }) => role === "assistant");
    return failure(
      // DSH answers the first code with a compaction and another try.
      canCompact ? "CONTEXT_WINDOW_EXCEEDED" : "CONTEXT_WINDOW_TOO_SMALL",
      `${provider}/${model} has a context window of ${count(window)} tokens, and this request needs about ` +
        `${count(needed)}, so it was not sent. Shorten the task or its instructions, or give the server a larger ` +
        "window and run `dsh-subagents models add` again.",
    );
  }
}

/** @type {(code: string, message: string) => AsyncGenerator<Dsh.Chunk>} */
async function* failure(code, message) {
  yield { type: "finish", reason: { kind: "error", failure: { code, message } } };
}
