// Runs inside the DSH of a `dsh-sdk` child, and applies what dsh_sdk.py decided.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { hideFiles } from "../../plugin/hiding.mjs";
import { setRights, watchRegistrationsFromStart } from "../../plugin/internals.mjs";
import { confineCommands, fence } from "../../plugin/sandbox.mjs";
import { sortSpills } from "../../plugin/spills.mjs";
import { limit } from "./dsh_tools.mjs";

/**
 * @param {Dsh.Context} ctx
 * @param {{address: string, sandbox: Dsh.SandboxMode, instructions: string, limits: import("./dsh_tools.mjs").Limits,
 *   fenced: boolean, python: string, session: string, tools: Dsh.ToolSchema[],
 *   wrapping: import("../../plugin/protocol.js").Wrapping}} config
 */
export function apply(ctx, config) {
  let linked = false;
  watchRegistrationsFromStart(ctx);
  const { options, outer } = config.wrapping;
  const runner = confineCommands(
    ctx,
    () => config.python,
    async () => config.wrapping,
  );
  hideFiles(ctx, runner, async () => {
    const { stdout } = await promisify(execFile)(outer[0], outer.slice(1), { maxBuffer: Infinity });
    return { ...JSON.parse(stdout), options };
  });
  sortSpills(ctx, () => config.session);
  fence(ctx, () => config.fenced);

  ctx.on("agent/created", async ({ agent }) => {
    const loose = /** @type {const} */ (["shell", "fs"]).find((name) => ctx.get(name) && !ctx.get(name)?.sandboxMode);
    if (loose && config.sandbox !== "danger-full-access") {
      const remedy = "take out the patch that replaces it, or delegate with full access";
      throw new Error(`its ${loose} has no sandbox, so it cannot be held to ${config.sandbox}: ${remedy}`);
    }
    setRights(agent.session, { sandbox: config.sandbox, approval: "never" });
    const ours = linked ? [] : config.tools.map(({ name }) => name);
    const taken = ours.find((name) => agent.ctx.tools.get(name, agent));
    if (taken) throw new Error(`it has a tool of its own named ${taken}: rename the function`);
    limit(ctx, agent, config.limits, ours);
    // Any later agent was started by a tool that the template allows.
    if (linked) return;
    linked = true;
    const text = config.instructions;
    if (text) agent.ctx.systemPrompt.section({ name: "deployment:persona-prefix", order: 0, text, interpolate: false });
    // Connecting comes last: it tells Python that all of the above holds.
    const call = await link(config.address, agent);
    for (const tool of config.tools) {
      agent.ctx.tools.register({
        ...tool,
        output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text: String(text) }] },
        execute: (args) => call(tool.name, args),
      });
    }
  });
}

/**
 * @param {string} address
 * @param {Dsh.Agent} agent
 * @returns {Promise<(tool: string, args: unknown) => Promise<string>>} Calls a tool. Python answers in order.
 */
async function link(address, agent) {
  const interrupt = () => agent.cancel({ kind: "parent" });
  const socket = connect(address).unref();
  await once(socket, "connect");
  /** @type {((reply: {text: string, worked: boolean}) => void)[]} */
  const waiting = [];
  createInterface({ input: socket })
    .on("error", interrupt)
    .on("line", (line) => {
      const message = JSON.parse(line);
      if (message.interrupt) interrupt();
      else if ("steer" in message) socket.write(`${JSON.stringify({ steered: steer(agent, message.steer) })}\n`);
      else waiting.shift()?.(message);
    });
  return (tool, args) =>
    new Promise((resolve, reject) => {
      waiting.push(({ text, worked }) => (worked ? resolve(text) : reject(new Error(text))));
      socket.write(`${JSON.stringify({ tool, arguments: args })}\n`);
    });
}

/**
 * @param {Dsh.Agent} agent
 * @param {string} text
 */
function steer(agent, text) {
  if (agent.status !== "running") return false;
  const source = { kind: "user" };
  agent.steer({ id: randomUUID(), role: "user", content: [{ type: "text", text }], source });
  return true;
}
