// The calls that we make into DSH, which ships no declarations with its executable. Only what we use is declared.
// The parts in `Dsh.Inside` are undocumented, and only `plugin/internals.mjs` may name them.

declare namespace Dsh {
  type Undo = () => unknown;
  type Json = Record<string, unknown>;
  type SandboxMode = "read-only" | "workspace-write" | "danger-full-access";

  // Cordis, the plugin framework

  interface Context {
    root: Context;
    get<K extends keyof Services>(name: K): Services[K];
    on<K extends keyof Events>(event: K, listener: Events[K], options?: { prepend: boolean }): Undo;
    effect(start: () => Undo): Undo;
    inject<K extends keyof Services>(names: K[], apply: (ctx: With<K>) => void): unknown;
    plugin(plugin: object, config?: object): PromiseLike<unknown> & { dispose(): Promise<void> };
    provide(name: string, value: unknown): void;
  }

  /** A context into which these services are injected. */
  type With<K extends keyof Services> = Context & { [Name in K]: NonNullable<Services[Name]> };

  /** The optional ones are missing in some profiles, or come from another plugin. */
  interface Services {
    agentPresets?: Presets;
    agents: Agents;
    approval: { effectivePolicy(session: Session): "ask" | "never" };
    commands?: { register(command: Command): Undo };
    credentials?: { resolve(name: string): Promise<{ value: string } | undefined> };
    fs?: Files;
    hmr?: { runExclusive(work: () => Promise<void>): Promise<void> };
    jobs?: Jobs;
    llm: Llm;
    llmQuotaRetry?: { setPool(session: Session, pool: string): unknown; pickRoute(pool: string): Promise<CallConfig> };
    loader: { await(): Promise<unknown>; entries(): Iterable<{ options: Row }> };
    permissionPresets?: { current(session: Session): string };
    profileContext: Profile;
    sandbox: Sandbox;
    sandboxPolicy: { resolve(of: { session: Session }): Policy };
    sessionController?: { resolveAgent(id: string): Promise<{ error?: unknown }> };
    sessionPersistence: { stat(id: string): Promise<object | undefined> };
    sessionProjectionCache?: { write(session: Session): Promise<void> };
    sessionQuery: { observeSession(id: string): Promise<StoredLog> };
    sessionTitle: { get(session: Session): object | undefined; rename(session: Session, title: string): void };
    sessions: { flush(session: Session): Promise<boolean> };
    shell?: Shell;
    skills?: Skills;
    spillStore?: { saveText(text: Spill): Promise<{ locator: string }> };
    subagents?: Subagents;
    subprocess?: { spawn(spec: Spawn): unknown; spawnTerminal(spec: Spawn): Promise<unknown> };
    systemPrompt: SystemPrompt;
    tokenMeter?: { measure(session: Session): { totalTokens: number } };
    tools: Tools;
    workingDirectory: { get(session: Session): string; set(agent: Agent, folder: string): Promise<unknown> };
    workspaceRegistry?: Workspaces;
  }

  /** A listener that may change the answer of the later ones, which `next` gives. */
  type Waterfall<Event, Answer> = (event: Event, next: () => Promise<Answer>) => Promise<Answer>;
  type OfAgent<More = object> = (event: { agent: Agent } & More) => unknown;

  interface Events {
    "agent/assistant-stream": OfAgent;
    "agent/created": OfAgent<{ source: "startup" | "resume" }>;
    "agent/disposed": OfAgent;
    "agent/error": OfAgent;
    "agent/inbox/claimed": OfAgent<{ message: Message }>;
    "agent/inbox/inserted": OfAgent<{ message: Message }>;
    "agent/pre-step": Waterfall<Step, { kind: "enter"; messages: Message[] } | { kind: "reject" }>;
    "agent/request-error": Waterfall<FailedRequest, { kind: "retry" } | undefined>;
    "agent/status": OfAgent<{ status: Agent["status"] }>;
    "agent/turn-stopping": OfAgent<{ signal: AbortSignal }>;
    "approval/request": Waterfall<Approval & { agent: Agent; signal?: AbortSignal }, "allowed-once" | "rejected">;
    "domain/changed": () => unknown;
    "fs/edit-intent": Events["fs/write-intent"];
    "fs/write-intent": (
      target: { targetKey: string; displayPath: string },
      call: { agent?: Agent } | undefined,
      next: () => unknown,
    ) => unknown;
    "llm/stream": (request: Request, next: () => AsyncIterable<Chunk>) => AsyncIterable<Chunk>;
    "loader/volatile-update": () => unknown;
    "session/event": (session: Session, event: LogEvent) => unknown;
    "session/flush": (session: Session) => unknown;
    "subagent/provider-added": (provider: Provider) => unknown;
    "subagent/provider-removed": (name: string) => unknown;
    "system-prompt/assemble": (
      assembly: Assembly,
      context: AssemblyContext,
      next: () => Promise<Assembly>,
    ) => Promise<Assembly>;
    "tools/execute": Waterfall<Call, Result>;
    "tools/post-execute": (call: Call, result: Result, next: () => Promise<ResultDecision>) => Promise<ResultDecision>;
    "user-questions/request": Waterfall<
      { agent?: Agent; questions: Question[]; signal?: AbortSignal },
      { answers: { id: string; selected: string[]; custom?: string }[] }
    >;
  }

