// Stands in for the plugin that provides `llmQuotaRetry`, and writes down what it is told.
import { appendFileSync } from "node:fs";

export function apply(ctx, { record }) {
  ctx.provide("llmQuotaRetry", {
    pickRoute: async (pool) => (pool === "theirs" ? { provider: "b", model: "y" } : undefined),
    setPool(session, pool) {
      const prompted = session.snapshotEvents().some(({ type }) => type === "agent/inbox/spliced");
      appendFileSync(record, `${JSON.stringify({ session: session.id, pool, prompted })}\n`);
    },
  });
}
