/** Confines commands in the sandbox that Python finds, and keeps a child's file tools inside its checkout. */

import { execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { promisify } from "node:util";
import { isUsersOwn, replaceConfine } from "./internals.mjs";

/** @typedef {{runner: string[], denialSignatures: string[], runnerFailureRules: object[]}} Found */

/** @typedef {(session: string | undefined, signal?: AbortSignal) => Promise<import("./protocol.js").Wrapping>} Wrap */

export const UNWRAPPED = { options: [], prefix: [] };

/**
 * Shells, terminals, checks and MCP servers all ask DSH's `sandbox` service. Where the user has set it up, or Python
 * finds nothing or cannot start, DSH's own choice stands, and DSH runs no command without a sandbox.
 * @param {Dsh.Context} ctx
 * @param {() => string} python Gives the path of our interpreter.
 * @param {Wrap} [wrap] Says what a session's commands need around them.
 */
export function confineCommands(ctx, python, wrap = async () => UNWRAPPED) {
  /** @type {Promise<Found | undefined> | undefined} */
  let finding;
  /** @type {(mayBeOurs: boolean) => (dshConfine: Dsh.Sandbox["confine"]) => Dsh.Sandbox["confine"]} */
  const confineWith = (mayBeOurs) => (dshConfine) => async (argv, policy, signal) => {
    const [found, { options, prefix }] = await Promise.all([
      mayBeOurs ? (finding ??= find(python)) : undefined,
      wrap(policy.sessionId, signal),
    ]);
    signal?.throwIfAborted();
    if (!found) {
      finding = undefined;
      return dshConfine([...prefix, ...argv], policy, signal);
    }
    const { runner, ...errors } = found;
    const rules = [policy.mode, policy.workspaceRoot, ...options];
    return { argv: [...runner, ...rules, "--", ...argv], enforcement: "full", ...errors };
  };
  ctx.inject(["sandbox"], (scope) => {
    const mayBeOurs = process.platform === "linux" && !isUsersOwn(scope.sandbox);
    scope.effect(() => replaceConfine(scope.sandbox, confineWith(mayBeOurs)));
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
