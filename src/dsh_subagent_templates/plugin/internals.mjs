/**
 * All uses of those parts of DSH that are undocumented, or due to change. A move to a new release starts here.
 * The files in `backends/drivers` load this one from outside a profile, so it cannot import DSH's modules.
 */

import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { dirname } from "node:path";
import { getCallSites } from "node:util";

/** @typedef {Dsh.Inside.CompactionConfig} CompactionConfig */
/** @typedef {Dsh.Inside.FilePage} FilePage */
/** @typedef {Dsh.Inside.Projections} States */

const inside = (/** @type {Dsh.Context} */ ctx) => /** @type {Dsh.Inside.Context} */ (ctx);

/** @type {<T>(service: T) => T} Cordis hands out proxies. A method must be replaced on the instance behind them. */
const instanceOf = (service) => Object(service)[Symbol.for("cordis.original")] ?? service;

// Tools and the prompt

/** @type {Set<string>} The names under which DSH's own packages have registered tools. A reload keeps the set. */
const dshTools = (Object(globalThis)[Symbol.for("dsh-subagent-templates/dsh-tools")] ??= new Set());
/** A file of one of DSH's packages, apart from the two that register the tools of MCP servers and of users' scripts. */
const DSH_FILE = /\/@deepseek-ai\/(?!dsh-mcp-client\/|dsh-cordis-host-runner\/)[^/]+\/(?!node_modules\/)/;

export const isDshTool = (/** @type {string} */ name) => dshTools.has(name);

/**
 * DSH does not record who registered a tool, so this notes the file from which each call of `register` comes.
 * @param {Dsh.Tools} registry The service, or its prototype, before any row has used it.
 */
export function watchRegistrations(registry) {
  const { register } = registry;
  registry.register = function (tool) {
    const files = getCallSites(8).map(({ scriptName }) => scriptName);
    const caller = files.find((file) => file && file !== import.meta.url && !file.includes("/@deepseek-ai/cordis/"));
    if (DSH_FILE.test(caller ?? "")) dshTools.add(tool?.name);
    return register.call(this, tool);
  };
}

/** The same for a row that injects nothing, and so starts before the service does. @param {Dsh.Context} ctx */
export function watchRegistrationsFromStart(ctx) {
  inside(ctx).on(
    "internal/service",
    (name, tools) => name === "tools" && tools && watchRegistrations(instanceOf(tools)),
  );
}

/**
 * `restrict` throws on a name that the agent does not inherit, and only the private `view` says which names those are.
 * @type {(tools: Dsh.Tools, agentOrPreset?: object) => ReturnType<Dsh.Inside.Tools["view"]>}
 */
export const viewOf = (tools, scope) => /** @type {Dsh.Inside.Tools} */ (tools).view(scope);

/**
 * A tool that starts one of DSH's subagents can have any name. It counts as DSH's own whoever registered it.
 * @param {Dsh.Agent} agent
 */
export function noteLaunchers(agent) {
  for (const [name, tool] of viewOf(agent.ctx.tools, agent).visible) {
    if (tool.output?.schema?.properties?.subagentId) dshTools.add(name);
  }
}

/** Gives the names that rows of delegating plugins, ours included, chose for their tools. @param {Dsh.Context} ctx */
export const renamedLaunchers = (ctx) =>
  [...ctx.get("loader").entries()]
    .filter(({ options }) => /dsh-(tool-(subagent|workflow|ralph)|subagent-templates)$/.test(options.name))
    .map(({ options }) => options.config?.toolName);

/**
 * The `standard` preset puts the native `subagent` in each agent's own layer, where no restriction reaches it. The tool
 * goes when it hears that its provider has gone, so we emit that event although the provider stays.
 * @type {(root: Dsh.Context, provider: string) => void}
 */
export const evictNativeTool = (root, provider) => inside(root).emit("subagent/provider-removed", provider);

