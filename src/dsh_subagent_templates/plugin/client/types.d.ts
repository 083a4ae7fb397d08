// The page's own types. What it exchanges with Python is in `shapes.d.ts`.

export type Path = (string | number)[];
/** Configuration as a user wrote it, or the props of one of DSH's components. */
export type Json = Record<string, any>;
export type Translate = (key: keyof typeof import("../locale/en.json").messages, values?: Json) => string;

export interface Option {
  value: string;
  label: string;
}
