/** Draws any key from its declaration in Python. A new key needs no code here. */

import { useRef } from "react";
import { h } from "../app.js";
import { Button } from "../ui/controls.js";
import { firstRoute } from "./choices.js";
import { asList, asRecord, changed, freeName, isComputed, isSecret, unlessEmpty, without } from "./data.js";
import { anchor, useForm } from "./form.js";
import { Fold, Group, OtherProblems, RemoveButton } from "./frames.js";
import { ChecksField, KeptField, NameField, NamesField, PickField, TextField } from "./inputs.js";
import { RouteFields, hasRoute, isRouteKey } from "./route.js";
import { useWords } from "./words.js";

/** @import { ReactNode } from "react" */
/** @import { DeclaredKey } from "../shapes.js" */
/** @import { Json, Path } from "../types.js" */
/** @import { Bound } from "./form.js" */
/**
 * @typedef {object} Holder A mapping, and the keys of it to draw.
 * @property {DeclaredKey[]} fields
 * @property {any} record
 * @property {(record: Json, did?: string) => void} onChange
 * @property {Path} path
 * @property {Json} [owner]
 */

/**
 * What a new entry starts as.
 *
 * @param {DeclaredKey} field
 * @param {import("./choices.js").Choices} choices
 * @returns {any}
 */
export function blankOf(field, choices) {
  if (field.kind === "list") return field.item?.kind === "group" ? [blankOf(field.item, choices)] : [];
  if (field.kind !== "group") return field.kind === "map" || field.kind === "json" ? {} : "";
  if (hasRoute(field.members)) return firstRoute(choices);
  const lists = field.members.filter(({ required, item }) => required && item?.kind === "group");
  return Object.fromEntries(lists.map((member) => [member.name, blankOf(member, choices)]));
}

/** React's keys for the entries of a map, which stay through a renaming so that the focus does too. */
export function useEntryKeys() {
  const keys = useRef(/** @type {Map<string, number>} */ (new Map())).current;
  const next = useRef(0);
  const of = (/** @type {string} */ name) => keys.get(name) ?? keys.set(name, next.current++).get(name);
  function rename(/** @type {string} */ from, /** @type {string} */ to) {
    keys.set(to, keys.get(from) ?? next.current++);
    keys.delete(from);
  }
  return { of, rename };
}

/** @type {(map: unknown, from: string, to: string) => Json} */
export const renamed = (map, from, to) =>
  Object.fromEntries(Object.entries(asRecord(map)).map(([name, value]) => [name === from ? to : name, value]));

/**
 * @param {Bound} props
 * @returns {ReactNode}
 */
function KeyField(props) {
  const { field, value } = props;
  if (isComputed(value) || isSecret(value)) return h(KeptField, props);
  if (field.kind === "group") return h(GroupField, props);
  if (field.kind === "map") return h(MapField, props);
  if (field.kind === "choice" || field.kind === "boolean") return h(PickField, props);
  if (field.kind !== "list") return h(field.source ? PickField : TextField, props);
  if (field.look === "command") return h(TextField, props);
  // Tools and templates can be too many for check boxes, and the order of templates counts.
  const few = field.source && field.source !== "tools" && field.source !== "templates";
  if (field.item?.kind === "choice" || few) return h(ChecksField, props);
  return h(field.item?.kind === "text" ? NamesField : ListField, props);
}

/**
 * The keys in a grid, and the rare ones folded below it.
 *
 * @param {Holder & {children?: ReactNode}} props `children` come first in the grid.
 * @returns {ReactNode}
 */
export function Members({ fields, children, ...holder }) {
  const { t } = useWords();
  const { onChange, path } = holder;
  const record = asRecord(holder.record);
  /** @type {(field: DeclaredKey, change?: (value: any) => void) => ReactNode} */
  const draw = (field, change) =>
    h(KeyField, {
      key: field.name,
      field,
      value: record[field.name],
      onChange: change ?? ((value, did) => onChange(changed(record, { [field.name]: value }), did)),
      path: [...path, field.name],
      record,
      owner: holder.owner ?? record,
    });
  const route = hasRoute(fields) ? fields.filter(isRouteKey) : [];
  // What must be filled in comes first, and a group, which takes a whole row, last.
  const rank = (/** @type {DeclaredKey} */ field) => (field.kind === "group" ? 2 : field.required ? 0 : 1);
  const usual = fields.filter((field) => !field.rare && !route.includes(field)).sort((a, b) => rank(a) - rank(b));
  const rare = fields.filter((field) => field.rare).map((field) => ({ ...field, rare: false }));
  return h(
    "div",
    { className: "sat-grid" },
    children,
    route.length > 0 && h(RouteFields, { fields: route, record, onChange, draw }),
    usual.map((field) => draw(field)),
    rare.length > 0 && h(FoldedMembers, { ...holder, title: t("part.more"), fields: rare }),
  );
}

/**
 * @param {Holder & {title: string}} props
 * @returns {ReactNode}
 */
