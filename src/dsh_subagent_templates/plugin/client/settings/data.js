/** Reads and edits raw configuration, which a hand edit may have left in any shape. */

/** @import { Json, Path } from "../types.js" */

/** @type {(value: unknown) => any[]} */
export const asList = (value) => (Array.isArray(value) ? value : []);

/** @type {(value: unknown) => Json} */
export const asRecord = (value) => (value && typeof value === "object" && !Array.isArray(value) ? value : {});

/** @type {(value: unknown) => string} */
export const asText = (value) => (typeof value === "string" ? value : value == null ? "" : JSON.stringify(value));

/** @type {(a: unknown, b: unknown) => boolean} */
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @type {(path: Path, prefix: Path) => boolean} */
export const within = (path, prefix) => prefix.every((part, index) => path[index] === part);

/** @type {(value: any, path: Path) => any} */
export const getIn = (value, path) => path.reduce((inner, key) => inner?.[key], value);

/**
 * A copy with one value replaced. `undefined` removes the key, and with it a mapping that it leaves
 * empty, so that what was absent is absent again.
 *
 * @type {(outer: unknown, path: Path, value: unknown) => any}
 */
export const setIn = (outer, [key, ...rest], value) => {
  if (key === undefined) return value;
  if (typeof key === "number") {
    return asList(outer).map((item, index) => (index === key ? (setIn(item, rest, value) ?? {}) : item));
  }
  const record = asRecord(outer);
  const entries = Object.entries({ ...record, [key]: setIn(record[key], rest, value) });
  const kept = entries.filter(([, inner]) => inner !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
};

/** @type {(values: unknown[]) => import("../types.js").Option[]} */
export const plainOptions = (values) => values.map(asText).map((value) => ({ value, label: value }));