/** @type {(root: Dsh.Context, provider: string) => void} */
export function restoreNativeTool(root, name) {
  const provider = root.get("subagents")?.getProvider(name);
  if (provider) inside(root).emit("subagent/provider-added", provider);
}

/** Gives DSH's subagent providers. Later releases have no `list`. @param {Dsh.Context} root */
export function providersOf(root) {
  const subagents = inside(root).get("subagents");
  return subagents?.list().flatMap((name) => subagents.getProvider(name) ?? []) ?? [];
}

/** Gives its depth among DSH's own subagents, which DSH keeps in two places. @param {Dsh.Inside.Agent} agent */
export const nativeDepthOf = ({ session, options }) =>
  Math.max(session.header.delegationDepth ?? 0, options.subagentDepth ?? 0);

/** Says whether one section, such as that of `minimal`, is its whole system prompt. @param {Dsh.Agent} agent */
export function hasClosedPrompt(agent) {
  const { layers } = /** @type {Dsh.Inside.SystemPrompt} */ (agent.ctx.systemPrompt);
  return [...layers.merge(agent, (layer) => layer.sections).values()].some((section) => section.complete);
}

/**
 * DSH collects a step's tools before `system-prompt/assemble`. A listener that changes them must assemble once more.
 * @type {(root: Dsh.Context, context: Dsh.AssemblyContext) => Promise<Dsh.Assembly>}
 */
export const assembleAgain = (root, context) => inside(root).get("systemPrompt").assemble(context);

// Requests

/**
 * Sets the route and the reply's cap of each request. In later releases this event cannot change the model.
 * @param {Dsh.Context} root
 * @param {(agent: Dsh.Agent) => import("./protocol.js").Scope | undefined} scopeOf
 */
export function routeRequests(root, scopeOf) {
  /** @type {Dsh.Inside.Events["agent/request"]} */
  const reroute = async ({ agent }, next) => {
    const config = await next();
    const scope = scopeOf(agent);
    if (!scope) return config;
    const moved = scope.route ? { ...config, reasoningEffort: undefined, ...scope.route } : config;
    const merged = { ...moved, maxTokens: scope.maxTokens ?? config.maxTokens };
    return Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== undefined));
  };
  inside(root).on("agent/request", reroute, { prepend: true });
}

/** Makes DSH retry, which it does not for a spent quota. It reads the failure after us. */
export const treatAsRateLimit = (/** @type {Dsh.FailedRequest} */ event) =>
  Object.assign(event, { failure: { ...event.failure, code: "RATE_LIMIT" } });

/**
 * Node's `fetch` gives up after five silent minutes whatever a provider's `timeoutMs` says, and a model on a CPU can
 * take longer to read its prompt. The clients that DSH uses put their timeout in a header, which this gives to Node.
 */
export function honourLongTimeouts() {
  /** @param {unknown} message Its `headers` are names and values in turn. */
  const allowTime = (message) => {
    const { request } = Object(message);
    const headers = Array.isArray(request.headers) ? [...request.headers] : [];
    const at = headers.findIndex((name) => String(name).toLowerCase() === "x-stainless-timeout");
    const seconds = at < 0 ? 0 : Number(headers[at + 1]);
    if (seconds > 300) request.headersTimeout = request.bodyTimeout = seconds * 1000;
  };
  subscribe("undici:request:create", allowTime);
  return () => unsubscribe("undici:request:create", allowTime);
}

// Small context windows

/** DSH caps a reply at the window, less the prompt, less this margin. */
export const MARGIN_TOKENS = 4096;
/** DSH counts the prompt in one way for that cap, and in another for compaction. */
export const CHARS_PER_TOKEN = { cap: 3.5, meter: 4 };
/** What DSH counts for an image when it caps a reply. */
export const IMAGE_CHARS = 4800;
/** What DSH keeps free before it compacts, unless the user has set a headroom. */
export const HEADROOM_TOKENS = 65_536;
/** Before it compacts, DSH takes the middle out of any longer result, even one that the model has not seen. */
export const UNPRUNED_BYTES = 8000;
/** What `read` puts around a page of a file, apart from the path. */
export const PAGE_FRAME_BYTES = 140;

