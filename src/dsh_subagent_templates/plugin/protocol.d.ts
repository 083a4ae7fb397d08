// Made from dsh_subagent_templates.host.protocol by types/generate.py.

export interface Admission {
  hold?: string | null;
  cut?: Record<string, string>;
  defer?: Array<string>;
  add?: Array<InboxMessage>;
}

export interface Asking {
  kind: "approval" | "question";
  id: string;
  text: string;
  tool?: string;
  arguments?: Record<string, any>;
  sandbox?: "read-only" | "workspace-write" | "danger-full-access" | null;
  planning?: boolean;
  options?: Record<string, string>;
  multiple?: boolean;
}

export interface Attach {
  id: string;
  resumed: boolean;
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
  config?: any;
  lastGood?: any;
}

export interface Configured {
  usable: boolean;
  problems: Array<string>;
}

export interface Decision {
  granted?: boolean;
  selected?: Array<string>;
  custom?: string | null;
}

export interface Fork {
  of: string;
  before: number;
}

export interface Hello {
  protocol: number;
  home: string;
  epoch?: string;
}

export interface Hint {
  id: string;
  urgent: boolean;
}

export interface InboxMessage {
  id: string;
  role?: "user";
  content: Array<TextBlock>;
  source: Source;
}

export interface NativeUsage {
  key: string;
  owner: string;
  route: Route;
  usage: Record<string, any>;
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
}

export interface Outlook {
  id: string;
  root?: string | null;
  native?: boolean;
  owner?: string | null;
  attended?: boolean;
  route?: Route | null;
  picked?: boolean;
  launchers?: Array<string>;
}

export interface Page {
  events: Array<Record<string, any>>;
  next: number;
  running: boolean;
  archived: boolean;
  calls: Array<string>;
  inbox: Record<string, Array<string>>;
  route?: Route | null;
  jobs: number;
  quiet: number;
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

export interface Scope {
  tools: Array<ToolDefinition>;
  hide: Array<string>;
  evict: Record<string, string>;
  filter?: string | null;
  persona?: string | null;
  context?: string | null;
  maxTokens?: number | null;
  failover?: boolean;
  linger?: boolean;
  gate?: "none" | "ask" | "strict";
  route?: Route | null;
}

export interface SessionId {
  id: string;
}

export interface SessionIds {
  ids: Array<string>;
}

export interface Source {
  kind: string;
  form: "relay" | "notice";
  senderSessionId?: string | null;
  senderName?: string | null;
  recipientName?: string | null;
  summary?: string | null;
}

export interface Step {
  id: string;
  owner?: string | null;
  first?: boolean;
  claimed?: Array<Claimed>;
  route?: Route | null;
  compacted?: boolean;
  given?: number;
}

export interface TextBlock {
  type?: "text";
  text: string;
}

export interface ToolCall {
  key: string;
  action: string;
  arguments: string;
  caller: Caller;
  bulkyCalls?: number;
}

export interface ToolDefinition {
  name: string;
  action: string;
  description: string;
  parameters: Record<string, any>;
  output: Record<string, any>;
  parallel: boolean;
  bulky: boolean;
}

export interface ToolResult {
  value: any;
  text: string;
  meta?: Record<string, any>;
  endsTurn?: boolean;
}

export interface Welcome {
  fields: Record<string, Array<string>>;
}
