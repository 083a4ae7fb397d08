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
  /** The route behind which outside backends stand. It is no choice for a template. */
  ownProvider: string;
  files: Entry[];
  problems: Problem[];
  rejected: string | null;
}

export interface Option {
  value: string;
  label: string;
}
