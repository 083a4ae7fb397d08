// Another plugin, with providers of its own. A prompt is an order to them, and they write down what happens.
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export const inject = ["subagents", "sandboxPolicy"];

const NONE = { agentOptions: false, agentPreset: false, outputSchema: false, depthLimit: false };
const ALL = { agentOptions: true, agentPreset: false, outputSchema: true, depthLimit: true };

export function apply(ctx, { record }) {
  const note = (event, prompt, more) => appendFileSync(record, `${JSON.stringify({ event, prompt, ...more })}\n`);
  const undos = {};

  async function work(order, signal) {
    if (order.remove) await undos[order.remove]();
    if (order.add) offer(order.add, NONE);
    if (order.deaf) while (!existsSync(order.deaf)) await sleep(20);
    if (order.hold && !signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
    if (order.reject) throw new Error(order.reject);
    if (signal.aborted) return { output: [], stopReason: "aborted" };
    return order.result ?? { output: [{ type: "text", text: order.say ?? "done" }], stopReason: "completed" };
  }

  async function start({ prompt: [{ text }], parent, signal, ...request }) {
    const order = JSON.parse(text);
    if (order.refuse) throw new Error(order.refuse);
    const { mode } = ctx.sandboxPolicy.resolve({ session: parent.session });
    note("start", text, { ...request, parent: parent.id, mode });
    return { id: crypto.randomUUID(), result: work(order, signal), dispose: async () => note("dispose", text) };
  }

  function offer(name, capabilities, more = { start }) {
    undos[name] = ctx.subagents.registerProvider({ name, capabilities, inheritsParentContext: false, ...more });
  }

  offer("plain", NONE);
  offer("able", ALL);
  offer("fickle", NONE);
  offer("heir", NONE, { start, inheritsParentContext: true });
  offer("seeder", ALL, { prepareContinuable: async () => ({}) });
}
