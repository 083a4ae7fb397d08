// Writes down each folder in which DSH looks for a session's log, and each file that it polls or stops polling.
import { createHook } from "node:async_hooks";
import { appendFileSync } from "node:fs";

export const inject = ["sessionPersistence"];

export function apply(ctx, { record }) {
  const note = (line) => appendFileSync(record, `${line}\n`);
  const polled = new Set();
  createHook({
    init: (id, type) => type === "STATWATCHER" && polled.add(id) && note("polls"),
    destroy: (id) => polled.delete(id) && note("stops"),
  }).enable();
  const logs = ctx.sessionPersistence[Symbol.for("cordis.original")];
  const { resolveGenerationInDirectory } = logs;
  logs.resolveGenerationInDirectory = function (folder, signal) {
    note(`looks ${folder}`);
    return resolveGenerationInDirectory.call(this, folder, signal);
  };
}