const adaptedEngines = new WeakSet();

/**
 * Makes the agent's compaction engine ask `policy` about each session. The web profile has an engine in each preset,
 * where no patch file reaches it, and an engine has one configuration for all its sessions.
 * @param {Dsh.Context} root
 * @param {Dsh.Agent} agent
 * @param {(config: CompactionConfig, session: Dsh.Session) => CompactionConfig} policy
 */
export function adaptCompaction(root, agent, policy) {
  const ctx = inside(root);
  const engine = instanceOf(ctx.get("agentPresets")?.serviceFor(agent, "compaction") ?? ctx.get("compaction"));
  if (!engine?.config?.modelPolicies || adaptedEngines.has(engine)) return;
  adaptedEngines.add(engine);
  const { compactIfNeeded } = engine;
  engine.compactIfNeeded = (agent, ...rest) => {
    const value = engine.config && policy(engine.config, agent.session);
    return compactIfNeeded.call(Object.create(engine, { config: { value } }), agent, ...rest);
  };
}

/** @type {(call: Dsh.Call, result: Dsh.Result) => FilePage | undefined} The lines from which `read` makes its text. */
export const filePageOf = ({ name }, { value }) =>
  name === "read" && Array.isArray(Object(value).lines) ? /** @type {FilePage} */ (value) : undefined;

// Sessions

/**
 * Reads a picked model, plan mode, or both queues of the inbox. Later releases deprecate `stateOf`.
 * @type {<K extends keyof States>(root: Dsh.Context, session: Dsh.Session, name: K) => States[K]}
 */
export const stateOf = (root, session, name) => inside(root).get("sessionProjections").stateOf(session, name);

/** @type {WeakMap<object, Map<string, string>>} For a store of logs, the log folder of each session being created. */
const newSessionFolders = new WeakMap();

/** For a session's header. The web app runs Git to sum up each turn's changes, but only at depth 0. */
export const NO_TURN_SUMMARIES = { delegationDepth: 1 };

/** @type {Record<string, "exists" | "missing" | "elsewhere" | undefined>} By the code or the name of DSH's error. */
const REFUSALS = {
  SessionAlreadyExistsError: "exists",
  "session/not-found": "missing",
  SESSION_QUERY_SESSION_NOT_FOUND: "missing",
  SessionPersistenceNotFoundError: "missing",
  "session/writer-held": "elsewhere",
  SessionAlreadyOwnedError: "elsewhere",
};

/** Gives the reason for which DSH would not create or open a session. @param {unknown} error */
export const refusalOf = (error) => REFUSALS[Object(error).code] ?? REFUSALS[Object(error).name];

/** Fits an event for a fork. DSH reloads no fork with another's upload marker, unless that is of an older format. */
export const asSeed = (/** @type {Dsh.LogEvent} */ event) =>
  event.type === "session-log-deepseek/delivery-accepted"
    ? { ...event, data: { ...event.data, sessionFormatVersion: 0 } }
    : event;

/**
 * A root session gets the deployment's rights, not its creator's. These events are how DSH sets those of its subagents.
 * @type {(session: Dsh.Session, rights: import("./protocol.js").Rights) => void}
 */
export function setRights(session, { sandbox, approval, reviewed }) {
  const log = /** @type {Dsh.Inside.Session} */ (session);
  log.append("sandbox/mode", { mode: sandbox, source: "delegation" });
  log.append("approval/policy", { policy: approval, source: "delegation" });
  if (reviewed) log.append("permission/preset", { preset: "auto" });
}

/**
 * Disposing of an agent tells every page that its session is gone, though it is still on disk. This changes the id in
 * that event, so an unloaded child keeps its row.
 * @type {(root: Dsh.Context, handle: Dsh.AgentHandle) => Promise<void>}
 */