  // Profiles

  interface Row {
    id?: string;
    name: string;
    config?: Json;
  }
  type Patch = Row & { insert?: Row[] };

  interface Profile {
    home: string;
    patchPath: string;
    overlays: Patch[];
  }

  interface Presets {
    resolve(id?: string): Promise<{ id: string }>;
    mount(ctx: Context, id: string | undefined): Promise<unknown>;
    composedPreset(ctx: Context): string | undefined;
    acquireScope(id?: string): Promise<{ key: object } & AsyncDisposable>;
  }

  interface Command {
    name: string;
    description: string;
    input: { hint: string };
    handler(use: { agent: Agent; rawInput: string; signal: AbortSignal }): Promise<{ kind: string; text: string }>;
  }

  // Agents and their sessions

  interface Agent {
    id: string;
    ctx: With<"tools" | "systemPrompt">;
    session: Session;
    options: Partial<CallConfig>;
    status: "idle" | "running";
    inbox: Inbox;
    steer(message: Message): void;
    cancel(cause: { kind: "parent" } | { kind: "hook"; reason: string }, options?: { keepInbox: boolean }): void;
    whenIdle(): Promise<void>;
    runMaintenance(work: (signal: AbortSignal) => Promise<void>): Promise<void>;
  }

  interface AgentHandle {
    agent: Agent;
    dispose(): Promise<void>;
  }

  interface Agents {
    get(id: string | undefined): Agent | undefined;
    list(): Agent[];
    /** The agent on whose behalf the running code works. */
    currentInitiator(): Agent | undefined;
    create(options: {
      sessionId: string;
      meta: { cwd: string; agentPreset?: string; isSeeded?: boolean };
      seed?: LogEvent[];
      inheritedEventCount?: number;
      agentOptions: CallConfig;
      setup(ctx: Context, agent: Agent): Promise<void>;
    }): Promise<AgentHandle>;
    resume(options: { resumeSessionId: string; agentOptions?: CallConfig }): Promise<AgentHandle>;
  }

  interface Inbox {
    hasPending: boolean;
    nextStep: Message[];
    nextTurn: Message[];
    splice(queue: "next-step" | "next-turn", start: number, count: number, messages: Message[]): unknown;
    remove(id: string): unknown;
    clear(): void;
  }

  interface Session {
    id: string;
    seq: number;
    header: { cwd?: string; origin?: "subagent"; parentSession?: string };
    inheritedEventCount?: number;
    /** An event of an unknown type would make the log unreadable, so we never append one of our own. */
    append(type: "model/selection", data: CallConfig): unknown;
    snapshotEvents(from?: number): LogEvent[];
    eventAt(seq: number): LogEvent;
    deriveMessages(): Message[];
    requestHeader(): RequestHeader | undefined;
    requestContext(): { contextWindow?: number } | undefined;
  }

  interface StoredLog extends Disposable {
    events: Iterable<LogEvent>;
    inheritedEventCount?: number;
  }

  interface EventData {
    "agent/inbox/spliced": object;
    "approval/asked": Approval & { id: string };
    "approval/decided": { id: string; outcome: string };
    "assistant/message": { message: Message; usage?: Usage };
    "compaction/summary": Partial<CallConfig> & { usage?: Usage };
    "request/header": { header: RequestHeader };
    "session-log-deepseek/delivery-accepted": object;
    "step/end": object;
    "step/start": object;
    "tool/call": { callId: string; arguments: string };
    "tool/ptc-dispatch-start": { subCallId: string; arguments: Json };
    "turn/end": { reason?: { kind: string } };
    "user/message": Message;
  }
  type LogEvent = {
    [Type in keyof EventData]: { type: Type; seq: number; time: number; data: EventData[Type] };
  }[keyof EventData];

