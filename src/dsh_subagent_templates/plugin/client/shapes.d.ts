// Made from panel/requests.py by types/generate.py.

export interface Actions {
  "start": { params: StartChild; result: null };
  "message": { params: MessageChild; result: null };
  "answer": { params: AnswerQuestion; result: null };
  "interrupt": { params: InterruptChild; result: null };
  "delete": { params: DeleteChild; result: null };
  "hand-back": { params: HandBack; result: null };
  "details": { params: ShowDetails; result: Details };
  "changes": { params: ShowChanges; result: Review };
  "merge": { params: MergeChild; result: MergeAnswer };
  "discard": { params: DiscardChanges; result: null };
  "undo": { params: UndoAction; result: null };
  "merge-all": { params: MergeAll; result: Array<Refused> };
  "long-text": { params: ReadLongText; result: string };
  "stop-all": { params: StopAll; result: null };
  "continue-all": { params: ContinueAll; result: null };
  "search": { params: FindChildren; result: Array<string> };
  "templates": { params: ListTemplates; result: Array<TemplateChoice> };
  "tools": { params: ListTools; result: Array<string> };
  "check": { params: CheckDraft; result: Array<ShownProblem> };
  "settings-sync": { params: SyncDraft; result: Synced };
  "settings-files": { params: FindFiles; result: FilePage };
  "settings-backend": { params: ProbeBackend; result: BackendStatus };
  "settings-reset": { params: ResetBar; result: null };
  "settings-try": { params: TryTemplate; result: Trial };
}

export interface Topics {
  "family": { params: WatchFamily; result: Family };
  "work": { params: WatchWork; result: Work };
  "setup": { params: WatchSetup; result: Setup };
}

export interface Allowance {
  kind: "cost" | "tokens";
  used: string;
  limit: string;
  share: number;
}

export interface AnswerQuestion {
  action: "answer";
  child: string;
  question: string;
  chosen: Array<string>;
  text: string;
}

export interface AttemptRow {
  template: string;
  trouble: Trouble | null;
  cost: string | null;
  worked: number;
}

export interface BackendStatus {
  installed: boolean;
  signedIn: boolean | null;
  program: string;
  signIn: string;
}

export interface Backlog {
  id: string;
  branch: string;
  counts: Array<TaskCount>;
  cost: string | null;
  tasks: Array<BacklogTask>;
}

export interface BacklogTask {
  id: string;
  title: string;
  status: "landed" | "unchanged" | "review" | "failed" | "discarded" | "blocked" | "working" | "pending";
  commit: string | null;
  cause: string;
  cost: string | null;
}

export interface Bar {
  provider: string;
  until: number | null;
  reason: string;
}

export interface Cause {
  name: string;
  example: ShownProblem;
  files: number;
}

export interface ChangedFile {
  path: string;
  oldPath: string | null;
  kind: "added" | "modified" | "deleted" | "renamed";
  added: number;
  removed: number;
  binary: boolean;
  was: "file" | "executable" | "link" | "submodule" | null;
  now: "file" | "executable" | "link" | "submodule" | null;
  onlyEndings: boolean;
  hunks: Array<Hunk> | null;
}

export interface CheckDraft {
  action: "check";
  config: Record<string, unknown>;
}

export interface Checkout {
  status: "open" | "reading" | "unreadable" | "unmerged" | "conflict" | "merging" | "merged" | "discarded" | "kept" | "left" | "removed";
  files: number;
  added: number;
  removed: number;
  check: "passed" | "failed" | "edited" | "stale" | "none";
  snapshot: string;
  branch: string | null;
  names: Array<string>;
}

export interface ChildRow {
  id: string;
  session: string;
  attempts: Array<AttemptRow>;
  depth: number;
  name: string;
  template: string;
  route: string;
  pool: string | null;
  state: "queued" | "working" | "stalled" | "approval" | "answer" | "provider" | "stopping" | "subagents" | "jobs" | "stopped" | "idle" | "failed" | "ended" | "deleted";
  group: "you" | "stalled" | "failed" | "working" | "waiting" | "queued" | "stopped" | "idle" | "ended";
  below: number;
  stoppable: boolean;
  hasSession: boolean;
  created: number;
  used: Used;
  own: Used;
  worked: number;
  since: number | null;
  task: string;
  doing: Doing | null;
  question: Question | null;
  wait: ProviderWait | null;
  trouble: Trouble | null;
  last: string;
  verified: boolean | null;
  checkout: Checkout | null;
  mail: Array<Mail>;
  stretches: Array<Stretch>;
  moments: Array<Moment>;
  revision: string;
}

export interface Choice {
  label: string;
  description: string;
}

export interface ContinueAll {
  action: "continue-all";
  session: string;
}

export interface Count {
  group: "you" | "stalled" | "failed" | "working" | "waiting" | "queued" | "stopped" | "idle" | "ended";
  count: number;
}

