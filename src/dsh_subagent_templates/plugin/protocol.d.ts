// Made from host/methods.py by types/generate.py.

export interface PythonMethods {
  "initialize": { params: Hello; result: Welcome };
  "configure": { params: Configure; result: Configured };
  "retire": { params: Nothing; result: null };
  "attach": { params: Attach; result: Scope | null };
  "archived": { params: SessionIds; result: null };
  "scope": { params: NextRequest; result: Scope };
  "admit": { params: NextStep; result: Admission };
  "native-usage": { params: NativeUsage; result: null };
  "request-error": { params: Failure; result: Advice };
  "cache-wait": { params: SharedBeginning; result: number };
  "linger": { params: SessionId; result: null };
  "wrapping": { params: SessionId; result: Wrapping };
  "hidden": { params: SessionId; result: HiddenFiles };
  "verify": { params: Verification; result: null };
  "tool": { params: ToolCall; result: ToolResult };
  "server.launch": { params: ServerName; result: Launch };
  "unequipped": { params: Unequipped; result: string };
  "approvals.ask": { params: Asking; result: Decision };
  "panel.call": { params: PanelCall; result: unknown };
  "panel.command": { params: PanelCommand; result: string };
  "panel.ask": { params: Asking; result: Decision };
  "backend.exports": { params: KnownExports; result: Array<Export> };
  "backend.run": { params: ExportRun; result: RunOutcome };
}

export interface PythonNotifications {
  "detach": { params: SessionId };
  "changed": { params: Hint };
  "approvals.denied": { params: Asking };
  "backend.rest": { params: Rest };
}

export interface PythonStreams {
  "panel.watch": { params: unknown; result: unknown };
  "backend.step": { params: RouteRequest; result: BlockStart | TextDelta | BlockEnd | UsageChunk | Finish };
}

export interface BridgeMethods {
  "skills.read": { params: SkillQuery; result: Skills };
  "servers.end": { params: SessionId; result: null };
  "approvals.take": { params: TakeApprovals; result: null };
  "session.create": { params: NewSession; result: "open" | "elsewhere" | "missing" | "archived" };
  "session.open": { params: OpenSession; result: "open" | "elsewhere" | "missing" | "archived" };
  "session.ended": { params: SessionIds; result: Record<string, boolean | null> };
  "session.read": { params: ReadLog; result: Page | null };
  "session.send": { params: SendMessages; result: boolean };
  "session.peek": { params: PeekLog; result: Array<Record<string, unknown>> };
  "session.stop": { params: StopSession; result: Array<string> };
  "session.unload": { params: UnloadSession; result: boolean };
  "session.title": { params: TitleSession; result: null };
  "session.close": { params: SessionId; result: null };
  "session.caller": { params: SessionId; result: Caller };
  "route.resolve": { params: Route; result: Route };
  "route.list": { params: Nothing; result: Record<string, Array<string>> };
  "route.efforts": { params: Route; result: Array<string> };
  "route.window": { params: Route; result: number | null };
  "route.try": { params: Route; result: Tried };
  "route.foreignPool": { params: PoolName; result: PoolPick };
  "preset.resolve": { params: PresetId; result: string | null };
  "preset.tools": { params: PresetId; result: Array<string> };
  "host.settled": { params: Nothing; result: null };
  "sandbox.confine": { params: Confinement; result: Array<string> };
  "sandbox.own": { params: Nothing; result: boolean };
  "credential": { params: CredentialName; result: string | null };
  "patch.locate": { params: Nothing; result: PatchPlace };
  "patch.effective": { params: Nothing; result: Record<string, unknown> };
  "patch.apply": { params: Nothing; result: null };
  "foreign.providers": { params: KnownVersion; result: ForeignProviders };
  "foreign.run": { params: ForeignRun; result: RunOutcome };
  "foreign.stop": { params: SessionId; result: boolean };
}

export interface Admission {
  hold?: string | null;
  cut?: Record<string, string>;
  defer?: Array<string>;
  add?: Array<InboxMessage>;
}