  interface Message {
    id: string;
    role: "system" | "user" | "assistant" | "tool";
    content: Block[];
    /** `senderName` is a field of ours, which DSH stores with the rest. */
    source?: { kind: string; senderSessionId?: string | null; senderName?: string | null };
  }

  type ToolCallBlock = { type: "tool-call"; id: string; name: string; arguments: string; text?: never };
  type Block = ToolCallBlock | { type: "text" | "reasoning" | "image"; text?: string; arguments?: never };

  interface Step {
    agent: Agent;
    messages: Message[];
    step: number;
    signal: AbortSignal;
  }

  interface Workspaces {
    archivedSessionIds: string[];
    create(folder: string): Promise<{ attachSession(id: string): Promise<unknown> }>;
    archiveSession(id: string, options: { stopActivity: boolean }): Promise<unknown>;
  }

  interface Job {
    id: string;
    owner?: string;
    label: string;
    status: string;
  }

  interface Jobs {
    list(session: string): Job[];
    wait(job: string, milliseconds: number, session: string): Promise<unknown>;
    kill(job: string, session: string, reason: string): unknown;
  }

  // Models

  interface CallConfig {
    provider: string;
    model: string;
    reasoningEffort?: string | null;
    maxTokens?: number;
  }

  interface RequestHeader {
    config: CallConfig;
    tools?: ToolSchema[];
  }

  interface Request extends CallConfig {
    sessionId?: string;
    /** Absent in a real turn. */
    purpose?: "session-title" | "compaction";
    messages: Message[];
    tools?: ToolSchema[];
    signal?: AbortSignal;
  }

  type Usage = { inputTokens: number; outputTokens: number };

  type Chunk =
    | { type: "block-start" | "text-delta" }
    | { type: "block-end"; block: Block }
    | { type: "usage"; usage: Usage }
    | { type: "finish"; reason: { kind: string; failure?: Failure | null } };

  interface Failure {
    code: string;
    message: string;
    status?: number;
    providerRetryAfterMs?: number;
  }

  interface FailedRequest {
    agent: Agent;
    turn: number;
    step: number;
    readonly failure: Failure;
    retryPolicy?: { mode: string };
    signal: AbortSignal;
  }

  interface ModelInfo {
    context?: { contextWindow?: number };
    reasoning?: { efforts: { id: string }[] };
    /** Set if a tool can be added in the history, which leaves the cached beginning as it is. */
    toolUpdate?: string;
  }

  interface Llm {
    listProviders(): { id: string }[];
    listModels(provider: string): Promise<{ id: string }[]>;
    resolveCallConfig(config: CallConfig): Promise<CallConfig>;
    resolveModelInfo(provider: string, model: string): Promise<ModelInfo>;
    stream(request: Omit<Request, "messages"> & { messages: Omit<Message, "id">[] }): AsyncIterable<Chunk>;
    registerAdapter(providers: string[], adapter: Adapter): Undo;
  }

  interface Adapter {
    providerInfo(id: string): { id: string; name: string };
    providerRetryPolicy(): void;
    imageRequestPricing(): void;
    imageRequestTarget(): void;
    listModels(): Promise<{ id: string }[]>;
    resolveModel(provider: string, model: string): Promise<ModelInfo>;
    prepareCall(provider: string, model: string): Promise<{ model: ModelInfo; stream: Adapter["stream"] }>;
    stream(request: Request): AsyncIterable<Chunk>;
  }

  // Tools and the prompt

  interface ToolSchema {
    name: string;
    description: string;
    parameters: Json;
  }

  interface Tool extends ToolSchema {
    output: {
      schema: Json & { properties?: Json };
      render(args: Json, value: unknown): Block[];
      presentationMeta?(args: Json): unknown;
    };
    isConcurrencySafe?(): boolean;
    /** DSH does not validate `args`. */
    execute(args: Json, call: Call): Promise<unknown>;
  }

  interface Call {
    name: string;
    callId: string;
    arguments?: Json;
    agent: Agent;
    signal: AbortSignal;
    /** Set for a call from inside `run_code`. */
    parent?: unknown;
    concludeTurn(): void;
  }

