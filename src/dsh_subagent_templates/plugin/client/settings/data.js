/** Reads and edits raw configuration, which a hand edit may have left in any shape. */

/** @import { Json, Option, Path } from "../types.js" */

/** @type {(value: unknown) => any[]} */
export const asList = (value) => (Array.isArray(value) ? value : []);

/** @type {(value: unknown) => value is Json} */
export const isRecord = (value) => Boolean(value) && typeof value === "object" && !Array.isArray(value);

/** @type {(value: unknown) => Json} */
export const asRecord = (value) => (isRecord(value) ? value : {});

/** @type {(value: unknown) => boolean} Whether the value is Python's stand-in for a secret. */
export const isSecret = (value) => isRecord(value) && "__secret" in value;

/** @type {(value: unknown) => boolean} Whether the value is Python's stand-in for a `!!js` expression. */
export const isComputed = (value) => isRecord(value) && "__jsExpr" in value;

/** @type {(value: any) => string} */
export const asText = (value) => {
  if (isSecret(value)) return "•••";
  if (isComputed(value)) return `!!js ${value.__jsExpr}`;
  return typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
};

/** @type {(a: any, b: any) => boolean} Deep equality, in which the order of keys does not count. */
export const same = (a, b) => {
  if (a === b) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object" || Array.isArray(a) !== Array.isArray(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => same(a[key], b[key]));
};

/** @type {(path: Path, prefix: Path) => boolean} */
export const within = (path, prefix) => prefix.every((part, index) => path[index] === part);

/** @type {(record: unknown, changes: Json) => Json} A change to `undefined` removes the key. */
export const changed = (record, changes) =>
  Object.fromEntries(Object.entries({ ...asRecord(record), ...changes }).filter(([, value]) => value !== undefined));

/** @type {<T extends object>(value: T) => T | undefined} Undefined for an empty value, so that its key is removed. */
export const unlessEmpty = (value) => (Object.keys(value).length > 0 ? value : undefined);

/** @type {(outer: any, path: Path) => any} A copy without the value at `path`. */
export const without = (outer, [key, ...rest]) => {
  if (key === undefined) return undefined;
  const inner = without(outer?.[key], rest);
  if (!Array.isArray(outer)) return changed(outer, { [key]: inner });
  return outer.flatMap((item, index) => (index !== key ? [item] : inner === undefined ? [] : [inner]));
};

/** @type {(stem: string, taken: unknown[]) => string} */
export const freeName = (stem, taken) => {
  let name = stem;
  for (let count = 2; taken.includes(name); count += 1) name = `${stem}-${count}`;
  return name;
};

/** @type {(path: string) => string} A file's name with its folder, since many folders can have a `README.md`. */
export const shortPath = (path) => path.split(/[/\\]/).slice(-2).join("/");

/** @type {(config: Json) => boolean} */
export const hasStarters = (config) => Boolean(config.starters ?? config.templates == null);

/**
 * A copy in which every value that names the entry `from` of the row's key `source` names `to`.
 *
 * @param {Pick<import("../shapes.js").DeclaredKey, "source" | "members" | "item">} field
 * @param {any} value
 * @param {{source: string, from: string, to: string}} renaming
 * @returns {any}
 */
export function following(field, value, renaming) {
  if (value === renaming.from) return field.source === renaming.source ? renaming.to : value;
  const follow = (/** @type {unknown} */ inner, /** @type {string} */ name) => {
    const key = field.item ?? field.members.find((member) => member.name === name);
    return key ? following(key, inner, renaming) : inner;
  };
  if (Array.isArray(value)) return value.map((inner) => follow(inner, ""));
  return isRecord(value) ? Object.fromEntries(Object.entries(value).map(([k, inner]) => [k, follow(inner, k)])) : value;
}

/** @type {(values: unknown[]) => Option[]} */
export const plainOptions = (values) => values.map(asText).map((value) => ({ value, label: value }));