export interface Advice {
  route?: Route | null;
  retry?: boolean;
  giveUp?: boolean;
  fail?: string | null;
  code?: string | null;
  hold?: string | null;
  rateLimit?: boolean;
}

export interface AgentOptions {
  provider?: string | null;
  model?: string | null;
  reasoningEffort?: string | null;
  maxTokens?: number | null;
}

export interface Asking {
  kind: "approval" | "question";
  id: string;
  text: string;
  tool?: string;
  arguments?: Record<string, unknown>;
  sandbox?: "read-only" | "workspace-write" | "danger-full-access" | null;
  planning?: boolean;
  options?: Record<string, string>;
  multiple?: boolean;
}

export interface Attach {
  id: string;
  resumed: boolean;
}

export interface BlockEnd {
  type: "block-end";
  index: number;
  block: TextBlock | ReasoningBlock | ToolCallBlock;
}

export interface BlockStart {
  type: "block-start";
  index: number;
  blockType: "text" | "tool-call";
}

export interface Caller {
  id: string;
  root: string;
  cwd: string;
  rights: Rights;
  route?: Route | null;
  preset?: string | null;
  seq?: number;
  attended?: boolean;
  planning?: boolean;
}

export interface Claimed {
  id: string;
  kind?: string | null;
}

export interface Configure {
  config?: unknown;
  lastGood?: unknown;
}

export interface Configured {
  usable: boolean;
  problems: Array<string>;
}

export interface Confinement {
  mode: "read-only" | "workspace-write";
  root: string;
  command: Array<string>;
}

export interface CredentialName {
  name: string;
}

export interface Decision {
  granted?: boolean;
  selected?: Array<string>;
  custom?: string | null;
}

export interface DelegationMeta {
  childId: string;
  name: string;
  template: string;
  route?: string | null;
  receipt?: string | null;
  returned?: Array<Returned> | null;
}

export interface Export {
  name: string;
  inheritsParentContext: boolean;
  capabilities: ExportCapabilities;
}

export interface ExportCapabilities {
  agentOptions: boolean;
  agentPreset: boolean;
  outputSchema: boolean;
  depthLimit: boolean;
}

export interface ExportRun {
  backend: string;
  caller: Caller;
  label?: string | null;
  prompt: Array<Record<string, unknown>>;
  cwd: string;
  agentOptions?: AgentOptions | null;
  outputSchema?: Record<string, unknown> | null;
  parentDepth: number;
  maxDepth?: number | null;
}

export interface Failure {
  id: string;
  turn: number;
  step?: number;
  route: Route;
  code?: string | null;
  status?: number | null;
  message: string;
  retryAfterMs?: number | null;
  endless?: boolean;
  final?: boolean;
}

export interface Finish {
  type: "finish";
  reason: FinishReason;
}

export interface FinishReason {
  kind: "stop" | "max-tokens" | "tool-calls" | "error";
  failure?: StepError | null;
}

export interface ForeignProvider {
  name: string;
  agentOptions: boolean;
  outputSchema: boolean;
  depthLimit: boolean;
  inheritsParentContext: boolean;
  seedsSession: boolean;
}

export interface ForeignProviders {
  version: number;
  providers: Array<ForeignProvider>;
}

export interface ForeignRun {
  id: string;
  provider: string;
  label: string;
  prompt: string;
  cwd: string;
  agentOptions?: AgentOptions | null;
  outputSchema?: Record<string, unknown> | null;
  levels?: number | null;
  inherits: boolean;
}

export interface Fork {
  of: string;
  before: number;
}

