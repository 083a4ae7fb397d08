/** Keeps the long output of each session's tools and commands in one folder, so that a child can be shown only its own. */

import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { replaceMethod, spillRoot, spillingInto } from "./internals.mjs";

/**
 * @param {Dsh.Context} ctx
 * @param {(session: string) => string} ownerOf Gives the session in whose folder a session's output belongs.
 */
export function sortSpills(ctx, ownerOf) {
  /** Makes the caller's folder, under the name that DSH's store gives it, so that DSH also clears it out. */
  const callersFolder = () => {
    const [root, caller] = [spillRoot(ctx), ctx.get("agents")?.currentInitiator()];
    if (!root) return undefined;
    const digest = createHash("sha256").update(caller ? ownerOf(caller.id) : "");
    const folder = join(root, `session-${digest.digest("hex").slice(0, 12)}`);
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(join(folder, "in-use"), ""); // any DSH that starts removes the empty folders
    } catch {
      // The command still runs, and DSH says that the whole output is unavailable.
    }
    return folder;
  };
  ctx.inject(["spillStore"], (scope) => {
    scope.effect(() =>
      replaceMethod(scope.spillStore, "saveText", (save) => (text) => {
        return save({ ...text, owner: { sessionId: ownerOf(text.owner.sessionId) } });
      }),
    );
  });
  ctx.inject(["subprocess"], (scope) => {
    scope.effect(() =>
      replaceMethod(scope.subprocess, "spawn", (spawn) => (spec) => {
        return spillingInto(scope.subprocess, callersFolder(), () => spawn(spec));
      }),
    );
    // A terminal's sandbox lasts, and shows only a folder that was there at its start.
    scope.effect(() =>
      replaceMethod(scope.subprocess, "spawnTerminal", (spawn) => (spec) => {
        callersFolder();
        return spawn(spec);
      }),
    );
  });
}
