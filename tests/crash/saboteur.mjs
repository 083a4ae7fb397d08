// Makes a session's next steps go wrong after they have claimed their messages, as orders in a file say.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export function apply(ctx) {
  ctx.on("agent/pre-step", async ({ agent, signal }, next) => {
    const file = join(process.env.DSH_HOME, `sabotage-${agent.id}.json`);
    const [order, ...rest] = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
    if (!order) return next();
    const decision = await next(); // flushes the claim
    writeFileSync(file, JSON.stringify(rest));
    if (order === "fail") throw new Error("sabotaged");
    if (order === "block") return { kind: "reject" };
    if (order === "hang") await new Promise((resolve) => signal.addEventListener("abort", resolve));
    return decision;
  });
}