export interface Gist {
  before: number;
  after: number;
  trouble?: "interrupted" | "restart" | "max-tokens" | "failed" | "budget.step" | "budget.time" | "budget.token" | "budget.cost" | "budget.tree" | "budget.shared" | "no-price" | "check" | "check-put-off" | "gave-up" | "schema" | "text-call" | "loop" | "stalled" | "start" | "gone" | "blocked" | "unfollowed" | "restarts" | "lost-jobs" | "stop-all" | "pool" | "context" | "quota" | "rate-limit" | "key" | "no-key" | "server" | "network" | "rejected" | null;
  route?: string | null;
  movedFrom?: Array<string> | null;
  tokens: number;
  cost?: string | null;
  seconds: number;
  estimated?: boolean | null;
  hasWorkBelow?: boolean | null;
  verified?: boolean | null;
  doubt?: "edited" | "stale" | null;
  calls?: number | null;
  files?: number | null;
  jobs?: number | null;
}

export interface Hello {
  protocol: number;
  home: string;
  epoch?: string;
}

export interface HiddenFiles {
  marks: Record<string, boolean>;
  inodes: Array<string>;
  guarded: Array<string>;
  options: Array<string>;
}

export interface Hint {
  id: string;
  urgent: boolean;
}

export interface InboxMessage {
  id: string;
  role: "user";
  content: Array<TextBlock>;
  source: Source;
}

export interface Incoming {
  id: string;
  kind?: string | null;
  text: string;
}

export interface KnownExports {
  known: Array<Export> | null;
}

export interface KnownVersion {
  known: number | null;
}

export interface Launch {
  command?: Array<string> | null;
  keeper: Array<string>;
  options: Array<string>;
  outer: Array<string>;
  unconfined: Array<string>;
  cwd: string;
  sandbox: boolean;
  url?: string | null;
  given: Record<string, string>;
  marks: Record<string, string>;
  lookedUp: Record<string, string>;
  token?: string | null;
  startSeconds: number;
  callSeconds: number;
  idleSeconds: number;
}

export interface NativeUsage {
  key: string;
  owner: string;
  route: Route;
  usage: Record<string, unknown>;
  requestBytes?: number | null;
  replyBytes?: number;
}

export interface NewSession {
  id: string;
  title: string;
  root: string;
  cwd: string;
  preset?: string | null;
  route: Route;
  rights: Rights;
  fork?: Fork | null;
  foreignPool?: string | null;
  inCheckout?: boolean;
  summarised?: boolean;
}

export interface NextRequest {
  id: string;
  root?: string | null;
  native?: boolean;
  owner?: string | null;
  attended?: boolean;
  route?: Route | null;
  picked?: boolean;
  sandbox?: "read-only" | "workspace-write" | "danger-full-access" | null;
}

export interface NextStep {
  id: string;
  owner?: string | null;
  number?: number;
  claimed?: Array<Claimed>;
  route?: Route | null;
  compacted?: boolean;
  given?: number;
}

export interface Nothing {
}

export interface OpenSession {
  id: string;
  route?: Route | null;
}

export interface Page {
  events: Array<Record<string, unknown>>;
  next: number;
  running: boolean;
  archived: boolean;
  calls: Array<string>;
  inbox?: Record<string, Array<string>>;
  route?: Route | null;
  requests?: Array<Record<string, unknown>>;
  jobs: number;
  quiet: number;
}

export interface PanelCall {
  key: string;
  request?: unknown;
}

export interface PanelCommand {
  key: string;
  session: string;
  text: string;
}

export interface PatchPlace {
  file: string;
  overlaid: boolean;
}

export interface PeekLog {
  id: string;
  fields: Record<string, Array<string>>;
  before: number | null;
}

export interface PoolName {
  pool: string;
}

export interface PoolPick {
  mounted: boolean;
  route?: Route | null;
}

export interface PresetId {
  preset: string | null;
}

export interface ReadLog {
  id: string;
  after: number | null;
}

export interface ReasoningBlock {
  type: "reasoning";
  text: string;
}

export interface Rest {
  id: string;
  unloaded: boolean;
}

export interface Returned {
  source: Source;
  lines: number;
}

export interface Rights {
  sandbox?: "read-only" | "workspace-write" | "danger-full-access";
  approval?: "ask" | "never";
  reviewed?: boolean;
}

