/** Keeps a child's file tools inside its checkout. */

import { realpathSync } from "node:fs";

/**
 * DSH lets its file tools write anywhere in the temporary folders, where the parent's files may be.
 * @param {any} ctx
 * @param {(agent: any) => boolean} isFenced
 */
export function fence(ctx, isFenced) {
  /** @type {(target: any, call: any, next: () => unknown) => unknown} */
  const guard = (target, call, next) => {
    if (!call?.agent || !isFenced(call.agent)) return next();
    const { mode, workspaceRoot } = ctx.get("sandboxPolicy").resolve({ session: call.agent.session });
    if (mode === "danger-full-access" || target.targetKey.startsWith(`${realpathSync(workspaceRoot)}/`)) return next();
    throw new Error(`${target.displayPath} is outside your checkout. Write only in ${workspaceRoot}.`);
  };
  for (const event of ["fs/write-intent", "fs/edit-intent"]) ctx.on(event, guard, { prepend: true });
}