export function disposeButKeepListed(root, handle) {
  const undo = inside(root).on("internal/dispatch", (_, event, args) => {
    if (event === "api-session/removed" && args[0] === handle.agent.id) args[0] = "subagent-none";
  });
  return handle.dispose().finally(undo);
}

/**
 * DSH makes sure that a new id is free by looking in the log folder of every workspace, and each checkout has left
 * such a folder. Our ids belong to one workspace, so while `create` runs this has DSH look in that one alone.
 * @type {<T>(root: Dsh.Context, header: {id: string, cwd: string}, create: () => Promise<T>) => Promise<T>}
 */
export async function withoutSearchingAllLogs(root, header, create) {
  const logs = instanceOf(inside(root).get("sessionPersistence"));
  const { findLog } = logs;
  const file = logs.locate?.(header)?.path;
  if (!findLog || !file) return create();
  let folders = newSessionFolders.get(logs);
  if (!folders) {
    const known = (folders = new Map());
    newSessionFolders.set(logs, known);
    logs.findLog = function (id, signal) {
      const listProjectDirs = { value: async () => [known.get(id)] };
      return findLog.call(known.has(id) ? Object.create(logs, { listProjectDirs }) : this, id, signal);
    };
  }
  folders.set(header.id, dirname(dirname(file)));
  return create().finally(() => folders.delete(header.id));
}

/**
 * DSH looks for new skills in each of the last 128 projects twenty times a second, and every checkout is a project.
 * This ends that for the agent's own folder. DSH begins again when an agent there next asks for its skills.
 * @type {(root: Dsh.Context, agent: Dsh.Agent) => Promise<unknown>}
 */
export async function stopWatchingSkills(root, agent) {
  const { layers } = instanceOf(inside(root).get("skills")) ?? {};
  const folder = agent.session.header.cwd ?? "";
  const providers = layers ? [layers.global, ...layers.chainLayers(agent)].flatMap((it) => [...it.providers.values()]) : [];
  const closing = providers.flatMap(({ provider: { watchManager } }) => {
    const paths = [...(watchManager?.projects.get(folder) ?? [])];
    watchManager?.projects.delete(folder);
    return paths.map((path) => watchManager?.releaseRoot(path, `project:${folder}`));
  });
  return Promise.all(closing);
}

/**
 * Keeps the end of a job from waking its session: DSH wakes nobody for a job that somebody waits for.
 * @type {(jobs: Dsh.Jobs, job: string, session: string, milliseconds: number) => Promise<unknown>}
 */
export const awaitInSilence = (jobs, job, session, milliseconds) =>
  jobs.wait(job, milliseconds, session).catch(() => {});

/**
 * DSH saves the model that is picked in any session as the default, in the tick in which it logs the pick. This skips
 * that save for the sessions that `isPrivate` names.
 * @type {(ctx: Dsh.Context, isPrivate: (session: Dsh.Session) => boolean) => void}
 */
export function keepPicksPrivate(ctx, isPrivate) {
  let picking = false;
  ctx.effect(() =>
    ctx.root.on("session/event", (session, { type }) => {
      if (String(type) !== "model/selection") return;
      picking = isPrivate(session);
      queueMicrotask(() => (picking = false));
    }),
  );
  ctx.inject([/** @type {never} */ ("agentDefaultModel")], (scope) => {
    const defaults = inside(scope).get("agentDefaultModel");
    if (!defaults) return;
    scope.effect(() => replaceMethod(defaults, "saveSelection", (save) => async (route) => (picking ? undefined : save(route))));
  });
}

/**
 * DSH hides a session that has had no turn, and hands it out as the next new session. This gives it an empty turn,
 * which makes no request.
 * @type {(root: Dsh.Context, agent: Dsh.Inside.Agent) => Promise<void>}
 */
