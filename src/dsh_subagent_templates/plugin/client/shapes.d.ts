// Made from panel/requests.py by types/generate.py.

export interface Actions {
  "start": { params: StartChild; result: null };
  "message": { params: MessageChild; result: null };
  "interrupt": { params: InterruptChild; result: null };
  "delete": { params: DeleteChild; result: null };
  "stop-all": { params: StopAll; result: null };
  "templates": { params: ListTemplates; result: Array<TemplateChoice> };
  "tools": { params: ListTools; result: Array<string> };
  "check": { params: CheckDraft; result: Array<ShownProblem> };
}

export interface Topics {
  "family": { params: WatchFamily; result: Family };
  "setup": { params: WatchSetup; result: Setup };
}

export interface CheckDraft {
  action: "check";
  config: Record<string, unknown>;
}

export interface ChildRow {
  id: string;
  depth: number;
  name: string;
  template: string;
  route: string;
  state: "queued" | "working" | "stalled" | "approval" | "answer" | "subagents" | "jobs" | "stopped" | "idle" | "failed";
  stoppable: boolean;
  hasSession: boolean;
  created: number;
  used: Used;
  last: string;
  mail: Array<Mail>;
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

export interface Family {
  origin: Parentage | null;
  mayDelegate: boolean;
  order: Array<string>;
  children: Record<string, ChildRow>;
  ended: Array<string>;
  byTemplate: Array<TemplateTotal>;
  used: Used;
}

export interface FileTemplate {
  template: Record<string, unknown>;
  source: string;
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
  wait: "slot" | "step" | null;
  reason: string;
  text: string;
}

export interface MessageChild {
  action: "message";
  child: string;
  text: string;
}

export interface Parentage {
  parent: string;
  name: string;
  template: string;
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

export interface Used {
  tokens: number;
  cost: string | null;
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
