/** Has DSH run its confined commands in the sandbox that Python finds, which may be one that DSH cannot use. */

import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** @typedef {{runner: string[], denialSignatures: string[], runnerFailureRules: object[]}} Found */

const INSTANCE = Symbol.for("cordis.original");

/**
 * Whether the user's `sandbox` row names a runner or a provider of its own. We leave that one alone.
 * @param {any} sandbox DSH's service.
 */
export function isUsersOwn(sandbox) {
  const provider = sandbox?.[INSTANCE] ?? sandbox;
  return Boolean(provider) && (provider.constructor.name !== "LocalSandboxProvider" || Boolean(provider.runnerCommand));
}

/**
 * Covers shells, terminals, checks and MCP servers, which all ask that service. Where Python finds nothing, or cannot
 * start, DSH's own choice stands, and DSH runs no command without a sandbox.
 * @param {any} ctx
 * @param {() => string} python Gives the path of our interpreter.
 */
export function confineCommands(ctx, python) {
  if (process.platform !== "linux") return;
  /** @type {Promise<Found | undefined> | undefined} */
  let finding;
  ctx.inject(["sandbox"], (/** @type {any} */ scope) => {
    if (isUsersOwn(scope.sandbox)) return;
    const provider = scope.sandbox[INSTANCE];
    const dshConfine = provider.confine;
    /** @type {(argv: string[], policy: {mode: string, workspaceRoot: string}, signal?: AbortSignal) => Promise<unknown>} */
    provider.confine = async (argv, policy, signal) => {
      const found = await (finding ??= find(python));
      signal?.throwIfAborted();
      if (!found) {
        finding = undefined;
        return dshConfine.call(provider, argv, policy, signal);
      }
      const { runner, ...errors } = found;
      return { argv: [...runner, policy.mode, policy.workspaceRoot, "--", ...argv], enforcement: "full", ...errors };
    };
    scope.effect(() => () => void (provider.confine = dshConfine));
  });
}

/**
 * Not asked over the pipe, so that a person's own shell does not depend on our Python process.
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