export async function endBlankness(root, agent) {
  if (agent.status !== "idle" || stateOf(root, agent.session, "turnBoundary")?.lastTurn !== 0) return;
  /** @type {Dsh.Events["agent/pre-step"]} DSH would add notes of its own, and ask the model about those. */
  const addNothing = async (step, next) =>
    step.agent.id === agent.id && !step.messages.length ? { kind: "enter", messages: [] } : next();
  const undo = root.on("agent/pre-step", addNothing, { prepend: true });
  agent.wakeDriver?.();
  await agent.whenIdle().finally(undo);
}

/**
 * Makes DSH take its card of a question off the page when `settled` aborts. The later listeners get this very object.
 * @type {(request: {signal?: AbortSignal}, settled: AbortSignal) => AbortSignal}
 */
export const withdrawOn = (request, settled) =>
  (request.signal = request.signal ? AbortSignal.any([request.signal, settled]) : settled);

// Rights

/** Only this English start of an approval's reason says which sandbox is asked for. The model writes the rest. */
export const ESCALATION = /^escalate sandbox to (workspace-write|danger-full-access): /;

/** Says whether the user's row names a runner or a provider of its own. @param {Dsh.Inside.Sandbox} sandbox */
export const isUsersOwn = (sandbox) =>
  Boolean(sandbox) &&
  (instanceOf(sandbox).constructor.name !== "LocalSandboxProvider" || Boolean(sandbox.runnerCommand));

/**
 * DSH has no way to add a runner to its own sandbox provider, so this replaces the provider's `confine`.
 * @type {(sandbox: Dsh.Sandbox, wrap: (original: Dsh.Sandbox["confine"]) => Dsh.Sandbox["confine"]) => Dsh.Undo}
 */
export function replaceConfine(sandbox, wrap) {
  const provider = instanceOf(sandbox);
  const { confine } = provider;
  provider.confine = wrap(confine.bind(provider));
  return () => void (provider.confine = confine);
}

/**
 * DSH asks no plugin before it reads a file or starts a search, so this replaces a method of the service that does it.
 * @type {<T, K extends keyof T>(service: T, name: K, wrap: (original: T[K]) => T[K]) => Dsh.Undo}
 */
export function replaceMethod(service, name, wrap) {
  const instance = instanceOf(service);
  const original = instance[name];
  instance[name] = wrap(Object(original).bind(instance));
  return () => void (instance[name] = original);
}

/** @type {(ctx: Dsh.Context) => string | undefined} The folder of DSH's store for long output, if that is on this disk. */
export const spillRoot = (ctx) => Object(ctx.get("spillStore")).root;

/**
 * DSH keeps the long output of all commands in one folder, and takes another only from a field meant for its tests.
 * @type {<T>(subprocess: object, folder: string | undefined, spawn: () => T) => T}
 */
export function spillingInto(subprocess, folder, spawn) {
  const runtime = Object(instanceOf(subprocess));
  const { internals } = runtime;
  runtime.internals = { ...internals, spillDir: folder };
  try {
    return spawn();
  } finally {
    runtime.internals = internals;
  }
}

/**
 * With full access DSH's shell asks no sandbox, and hands its `executeArgv` a finished list. This puts words before it.
 * @type {(shell: Dsh.Shell, prefixOf: (session?: string, signal?: AbortSignal) => Promise<string[]>) => Dsh.Undo}
 */
export function prefixUnconfined(shell, prefixOf) {
  const executor = instanceOf(shell);
  const { executeArgv } = executor;
  if (!executeArgv) return () => {};
  executor.executeArgv = async function (spec, argv, ...rest) {
    const whole = Array.isArray(argv) ? [...(await prefixOf(spec.sandboxPolicy?.sessionId, spec.signal)), ...argv] : argv;
    return executeArgv.call(this, spec, whole, ...rest);
  };
  return () => void (executor.executeArgv = executeArgv);
}
