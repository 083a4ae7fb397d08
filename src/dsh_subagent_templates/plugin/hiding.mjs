/** Keeps the files that Python names from all that DSH reads for a child: its file tools, searches and instructions. */

import { constants } from "node:fs";
import { open, readlink, realpath, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { replaceMethod } from "./internals.mjs";

/** @import { HiddenFiles } from "./protocol.js" */

/** These have the variables and the open files of DSH itself. */
const NEVER = /^\/(proc|dev(?!\/shm))(\/|$)/;
/** ripgrep ends with status 2 for a file that it may not open, and DSH would then drop all that it has found. */
const QUIETLY = `exec 3>&1; said=$("$@" 2>&1 >&3); status=$?
[ $status = 2 ] && [ -z "$said" ] && exit 0; printf %s "$said" >&2; exit $status`;

/**
 * @param {Dsh.Context} ctx
 * @param {() => Promise<string[] | undefined>} runner Gives the start of a command line in our sandbox.
 * @param {(agent: Dsh.Agent | undefined) => Promise<HiddenFiles> | undefined} hiddenFrom
 */
export function hideFiles(ctx, runner, hiddenFrom) {
  const hiddenNow = () => hiddenFrom(ctx.get("agents")?.currentInitiator());
  ctx.inject(["fs"], (scope) => {
    for (const name of /** @type {const} */ (["readText", "readBytes", "readByteRange"])) {
      scope.effect(() =>
        replaceMethod(scope.fs, name, (read) => async (target, ...rest) => {
          const file = await pin(target, await hiddenNow());
          return read(file.target, ...rest).finally(file.close);
        }),
      );
    }
    scope.effect(() =>
      replaceMethod(scope.fs, "streamText", (stream) => async (target, ...rest) => {
        const hidden = await hiddenNow();
        if (!hidden) return stream(target, ...rest);
        return (async function* () {
          const file = await pin(target, hidden);
          try {
            yield* await stream(file.target, ...rest);
          } finally {
            await file.close();
          }
        })();
      }),
    );
    // The result of a write shows what the file held before.
    for (const name of /** @type {const} */ (["writeText", "editText"])) {
      scope.effect(() =>
        replaceMethod(scope.fs, name, (write) => async (target, ...rest) => {
          const hidden = await hiddenNow();
          if (hidden && (await isHidden(hidden, target.targetKey))) throw refusal(target.displayPath);
          if (hidden?.guarded.some((folder) => target.targetKey.startsWith(`${folder}/`))) {
            throw new Error(`${target.displayPath} belongs to DSH or its plugin, which subagents may not change.`);
          }
          return write(target, ...rest);
        }),
      );
    }
  });
  confineSearches(ctx, runner, hiddenFrom);
}

/** @type {typeof hideFiles} DSH starts ripgrep outside any sandbox. */
function confineSearches(ctx, runner, hiddenFrom) {
  /** @type {WeakMap<object, string[]>} What goes before ripgrep, for each agent that has searched. */
  const prefixes = new WeakMap();
  ctx.inject(["subprocess"], (scope) => {
    scope.effect(() =>
      replaceMethod(scope.subprocess, "spawn", (spawn) => (spec) => {
        const agent =
          spec.argv[1] === "--no-config" && spec.argv[2] === "--json" && ctx.get("agents").currentInitiator();
        const prefix = agent && prefixes.get(agent);
        if (!prefix) return spawn(spec);
        const [ripgrep, ...rest] = spec.argv;
        return spawn({ ...spec, argv: [...prefix, "/bin/sh", "-c", QUIETLY, "-", ripgrep, "--no-messages", ...rest] });
      }),
    );
  });
  ctx.on("tools/execute", async (call, next) => {
    const hidden = call.name === "grep" && (await hiddenFrom(call.agent));
    if (!hidden) return next();
    const folder = ctx.get("workingDirectory").get(call.agent.session);
    const wanted = String(call.arguments?.path ?? ".");
    if (await isHidden(hidden, resolve(folder, wanted))) throw refusal(wanted);
    const start = await runner();
    if (start) prefixes.set(call.agent, [...start, "read-only", folder, ...hidden.options, "--"]);
    const result = await next();
    // For a machine without our sandbox, and for a link that the sandbox knows nothing of.
    /** @type {{path: string}[]} */
    const matches = Object(result.value).matches ?? [];
    const closed = new Set();
    for (const path of new Set(matches.map((it) => it.path))) {
      if (await isHidden(hidden, resolve(folder, path))) closed.add(path);
    }
    return closed.size ? { ...result, value: { matches: matches.filter(({ path }) => !closed.has(path)) } } : result;
  });
}

/**
 * Opens the file and judges what was opened, since a command could put a link in its place after a test of the path.
 * @param {Dsh.FileTarget} target
 * @param {HiddenFiles | undefined} hidden
 */
async function pin(target, hidden) {
  if (hidden && (await isHidden(hidden, target.targetKey))) throw refusal(target.displayPath);
  if (!hidden || process.platform !== "linux") return { target, close: async () => {} };
  const file = await open(target.targetKey, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  const targetKey = `/proc/self/fd/${file.fd}`;
  if (
    isMarked(hidden, (await readlink(targetKey)).replace(/ \(deleted\)$/, "")) ||
    (await isLinked(hidden, targetKey))
  ) {
    await file.close();
    throw refusal(target.displayPath);
  }
  return { target: { ...target, targetKey }, close: () => file.close() };
}

/** @type {(hidden: HiddenFiles, path: string) => Promise<boolean>} */
const isHidden = async (hidden, path) =>
  isMarked(hidden, await realpath(path).catch(() => path)) || isLinked(hidden, path);

/** @type {(hidden: HiddenFiles, realPath: string) => boolean} */
function isMarked({ marks }, path) {
  if (NEVER.test(path)) return true;
  while (!Object.hasOwn(marks, path) && path !== dirname(path)) path = dirname(path);
  return marks[path] === true;
}

/** @type {(hidden: HiddenFiles, path: string) => Promise<boolean>} Whether it is another name of a hidden file. */
async function isLinked({ inodes }, path) {
  const status = inodes.length > 0 && (await stat(path, { bigint: true }).catch(() => undefined));
  return Boolean(status && inodes.includes(`${status.dev}:${status.ino}`));
}

const refusal = (/** @type {string} */ path) =>
  new Error(`${path} is hidden from subagents. Go on without it, or tell your parent that you need it.`);
