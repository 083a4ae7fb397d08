// Made from panel/requests.py by types/generate.py.

export interface Actions {
  "start": { params: StartChild; result: null };
  "message": { params: MessageChild; result: null };
  "interrupt": { params: InterruptChild; result: null };
  "delete": { params: DeleteChild; result: null };
  "merge": { params: MergeChild; result: null };
  "discard": { params: DiscardChanges; result: null };
  "hand-back": { params: HandBack; result: null };
  "details": { params: ShowDetails; result: Details };
  "changes": { params: ShowChanges; result: Review };
  "long-text": { params: ReadLongText; result: string };
  "stop-all": { params: StopAll; result: null };
  "templates": { params: ListTemplates; result: Array<TemplateChoice> };
  "tools": { params: ListTools; result: Array<string> };
  "check": { params: CheckDraft; result: Array<ShownProblem> };
}

export interface Topics {
  "family": { params: WatchFamily; result: Family };
  "setup": { params: WatchSetup; result: Setup };
}

export interface Allowance {
  kind: "cost" | "tokens";
  used: string;
  limit: string;
  share: number;
}

export interface ChangedFile {
  path: string;
  oldPath: string | null;
  kind: "added" | "modified" | "deleted" | "renamed";
  added: number;
  removed: number;
  binary: boolean;
  hunks: Array<Hunk> | null;
}

export interface CheckDraft {
  action: "check";
  config: Record<string, unknown>;
}

export interface Checkout {
  status: "open" | "unmerged" | "conflict" | "merged" | "discarded" | "kept" | "left" | "removed";
  added: number;
  removed: number;
  names: Array<string>;
}

export interface ChildRow {
  id: string;
  depth: number;
  name: string;
  template: string;
  route: string;
  pool: string | null;
  state: "queued" | "working" | "stalled" | "approval" | "answer" | "stopping" | "subagents" | "jobs" | "stopped" | "idle" | "failed" | "ended" | "deleted";
  group: "you" | "stalled" | "failed" | "working" | "waiting" | "queued" | "stopped" | "idle" | "ended";
  below: number;
  stoppable: boolean;
  hasSession: boolean;
  created: number;
  used: Used;
  task: string;
  doing: Doing | null;
  trouble: Trouble | null;
  last: string;
  verified: boolean | null;
  checkout: Checkout | null;
  mail: Array<Mail>;
  stretches: Array<Stretch>;
  moments: Array<Moment>;
  revision: string;
}

export interface Count {
  group: "you" | "stalled" | "failed" | "working" | "waiting" | "queued" | "stopped" | "idle" | "ended";
  count: number;
}

export interface DeclaredChoice {
  value: string;
  label: Words;
}

export interface DeclaredKey {
  name: string;
  kind: "whole" | "number" | "text" | "choice" | "boolean" | "group" | "other";
  label: Words;
  help: Words;
  choices: Array<DeclaredChoice>;
  default: unknown;
  members: Array<DeclaredKey>;
}

export interface DeclaredKeys {
  row: Array<DeclaredKey>;
  template: Array<DeclaredKey>;
}

export interface DeleteChild {
  action: "delete";
  child: string;
}

export interface Details {
  tasks: Array<string>;
  answer: string;
}

export interface DiscardChanges {
  action: "discard";
  child: string;
}

export interface Doing {
  kind: "tool" | "thinking" | "checking" | "jobs" | "subagents" | "slot" | "approval" | "answer";
  subject: string;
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
  crowdedOut: string | null;
  now: number;
}

export interface FileTemplate {
  template: Record<string, unknown>;
  source: string;
}

export interface HandBack {
  action: "hand-back";
  child: string;
}

export interface Hunk {
  old: string;
  new: string;
}

export interface InterruptChild {
  action: "interrupt";
  child: string;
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

export interface MergeChild {
  action: "merge";
  child: string;
}

export interface MessageChild {
  action: "message";
  child: string;
  text: string;
}

export interface Moment {
  kind: "moved" | "stopped" | "failed" | "merged";
  at: number;
  subject: string;
}

export interface Parentage {
  parent: string;
  name: string;
  template: string;
}

export interface ReadLongText {
  action: "long-text";
  file: string;
}

export interface Review {
  files: Array<ChangedFile>;
  more: number;
}

export interface SessionBackend {
  inheritsContext: boolean;
}

export interface Setup {
  toolName: string;
  defaults: Record<string, unknown>;
  starters: Array<Record<string, unknown>>;
  backends: Array<string>;
  defaultBackend: string;
  sessionBackends: Record<string, SessionBackend>;
  fields: DeclaredKeys;
  ownProvider: string;
  files: Array<FileTemplate>;
  problems: Array<ShownProblem>;
  rejectedBecause: Array<ShownProblem>;
}

export interface ShowChanges {
  action: "changes";
  child: string;
}

export interface ShowDetails {
  action: "details";
  child: string;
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
  phase: "queued" | "working" | "person" | "stalled" | "jobs";
  start: number;
  end: number | null;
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

export interface Trouble {
  code: "interrupted" | "restart" | "max-tokens" | "budget.step" | "budget.time" | "budget.token" | "budget.cost" | "budget.tree" | "budget.shared" | "check" | "schema" | "start" | "gone" | "pool" | "context" | "quota" | "rate-limit" | "key" | "server" | "network" | "rejected" | "failed" | "never-ran";
  raw: string;
}

export interface Used {
  tokens: number;
  cost: string | null;
  dollars: number;
}

export interface WatchFamily {
  topic: "family";
  session: string;
}

export interface WatchSetup {
  topic: "setup";
  project: string | null;
}

export interface Words {
  en: string;
  zh: string;
}
