// What Python's `panel` package sends. Its `family.py` and `setup.py` are the other half of this file.

export type Path = (string | number)[];
export type Json = Record<string, any>;
export type Translate = (key: keyof typeof import("../locale/en.json").messages, values?: Json) => string;

export interface Mail {
  id: string;
  dropped: boolean;
  toParent: boolean;
  /** An everyday `reason`, which has a translation. */
  wait: "slot" | "step" | null;
  reason: string;
  text: string;
}

export type State = "queued" | "working" | "approval" | "answer" | "idle" | "failed";

export interface Child {
  id: string;
  depth: number;
  name: string;
  template: string;
  route: string;
  state: State;
  hasSession: boolean;
  created: number;
  tokens: number;
  last: string;
  mail: Mail[];
}

export interface Family {
  /** Set when the watched session is itself a child. */
  origin: { parent: string; name: string; template: string } | null;
  mayDelegate: boolean;
  /** Descendants, each after its parent. */
  order: string[];
  children: Record<string, Child>;
  ended: string[];
  usage: { template: string; children: number; tokens: number }[];
}

export interface Problem {
  message: string;
  severity: "error" | "warning" | "info";
  path: Path;
  /** The path as users write it. */
  key: string;
  file: string | null;
  line: number | null;
  unknownKey: boolean;
  /** Empty for a rare problem, which has no translation. */
  code: string;
  values: Record<string, string>;
}

export interface Words {
  en: string;
  zh: string;
}

/** A plain key, as its model declares it. */
export interface Declared {
  name: string;
  kind: "whole" | "number" | "text" | "choice" | "boolean" | "group";
  label: Words;
  help: Words;
  choices: { value: string; label: Words }[];
  default: unknown;
  members: Declared[];
}

export interface Entry {
  template: Json;
  source: string;
}

export interface Setup {
  toolName: string;
  defaults: Json;
  starters: Json[];
  backends: string[];
  defaultBackend: string;
  /** The backends that run DSH's own loop. Any other is an outside agent. */
  sessionBackends: Record<string, { inheritsContext: boolean }>;
  fields: { row: Declared[]; template: Declared[] };
  /** The route behind which outside backends stand. It is no choice for a template. */
  ownProvider: string;
  files: Entry[];
  problems: Problem[];
  /** What is wrong with the saved configuration. */
  rejectedBecause: Problem[];
}

export interface Option {
  value: string;
  label: string;
}