export function FoldedMembers({ title, ...holder }) {
  const { say } = useWords();
  const paths = holder.fields.map(({ name }) => [...holder.path, name]);
  const inUse = holder.fields.filter(({ name }) => holder.record?.[name] != null).map(({ label }) => say(label));
  return h(Fold, { title, paths, inUse }, h(Members, holder));
}

/** @param {Holder} props The problems of a mapping that none of its fields shows. */
export function MappingProblems({ fields, record, onChange, path }) {
  const onRemove = (/** @type {Path} */ inner) => onChange(without(record, inner) ?? {});
  return h(OtherProblems, { path, shown: fields.map(({ name }) => name), onRemove });
}

/** @param {Bound} props */
function GroupField({ field, value, onChange, path, owner }) {
  const { say } = useWords();
  const defaults = asRecord(field.default);
  const fields = field.members.map((member) => ({ ...member, default: defaults[member.name] ?? member.default }));
  const change = (/** @type {Json} */ record) => onChange(field.name ? unlessEmpty(record) : record);
  const holder = { fields, record: value, onChange: change, path, owner };
  const body = [h(MappingProblems, { key: 0, ...holder }), h(Members, { key: 1, ...holder })];
  // An item of a list or a map has no name, and its row is its frame.
  if (!field.name) return h("div", { className: "sat-stack", "data-wide": true, ...anchor(path) }, body);
  return h(Group, { title: say(field.label), hint: say(field.help), path }, body);
}

/** @param {{label: string, onRemove: () => void, children?: ReactNode}} props */
function Row({ label, onRemove, children }) {
  const { t } = useWords();
  return h(
    "div",
    { className: "sat-entry", role: "group", "aria-label": label },
    h("div", { className: "sat-grid" }, children),
    h(RemoveButton, { icon: "close", label: t("remove.named", { name: label }), onRemove }),
  );
}

/** @type {(field: DeclaredKey, label: string) => DeclaredKey} */
const itemOf = (field, label) => ({ ...(field.item ?? field), label: { en: label, zh: label } });

/** @param {Bound} props */
function ListField({ field, value, onChange, path }) {
  const { t, say } = useWords();
  const { choices, reveal } = useForm();
  const items = asList(value);
  const item = itemOf(field, t("value"));
  const row = (/** @type {unknown} */ one, /** @type {number} */ index) => {
    const label = `${say(field.label)} ${index + 1}`;
    const onRemove = () => {
      onChange(unlessEmpty(items.toSpliced(index, 1)), t("did.remove", { name: label }));
      reveal([...path, "add"], false);
    };
    const change = (/** @type {unknown} */ next) => onChange(items.with(index, next ?? blankOf(item, choices)));
    const control = h(KeyField, { field: item, value: one, onChange: change, path: [...path, index] });
    return h(Row, { key: index, label, onRemove }, control);
  };
  function add() {
    onChange([...items, blankOf(item, choices)]);
    reveal([...path, items.length]);
  }
  return h(
    Group,
    { title: say(field.label), hint: say(field.help), path },
    h(OtherProblems, { path, shown: [...items.keys()] }),
    items.map(row),
    h("div", anchor([...path, "add"]), h(Button, { icon: "add", onClick: add }, t("add"))),
  );
}

/** @param {Bound} props */
function MapField({ field, value, onChange, path }) {
  const { t, say } = useWords();
  const { choices, reveal } = useForm();
  const keys = useEntryKeys();
  const map = asRecord(value);
  const names = Object.keys(map);
  const item = itemOf(field, t("value"));
  const row = (/** @type {string} */ name) => {
    const onRemove = () => {
      onChange(unlessEmpty(changed(map, { [name]: undefined })), t("did.remove", { name }));
      reveal([...path, "add"], false);
    };
    const onRename = (/** @type {string} */ to) => {
      keys.rename(name, to);
      onChange(renamed(map, name, to));
    };
    const change = (/** @type {unknown} */ next) => onChange({ ...map, [name]: next ?? blankOf(item, choices) });
    return h(
      Row,
      { key: keys.of(name), label: name, onRemove },
      h(NameField, { name, taken: names, path: [...path, name], onRename }),
      field.secret
        ? h("p", { className: "sat-hint" }, t("secret.kept"))
        : h(KeyField, { field: item, value: map[name], onChange: change, path: [...path, name] }),
    );
  };
  function add() {
    const name = field.choices.find((choice) => !names.includes(choice)) ?? freeName("name", names);
    onChange({ ...map, [name]: blankOf(item, choices) });
    reveal([...path, name, "[key]"]);
  }
  if (field.secret && names.length === 0) return h(OtherProblems, { path, shown: [] });
  return h(
    Group,
    { title: say(field.label), hint: field.secret ? t("secret.hint") : say(field.help), path },
    h(OtherProblems, { path, shown: names }),
    names.map(row),
    !field.secret && h("div", anchor([...path, "add"]), h(Button, { icon: "add", onClick: add }, t("add"))),
  );
}