export interface DeclaredKey {
  name: string;
  kind: "whole" | "number" | "text" | "choice" | "boolean" | "group" | "list" | "map" | "json";
  label: Words;
  help: Words;
  default: unknown;
  required: boolean;
  part: "templates" | "files" | "models" | "connections" | "limits" | "main" | "route" | "rights" | "budget" | "equipment" | "checks" | "more";
  rare: boolean;
  look: "plain" | "lines" | "command";
  source: "providers" | "models" | "efforts" | "presets" | "tools" | "pools" | "backends" | "mcpServers" | "templates" | null;
  empty: Words | null;
  secret: boolean;
  choices: Array<string>;
  choiceLabels: Record<string, Words>;
  members: Array<DeclaredKey>;
  item: DeclaredKey | null;
}

export interface DeleteChild {
  action: "delete";
  child: string;
}

export interface Details {
  tasks: Array<string>;
  answer: string;
}

export interface Diff {
  files: Array<ChangedFile>;
  more: number;
}

export interface DiscardChanges {
  action: "discard";
  child: string;
  snapshot: string;
}

export interface Doing {
  kind: "tool" | "thinking" | "checking" | "jobs" | "subagents" | "slot" | "approval" | "answer";
  subject: string;
}

export interface Done {
  undo: Undoable;
  diff: Diff | null;
  branch: string | null;
}

export interface Family {
  origin: Parentage | null;
  mayDelegate: boolean;
  order: Array<string> | null;
  children: Record<string, ChildRow>;
  living: number;
  counts: Array<Count>;
  stoppable: boolean;
  byTemplate: Array<TemplateTotal>;
  used: Used;
  budget: Array<Allowance>;
  paused: number;
  crowdedOut: string | null;
  now: number;
}

export interface FilePage {
  total: number;
  rows: Array<FileRow>;
}

export interface FileRow {
  source: string;
  template: Record<string, unknown> | null;
  problems: Array<ShownProblem>;
}

export interface FilesSummary {
  revision: number;
  total: number;
  causes: Array<Cause>;
  unimported: Array<ShownProblem>;
  replacedStarters: Record<string, string>;
  project: ShownProject | null;
}

export interface FindChildren {
  action: "search";
  session: string;
  text: string;
}

export interface FindFiles {
  action: "settings-files";
  project: string | null;
  query?: string;
  cause?: string | null;
  offset?: number;
  count?: number;
}

export interface HandBack {
  action: "hand-back";
  child: string;
}

export interface Hunk {
  lines: Array<Line>;
}

export interface InterruptChild {
  action: "interrupt";
  child: string;
}

export interface Line {
  old: number | null;
  new: number | null;
  parts: Array<string>;
  ending: "LF" | "CRLF" | "none" | null;
}

export interface ListTemplates {
  action: "templates";
  session: string;
}

export interface ListTools {
  action: "tools";
  preset: string | null;
}

export interface Mail {
  id: string;
  dropped: boolean;
  toParent: boolean;
  why: "slot" | "step" | "stopped" | "batch" | "closed" | "archived" | "deleted" | "discarded" | "removed" | "unread" | "other";
  reason: string;
  text: string;
}

export interface MergeAll {
  action: "merge-all";
  snapshots: Record<string, string>;
}

export interface MergeAnswer {
  asks: "failed" | "edited" | "parent-fails" | null;
}

export interface MergeChild {
  action: "merge";
  child: string;
  snapshot: string;
  despite?: "failed" | "edited" | "parent-fails" | null;
}

export interface MessageChild {
  action: "message";
  child: string;
  text: string;
}

export interface Moment {
  kind: "moved" | "stopped" | "failed" | "merged" | "escalated";
  at: number;
  subject: string;
}

export interface Parentage {
  parent: string;
  name: string;
  template: string;
}

export interface Piece {
  id: string;
  name: string;
  task: string;
  state: "queued" | "working" | "stalled" | "approval" | "answer" | "provider" | "stopping" | "subagents" | "jobs" | "stopped" | "idle" | "failed" | "ended" | "deleted";
  group: "you" | "stalled" | "failed" | "working" | "waiting" | "queued" | "stopped" | "idle" | "ended";
  stoppable: boolean;
  checkout: Checkout;
  into: string | null;
  onto: string | null;
  waits: boolean;
  ready: boolean;
  used: Used;
  undo: Undoable | null;
  revision: string;
}

export interface ProbeBackend {
  action: "settings-backend";
  entry: Record<string, unknown>;
}

export interface ProviderWait {
  provider: string;
  reason: "rate-limit" | "outage" | "quota";
  until: number;
}

export interface Question {
  id: string;
  text: string;
  choices: Array<Choice>;
  multiple: boolean;
}

export interface ReadLongText {
  action: "long-text";
  file: string;
}

