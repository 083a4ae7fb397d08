/** Confines commands in the sandbox that Python finds, and keeps a child's file tools inside its checkout. */

import { execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { promisify } from "node:util";
import { isUsersOwn, prefixUnconfined, replaceConfine, replaceMethod } from "./internals.mjs";

/** @typedef {{runner: string[], denialSignatures: string[], runnerFailureRules: object[]}} Found */

/** @typedef {(session: string | undefined, signal?: AbortSignal) => Promise<import("./protocol.js").Wrapping>} Wrap */

/** @typedef {Dsh.Policy & {wrapping?: import("./protocol.js").Wrapping}} Policy A caller of ours may bring its own. */

export const UNWRAPPED = { options: [], prefix: [], outer: [], unconfined: [] };

/**
 * Shells, terminals, checks and MCP servers all ask DSH's `sandbox` service. Where the user has set it up, or Python
 * finds nothing or cannot start, DSH's own choice stands, and DSH runs no command without a sandbox.
 * @param {Dsh.Context} ctx
 * @param {() => string} python Gives the path of our interpreter.
 * @param {Wrap} wrap Says what a session's commands need around them.
 * @returns {() => Promise<string[] | undefined>} Gives the start of a command line in our sandbox, if that works here.
 */
export function confineCommands(ctx, python, wrap) {
  /** @type {Promise<Found | undefined> | undefined} */
  let finding;
  /** @type {(mayBeOurs: boolean) => (dshConfine: Dsh.Sandbox["confine"]) => Dsh.Sandbox["confine"]} */
  const confineWith = (mayBeOurs) => (dshConfine) => async (argv, policy, signal) => {
    const [found, { options, prefix, outer }] = await Promise.all([
      mayBeOurs ? (finding ??= find(python)) : undefined,
      /** @type {Policy} */ (policy).wrapping ?? wrap(policy.sessionId, signal),
    ]);
    signal?.throwIfAborted();
    if (!found) {
      finding = undefined;
      const confined = await dshConfine([...prefix, ...argv], policy, signal);
      return { ...confined, argv: [...outer, ...confined.argv] };
    }
    const { runner, ...errors } = found;
    const rules = [policy.mode, policy.workspaceRoot, ...options];
    return { argv: [...runner, ...rules, "--", ...argv], enforcement: "full", ...errors };
  };
  ctx.inject(["sandbox"], (scope) => {
    const mayBeOurs = process.platform === "linux" && !isUsersOwn(scope.sandbox);
    scope.effect(() => replaceConfine(scope.sandbox, confineWith(mayBeOurs)));
  });
  wrapUnconfined(ctx, wrap);
  return async () => (process.platform === "linux" ? (await (finding ??= find(python)))?.runner : undefined);
}

/**
 * With full access DSH asks no sandbox before it starts a shell, a terminal or the process of `run_code`.
 * @type {(ctx: Dsh.Context, wrap: Wrap) => void}
 */
function wrapUnconfined(ctx, wrap) {
  /** @type {(agent?: Dsh.Agent) => Promise<string[]>} */
  const prefixOf = async (agent) =>
    agent && ctx.get("sandboxPolicy").resolve({ session: agent.session }).mode === "danger-full-access"
      ? (await wrap(agent.id)).unconfined
      : [];
  /** @type {WeakMap<object, string[]>} `spawn` cannot wait, so its prefix is fetched when the tool is called. */
  const forCode = new WeakMap();
  ctx.on("tools/execute", async (call, next) => {
    if (call.agent && ["run_code", "workflow"].includes(call.name)) forCode.set(call.agent, await prefixOf(call.agent));
    return next();
  });
  ctx.inject(["shell"], (scope) => {
    scope.effect(() => prefixUnconfined(scope.shell, async (id, signal) => (await wrap(id, signal)).unconfined));
  });
  ctx.inject(["subprocess"], (scope) => {
    const caller = () => ctx.get("agents")?.currentInitiator();
    scope.effect(() =>
      replaceMethod(scope.subprocess, "spawnTerminal", (spawn) => async (spec) => {
        return spawn({ ...spec, argv: [...(await prefixOf(caller())), ...spec.argv] });
      }),
    );
    scope.effect(() =>
      replaceMethod(scope.subprocess, "spawn", (spawn) => (spec) => {
        const agent = spec.stdio?.control === "pipe" && caller();
        return spawn(agent ? { ...spec, argv: [...(forCode.get(agent) ?? []), ...spec.argv] } : spec);
      }),
    );
  });
}

/**
 * Asks a Python process of its own, so that a person's own shell does not depend on the one behind the pipe.
 * @param {() => string} python
 * @returns {Promise<Found | undefined>}
 */
async function find(python) {
  try {
    const { stdout } = await promisify(execFile)(python(), ["-P", "-m", "dsh_subagent_templates.sandbox"]);
    const found = JSON.parse(stdout);
    return found.runner.length > 0 ? found : undefined;
  } catch {
    return undefined;
  }
}

/**
 * DSH lets its file tools write anywhere in the temporary folders, where the parent's files may be.
 * @param {Dsh.Context} ctx
 * @param {(agent: Dsh.Agent) => boolean} isFenced
 */
export function fence(ctx, isFenced) {
  /** @type {Dsh.Events["fs/write-intent"]} */
  const guard = (target, call, next) => {
    if (!call?.agent || !isFenced(call.agent)) return next();
    const { mode, workspaceRoot } = ctx.get("sandboxPolicy").resolve({ session: call.agent.session });
    if (mode === "danger-full-access" || target.targetKey.startsWith(`${realpathSync(workspaceRoot)}/`)) return next();
    throw new Error(`${target.displayPath} is outside your checkout. Write only in ${workspaceRoot}.`);
  };
  ctx.on("fs/write-intent", guard, { prepend: true });
  ctx.on("fs/edit-intent", guard, { prepend: true });
}