export interface Route {
  provider: string;
  model: string;
  reasoningEffort?: string | null;
}

export interface RouteRequest {
  id?: string | null;
  backend: string;
  purpose?: string | null;
  continuing: boolean;
  again?: boolean;
  messages: Array<Incoming>;
}

export interface RunOutcome {
  output: Array<Record<string, unknown>>;
  stopReason: string;
  structured?: unknown;
  diagnostic?: string | null;
}

export interface Scope {
  tools: Array<ToolDefinition>;
  hide: Array<string>;
  evict: Record<string, string>;
  filter?: string | null;
  dshTools?: Array<string> | null;
  omit?: Array<string> | null;
  persona?: string | null;
  context?: string | null;
  forkNote?: string | null;
  briefing?: string | null;
  servers?: Array<string> | null;
  lent?: Array<string> | null;
  lack?: string | null;
  maxTokens?: number | null;
  failover?: boolean;
  unaskedSteps?: number | null;
  fenced?: boolean;
  wrapped?: boolean;
  verify?: Array<string> | null;
  linger?: boolean;
  gate?: "none" | "light" | "ask" | "strict";
  route?: Route | null;
}

export interface SendMessages {
  id: string;
  messages: Array<InboxMessage>;
  after: number;
}

export interface ServerName {
  id: string;
  name: string;
}

export interface SessionId {
  id: string;
}

export interface SessionIds {
  ids: Array<string>;
}

export interface SharedBeginning {
  route: Route;
  characters: number;
}

export interface Skill {
  name: string;
  text: string;
  folder?: string | null;
}

export interface SkillQuery {
  names: Array<string>;
  folders: Array<string>;
  preset?: string | null;
}

export interface Skills {
  found: Array<Skill>;
  known: Array<string>;
}

export interface Source {
  kind: string;
  form: "relay" | "notice";
  senderSessionId?: string | null;
  senderName?: string | null;
  recipientName?: string | null;
  summary?: string | null;
  stalled?: boolean | null;
  gist?: Gist | null;
}

export interface StepError {
  code: string;
  message: string;
}

export interface StepTokens {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  totalTokens: number;
}

export interface StopSession {
  id: string;
  reason: string | null;
  turn: boolean;
}

export interface TakeApprovals {
  answers: boolean;
}

export interface TextBlock {
  type: "text";
  text: string;
}

export interface TextDelta {
  type: "text-delta";
  index: number;
  text: string;
}

export interface TitleSession {
  id: string;
  title: string;
}

export interface ToolCall {
  key: string;
  action: string;
  arguments: string;
  caller: Caller;
  bulkyCalls?: number;
  isRepeat?: boolean;
}

export interface ToolCallBlock {
  type: "tool-call";
  id: string;
  name: string;
  arguments: string;
}

export interface ToolDefinition {
  name: string;
  action: string;
  description: string;
  parameters: Record<string, unknown>;
  output: Record<string, unknown>;
  parallel: boolean;
  bulky: boolean;
  forForks?: boolean;
}

export interface ToolResult {
  value: unknown;
  text: string;
  meta?: Record<string, unknown>;
  endsTurn?: boolean;
  yieldsTo?: string | null;
}

export interface Tried {
  text: string;
  called: boolean;
  hasUsage: boolean;
  cutOff: boolean;
  error?: string | null;
}

export interface Unequipped {
  id: string;
  cause: string;
}

export interface UnloadSession {
  id: string;
  after: number;
}

export interface UsageChunk {
  type: "usage";
  usage: StepTokens;
}

export interface Verification {
  id: string;
  sandbox: "read-only" | "workspace-write" | "danger-full-access";
}

export interface WaitMeta {
  receipts: Array<string>;
  returned: Array<Returned>;
}

export interface Welcome {
  fields: Record<string, Array<string>>;
}

export interface Wrapping {
  options: Array<string>;
  prefix: Array<string>;
  outer: Array<string>;
  unconfined: Array<string>;
}
