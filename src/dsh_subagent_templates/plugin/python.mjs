/** Reaches Python: a process of our own, or the socket of a program that started DSH through the Python API. */

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { Socket, connect } from "node:net";

const TAIL_CHARS = 2000;
const GOODBYE_MS = 5000;
const UNCLAIMED_MS = 10_000;

/**
 * @typedef {object} Channel
 * @property {NodeJS.ReadableStream} input
 * @property {import("node:stream").Writable} output Python exits when this ends.
 * @property {Promise<string>} closed Resolves with the reason.
 */

/** @typedef {Channel & {handles: {ref(): unknown, unref(): unknown}[]}} Sidecar Handles keep DSH from exiting. */

export const isEmbedded = () => Boolean(process.env.DSH_SUBAGENTS_SOCKET);

/** @returns {string} The Python that installed this bundle. */
export const interpreter = () => JSON.parse(readFileSync(new URL("./launch.json", import.meta.url), "utf8")).python;

/** @type {Sidecar | undefined} */
let early;

/** Lets Python do its imports while DSH starts the rows that ours waits for. It ends if ours never starts. */
export function startEarly() {
  if (isEmbedded()) return;
  try {
    early = startSidecar();
  } catch {
    return; // `openChannel` meets the same fault, and reports it
  }
  // `dsh --dump-config-schema` loads the row, starts nothing, and must exit.
  for (const handle of early.handles) handle.unref();
  setTimeout(() => claimEarly()?.output.end(), UNCLAIMED_MS).unref();
}

function claimEarly() {
  const sidecar = early;
  early = undefined;
  for (const handle of sidecar?.handles ?? []) handle.ref();
  return sidecar;
}

/** @returns {Channel} */
export function openChannel() {
  const path = process.env.DSH_SUBAGENTS_SOCKET;
  if (!path) return claimEarly() ?? startSidecar();
  const socket = connect(path);
  const closed = new Promise((resolve) => {
    socket.on("error", (error) => resolve(`the Python program cannot be reached: ${error.message}`));
    socket.on("close", () => resolve("the Python program closed the connection"));
  });
  return { input: socket, output: socket, closed };
}

/** @returns {Sidecar} */
function startSidecar() {
  const python = interpreter();
  // -P keeps the working directory, which may be anybody's repository, off the import path.
  // Detached, so that Ctrl-C reaches the host alone, which then closes the pipe.
  const child = spawn(python, ["-P", "-m", "dsh_subagent_templates.sidecar"], { detached: true });
  let tail = "";
  const closed = new Promise((resolve) => {
    const remedy = "Run `dsh-subagents doctor`.";
    // Before anything can throw: an error event with no listener would end DSH.
    child.on("error", (error) => resolve(`Python (${python}) cannot start: ${error.message}. ${remedy}`));
    child.on("exit", (code, signal) => {
      const how = signal ?? `status ${code}`;
      const done = () => resolve(`Python (${python}) exited with ${how}. ${remedy}\n${tail}`.trim());
      // Its last words may still be in the pipe, which something that it started may hold open.
      child.on("close", done);
      setTimeout(done, 100).unref();
    });
  });
  if (!child.stdin) throw new Error(`Python (${python}) cannot start: DSH has too many open files.`);
  child.stderr.setEncoding("utf8").on("data", (text) => {
    tail = (tail + text).slice(-TAIL_CHARS);
    process.stderr.write(text);
  });
  child.stdin.on("error", () => {});
  child.stdin.on("finish", () => setTimeout(() => child.kill("SIGKILL"), GOODBYE_MS).unref());
  return {
    input: child.stdout,
    output: child.stdin,
    closed,
    handles: [child, ...child.stdio.filter((pipe) => pipe instanceof Socket)],
  };
}
