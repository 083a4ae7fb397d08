// Holds up the end of a job and the archiving of a session while a file exists, so that a test can look at a child
// that is half stopped or half deleted.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export function apply(root) {
  for (const [service, method] of [
    ["jobs", "wait"],
    ["workspaceRegistry", "archiveSession"],
  ]) {
    root.inject([service], (ctx) => {
      const prototype = Object.getPrototypeOf(ctx[service]);
      const real = prototype[method];
      prototype[method] = async function (...args) {
        const result = await real.apply(this, args);
        while (existsSync(join(process.env.DSH_HOME, "hold"))) await sleep(50);
        return result;
      };
    });
  }
}