  interface Result {
    content: Block[];
    value?: unknown;
  }

  interface ResultDecision extends Partial<Result> {
    kind: "accept" | "block";
    additionalContexts?: unknown;
  }

  interface Tools {
    register(tool: Tool): Undo;
    get(name: string, agent: Agent): Tool | undefined;
    /** Throws on a name that the agent does not inherit. */
    restrict(filter: { deny: string[] }): Undo;
    /** `refusal` gives the reason for which a call may not run. */
    guard(refusal: (call: Call) => string | undefined): Undo;
    presentAs(mode: "native"): Undo;
  }

  interface PromptPart {
    name: string;
    order: number;
    text: string;
    interpolate: boolean;
  }

  interface SystemPrompt {
    section(section: PromptPart): Undo;
    context(context: PromptPart & { required: boolean }): Undo;
  }

  interface Assembly {
    sections: { name: string; text: string }[];
    tools: ToolSchema[];
  }

  interface AssemblyContext {
    agent?: Agent;
    signal?: AbortSignal;
  }

  interface Spill {
    owner: { sessionId: string };
    source: { kind: "tool"; toolName: string; callId: string; label: string };
    suggestedName: string;
    content: string;
  }

  interface Skills {
    get(name: string, view: SkillView): Promise<{ content: string; resourceBase?: { path?: string } } | undefined>;
    list(view: SkillView): Promise<{ name: string }[]>;
  }
  type SkillView = { cwd: string; scope?: object };

  // Rights

  interface Policy {
    mode: SandboxMode;
    workspaceRoot: string;
    sessionId?: string;
  }

  type Spawn = { argv: string[]; stdio?: { control?: "pipe" } };
  type FileTarget = { targetKey: string; displayPath: string };
  type FileUse = (target: FileTarget, ...rest: unknown[]) => Promise<unknown>;
  interface Files extends Record<"readText" | "readBytes" | "readByteRange" | "writeText" | "editText", FileUse> {
    sandboxMode?: SandboxMode;
    streamText(target: FileTarget, ...rest: unknown[]): Promise<AsyncIterable<string>>;
  }

  interface Shell {
    sandboxMode?: SandboxMode;
    executeArgv?(spec: { sandboxPolicy?: Policy; signal?: AbortSignal }, argv: unknown, ...rest: unknown[]): unknown;
  }

  interface Sandbox {
    confine(argv: string[], policy: Policy, signal?: AbortSignal): Promise<{ argv: string[] }>;
  }

  interface Approval {
    toolName: string;
    callId?: string;
    reason?: string;
  }

  interface Question {
    id: string;
    question: string;
    detail?: string;
    options?: { label: string; description?: string }[];
    multiSelect?: boolean;
  }

  // DSH's own subagents

  interface RunRequest {
    parent: Agent;
    prompt: Json[];
    cwd: string;
    agentOptions?: { [Key in keyof CallConfig]?: CallConfig[Key] | null };
    outputSchema?: Json;
    maxDepth?: number;
  }

  interface Run {
    result: Promise<{ output: Json[]; stopReason: string }>;
    dispose(): Promise<void>;
  }

  interface Provider {
    name: string;
    capabilities?: { agentOptions?: boolean; outputSchema?: boolean; depthLimit?: boolean };
    inheritsParentContext?: boolean;
    start?: (request: RunRequest & { label?: string; signal: AbortSignal }) => Promise<Run & { id: string }>;
    prepareContinuable?: unknown;
  }

  interface Subagents {
    getProvider(name: string): Provider | undefined;
    registerProvider(provider: Provider): Undo;
    startActivation(options: {
      provider: string;
      label: string;
      signal: AbortSignal;
      request: RunRequest;
      delivery: "caller";
    }): Promise<Run>;
  }

  namespace Inside {
    interface Context extends Dsh.Context {
      get<K extends keyof (Services & Dsh.Services)>(name: K): (Services & Dsh.Services)[K];
      on<K extends keyof Events>(event: K, listener: Events[K], options?: { prepend: boolean }): Undo;
      emit<K extends keyof Events>(event: K, ...args: Parameters<Events[K]>): void;
    }