export interface Refused {
  child: string;
  name: string;
  error: string;
}

export interface ResetBar {
  action: "settings-reset";
  provider: string;
}

export interface Review {
  snapshot: string;
  waits: boolean;
  diff: Diff;
  ignored: Array<string>;
  check: "passed" | "failed" | "edited" | "stale" | "none";
  edited: Array<string>;
  output: string;
  done: Done | null;
}

export interface Route {
  provider: string;
  model: string;
  reasoningEffort?: string | null;
}

export interface SessionBackend {
  inheritsContext: boolean;
}

export interface Setup {
  keys: Array<DeclaredKey>;
  backendTypes: Record<string, Array<DeclaredKey>>;
  starters: Array<Record<string, unknown>>;
  backends: Array<string>;
  defaultBackend: string;
  sessionBackends: Record<string, SessionBackend>;
  ownProvider: string;
  revision: string;
  rejectedBecause: Array<ShownProblem>;
  bars: Array<Bar>;
  files: FilesSummary | null;
}

export interface ShowChanges {
  action: "changes";
  child: string;
}

export interface ShowDetails {
  action: "details";
  child: string;
}

export interface ShownClash {
  name: string;
  place: Array<string>;
  was: unknown;
  mine: unknown;
  theirs: unknown;
}

export interface ShownProblem {
  message: string;
  severity: "error" | "warning" | "info";
  path: Array<string | number>;
  key: string;
  file: string | null;
  line: number | null;
  unknownKey: boolean;
  code: string;
  values: Record<string, string>;
}

export interface ShownProject {
  folder: string;
  file: string | null;
  values: Record<string, unknown>;
  standing: "plain" | "trusted" | "untrusted" | "broken";
  waiting: Array<string>;
  blocked: Array<string>;
  trustCommand: string;
  problems: Array<ShownProblem>;
}

export interface StartChild {
  action: "start";
  session: string;
  template: string;
  name?: string;
  prompt: string;
}

export interface StopAll {
  action: "stop-all";
  session: string;
}

export interface Stretch {
  phase: "queued" | "working" | "person" | "stalled" | "jobs" | "subagents" | "provider";
  start: number;
  end: number | null;
}

export interface SyncDraft {
  action: "settings-sync";
  base: Record<string, unknown>;
  draft: Record<string, unknown>;
  prefer?: Record<string, "mine" | "theirs">;
  projects?: Array<string>;
  route?: Route | null;
  save?: boolean;
}

export interface Synced {
  stored: Record<string, unknown> | null;
  draft: Record<string, unknown>;
  origins: Array<number | null>;
  clashes: Array<ShownClash>;
  problems: Array<ShownProblem>;
  file: string;
  writable: boolean;
  saved: boolean;
  users: Record<string, Record<string, Array<string>>>;
  unsupported: Record<string, Array<string>>;
}

export interface TaskCount {
  status: "landed" | "unchanged" | "review" | "failed" | "discarded" | "blocked" | "working" | "pending";
  count: number;
}

export interface TemplateChoice {
  id: string;
  name: string;
  description: string;
}

export interface TemplateTotal {
  template: string;
  children: number;
  used: Used;
}

export interface Trial {
  completed: boolean;
  text: string;
  cause: string;
  route: string;
  tokens: number;
  cost: string | null;
  seconds: number;
}

export interface Trouble {
  code: "interrupted" | "restart" | "max-tokens" | "failed" | "budget.step" | "budget.time" | "budget.token" | "budget.cost" | "budget.tree" | "budget.shared" | "no-price" | "check" | "check-put-off" | "gave-up" | "schema" | "text-call" | "loop" | "stalled" | "start" | "gone" | "blocked" | "unfollowed" | "restarts" | "lost-jobs" | "stop-all" | "pool" | "context" | "quota" | "rate-limit" | "key" | "no-key" | "server" | "network" | "rejected" | "never-ran" | "renewed";
  raw: string;
}

export interface TryTemplate {
  action: "settings-try";
  template: string;
  task: string;
  project: string | null;
  route: Route | null;
}

export interface UndoAction {
  action: "undo";
  child: string;
  id: string;
}

export interface Undoable {
  id: string;
  kind: "merge" | "discard" | "removal";
  at: number;
}

export interface Used {
  tokens: number;
  cost: string | null;
  dollars: number;
  estimated: boolean;
}

export interface WatchFamily {
  topic: "family";
  session: string;
}

export interface WatchSetup {
  topic: "setup";
  project: string | null;
}

export interface WatchWork {
  topic: "work";
  folder: string;
}

export interface Words {
  en: string;
  zh: string;
}

export interface Work {
  order: Array<string> | null;
  pieces: Record<string, Piece>;
  backlogs: Array<Backlog> | null;
  waiting: number;
  ready: number;
  reading: number;
}
