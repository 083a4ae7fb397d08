/** Connects one agent to one MCP server, through DSH's own client. */

import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** @import { Launch } from "./protocol.js" */

const SHORTEST_SECRET = 6;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** @type {(seconds: number) => number} */
export const milliseconds = (seconds) => Math.min(Math.ceil(seconds * 1000), LONGEST_TIMER_MS);

/**
 * Resolves once the server's tools are registered. Its errors hold no secret.
 * @param {Dsh.Context} root
 * @param {Dsh.Agent} agent
 * @param {string} serverName
 * @param {Launch} launch
 * @param {AbortSignal} signal
 * @returns {Promise<{dispose(): Promise<void>}>}
 */
export async function connect(root, agent, serverName, launch, signal) {
  const client = await import("@deepseek-ai/dsh-mcp-client");
  const values = await valuesOf(root, launch);
  // Without the session, a server gets no view of the checkout. It may hold secrets, so it must not run the child's code.
  const wrapping = { options: launch.options, outer: launch.outer, prefix: [], unconfined: launch.unconfined };
  const policy = { ...root.get("sandboxPolicy").resolve({ session: agent.session }), sessionId: undefined, wrapping };
  const confined = Boolean(launch.command) && launch.sandbox && policy.mode !== "danger-full-access";
  const argv =
    confined && launch.command
      ? (await root.get("sandbox").confine(launch.command, policy, signal)).argv
      : launch.command && [...launch.unconfined, ...launch.command];
  const folder = await mkdtemp(join(tmpdir(), "dsh-server-"));
  const late = AbortSignal.timeout(milliseconds(launch.startSeconds));
  let fiber;
  try {
    const [command, ...args] = [...launch.keeper, folder, ...(argv ?? [])];
    const transport = argv
      ? { transport: "stdio", command, args, env: { ...values, ...launch.marks }, cwd: launch.cwd }
      : { transport: "streamable-http", url: launch.url, headers: values };
    const toolCallTimeoutMs = milliseconds(launch.callSeconds);
    fiber = agent.ctx.plugin(client, { ...transport, serverName, toolCallTimeoutMs, failOnStartupError: true });
    await unlessAborted(fiber, AbortSignal.any([signal, late]));
    return { dispose: fiber.dispose.bind(fiber) };
  } catch (error) {
    const timedOut = late.aborted;
    await fiber?.dispose();
    const lastWords = await readFile(join(folder, "last-words"), "utf8").catch(() => "");
    const parts = [
      timedOut ? `it did not answer within its \`startSeconds\`, ${launch.startSeconds}.` : `${causeOf(error)}.`,
      confined && `It ran in the ${policy.mode} sandbox: if it must write elsewhere, give it \`sandbox: false\`.`,
      lastWords.trim() && `The end of its output:\n${lastWords.trim()}`,
    ];
    const secrets = [...Object.values(values), ...new URL(launch.url ?? "none:").searchParams.values()];
    throw new Error(withoutSecrets(parts.filter(Boolean).join(" "), secrets));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/**
 * A command's variables, or a URL's headers.
 * @param {Dsh.Context} root
 * @param {Launch} launch
 */
async function valuesOf(root, { given, lookedUp, token, url }) {
  /** @type {(name: string) => Promise<string | undefined>} */
  const lookUp = async (name) => {
    const value = (await root.get("credentials")?.resolve(name))?.value ?? process.env[name];
    if (url && !value) throw new Error(`${name} is not set: set it in DSH's environment.`);
    return value;
  };
  /** @type {Record<string, string>} */
  const values = {};
  for (const [key, name] of Object.entries(lookedUp)) {
    const value = await lookUp(name);
    if (value !== undefined) values[key] = value;
  }
  if (token) values.Authorization = `Bearer ${await lookUp(token)}`;
  return { ...values, ...given };
}

/**
 * @param {PromiseLike<unknown>} work
 * @param {AbortSignal} signal
 */
function unlessAborted(work, signal) {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
    work.then(() => resolve(undefined), reject);
  });
}

/** @type {(error: unknown) => string} The message of the innermost error, which says most. */
const causeOf = (error) =>
  (Object(error).cause && causeOf(Object(error).cause)) || String(Object(error).message ?? error);

/**
 * @param {string} text
 * @param {string[]} secrets
 */
function withoutSecrets(text, secrets) {
  // Each word of a secret is hidden too, since a server may repeat a token without its `Bearer`.
  const pieces = secrets.flatMap((secret) => [secret, ...secret.split(/\s+/)]).sort((a, b) => b.length - a.length);
  for (const piece of pieces) if (piece.length >= SHORTEST_SECRET) text = text.replaceAll(piece, "[hidden]");
  return text.replace(/(:\/\/[^\s/:@]*:)[^\s/]+@/g, "$1[hidden]@").slice(0, 3000);
}