    interface Services {
      agentDefaultModel?: { saveSelection(route: CallConfig): Promise<void> };
      agentPresets?: { serviceFor(agent: Dsh.Agent, name: "compaction"): Compaction | undefined };
      compaction?: Compaction;
      sessionPersistence: {
        locate?(header: { id: string; cwd: string }): { path?: string } | undefined;
        findLog?(id: string, signal?: AbortSignal): Promise<unknown>;
      };
      skills?: { layers?: { global: SkillLayer; chainLayers(scope: object): SkillLayer[] } };
      sessionProjections: { stateOf<K extends keyof Projections>(session: Dsh.Session, name: K): Projections[K] };
      subagents?: { list(): string[] };
      systemPrompt: { assemble(context: AssemblyContext): Promise<Assembly> };
    }

    interface Events extends Dsh.Events {
      "agent/request": Waterfall<{ agent: Dsh.Agent }, Partial<CallConfig>>;
      "internal/dispatch": (mode: string, event: string, args: unknown[]) => void;
      "internal/service": (name: string, service: Dsh.Tools | undefined) => void;
    }

    interface SkillLayer {
      providers: { values(): Iterable<{ provider: { watchManager?: SkillWatcher } }> };
    }

    interface SkillWatcher {
      projects: Map<string, Set<string>>;
      releaseRoot(path: string, owner: string): Promise<void>;
    }

    interface Projections {
      inbox: Record<"next-step" | "next-turn", Message[]>;
      modelSelection?: { pending?: CallConfig };
      plan?: { active?: boolean; wanted?: boolean };
      turnBoundary?: { lastTurn: number };
    }

    interface Agent extends Dsh.Agent {
      options: Dsh.Agent["options"] & { subagentDepth?: number };
      session: Dsh.Session & { header: { delegationDepth?: number } };
      wakeDriver?(): void;
    }

    interface Session extends Dsh.Session {
      append(type: "model/selection", data: CallConfig): unknown;
      append(type: "sandbox/mode", data: { mode?: SandboxMode; source: "delegation" }): unknown;
      append(type: "approval/policy", data: { policy?: "ask" | "never"; source: "delegation" }): unknown;
      append(type: "permission/preset", data: { preset: "auto" }): unknown;
    }

    interface Tools extends Dsh.Tools {
      view(scope?: object): { visible: Map<string, Tool>; knownNames: Set<string>; restrictableNames: Set<string> };
    }

    interface SystemPrompt extends Dsh.SystemPrompt {
      layers: { merge<T>(agent: Dsh.Agent, pick: (layer: { sections: Map<string, { complete?: boolean }> }) => T): T };
    }

    interface Sandbox extends Dsh.Sandbox {
      runnerCommand?: unknown;
    }

    interface CompactionConfig {
      modelPolicies: CallConfig[];
      thresholdRatio: number;
      headroomTokens: number;
      retainTokens?: number;
      retainRatio: number;
      maxTokens: number;
      compactionRetries: number;
    }

    interface Compaction {
      config?: CompactionConfig;
      compactIfNeeded(agent: Dsh.Agent, ...rest: unknown[]): unknown;
    }

    /** The value of a call of `read`. */
    interface FilePage {
      path: string;
      lines: { number: number; text: string }[];
    }
  }
}

declare module "@deepseek-ai/dsh-app-boot" {
  export function readProfilePatches(program: "dsh", profile: Dsh.Profile): Dsh.Patch[];
  export function reconcileProfilePatches(root: Dsh.Context, patches: Dsh.Patch[], program: "dsh"): Promise<unknown>;
}

declare module "@deepseek-ai/dsh-llm" {
  export class LlmError extends Error {
    constructor(message: string, code: string);
  }
}

declare module "@deepseek-ai/dsh-mcp-client" {
  export function apply(ctx: Dsh.Context, config: object): unknown;
}

declare module "@deepseek-ai/dsh-tools" {
  export const ToolRuntime: { prototype: Dsh.Tools };
}

declare module "@deepseek-ai/dsh-typert-protocol" {
  type Decorator = (method: null, context: { name: string; addInitializer(run: () => void): void }) => void;
  export function Remote(name: string | { mode: "stream" }): Decorator;
  export class RemoteError extends Error {
    constructor(code: string, message: string, details: object);
  }
  export class TypertRemoteService {
    constructor(ctx: Dsh.Context, name: string);
  }
}

declare module "@deepseek-ai/dsh-web-app" {
  export const internals: { openBrowser(address: string): Promise<void> };
}

declare module "@deepseek-ai/schemastery" {
  interface Schema {
    volatile(): Schema;
  }
  const z: { any(): Schema; object(fields: Record<string, Schema>): Schema };
  export default z;
}
