/** The controls for single values and for lists of names. */

import { useId, useRef, useState } from "react";
import { h } from "../app.js";
import { Button, Segments, Select } from "../ui/controls.js";
import { useOptions } from "./choices.js";
import { asList, asText, isRecord, isSecret, same, unlessEmpty } from "./data.js";
import { useProblems } from "./form.js";
import { Labelled, RemoveButton } from "./frames.js";
import { useWords } from "./words.js";

/** @import { Bound } from "./form.js" */
/** @import { Json, Option } from "../types.js" */
/** @typedef {{read: (text: string) => unknown, write: (value: any) => string}} Notation */

const OTHER = "\u0000";
const WORD = /(?:"(?:\\.|[^"\\])*"?|'[^']*'?|[^\s"'])+/g;

/** @param {Bound} props */
function useFrame({ field, path, onChange }) {
  const { say } = useWords();
  return { label: say(field.label), hint: say(field.help), path, onChange };
}

/**
 * Text that is no number or no JSON goes into the draft as it is, for Python to refuse.
 *
 * @param {Bound} props
 * @returns {Notation}
 */
function notationOf({ field, value }) {
  if (field.look === "command") return commandNotation(asList(value).filter(isRecord));
  if (field.kind === "text") return { read: (text) => text, write: asText };
  if (field.kind !== "json") {
    return { read: (text) => (/^\s*-?(\d{1,15}\.?\d*|\.\d+)\s*$/.test(text) ? Number(text) : text), write: asText };
  }
  const read = (/** @type {string} */ text) => {
    try {
      return JSON.parse(text) ?? text;
    } catch {
      return text;
    }
  };
  return { read, write: (json) => (typeof json === "object" ? JSON.stringify(json, null, 2) : asText(json)) };
}

/**
 * A program and its arguments on one line, with a shell's quotes and nothing else of a shell.
 *
 * @param {Json[]} standIns Secrets and expressions, which show as numbered marks.
 * @returns {Notation}
 */
function commandNotation(standIns) {
  const marks = standIns.map((standIn, index) => `‹${isSecret(standIn) ? "•••" : "js"}${index + 1}›`);
  const unquoted = (/** @type {string} */ word) =>
    word.replace(
      /"((?:\\.|[^"\\])*)"?|'([^']*)'?/g,
      (_all, double, single) => single ?? double.replace(/\\(["\\])/g, "$1"),
    );
  const quoted = (/** @type {string} */ word) =>
    /^[^\s"']+$/.test(word) ? word : `"${word.replace(/["\\]/g, "\\$&")}"`;
  return {
    read: (text) => (text.match(WORD) ?? []).map((word) => standIns[marks.indexOf(word)] ?? unquoted(word)),
    write: (words) =>
      Array.isArray(words)
        ? words.map((word) => marks[standIns.indexOf(word)] ?? quoted(asText(word))).join(" ")
        : asText(words),
  };
}

/** @param {Bound & {autoFocus?: boolean, onBlur?: () => void}} props */
export function TextField(props) {
  const { field, value, onChange, autoFocus, onBlur } = props;
  const { t, say } = useWords();
  const [typed, setTyped] = useState("");
  const { read, write } = notationOf(props);
  const parse = (/** @type {string} */ text) => (text === "" ? undefined : read(text));
  const lines = field.look === "lines" || field.kind === "json";
  const fallback = typeof field.default === "object" ? "" : asText(field.default);
  const unset = field.choiceLabels[""] ? say(field.choiceLabels[""]) : t("unset");
  const input = {
    className: "sat-input",
    "data-kind": field.kind === "json" || field.look === "command" ? "code" : undefined,
    placeholder: field.required ? undefined : fallback || unset,
    spellCheck: false,
    autoFocus,
    onBlur,
    // While the text still means the value, it stays as typed: "1." must not snap to "1".
    value: same(parse(typed), value) ? typed : value == null ? "" : write(value),
    onChange(/** @type {any} */ { target }) {
      setTyped(target.value);
      onChange(parse(target.value));
    },
  };
  const control = (/** @type {Json} */ shared) => h(lines ? "textarea" : "input", { ...shared, ...input });
  return h(Labelled, { ...useFrame(props), wide: lines || field.look === "command", control });
}

/** @param {Bound & {options?: Option[]}} props A choice, a boolean, or a name of something that is known. */
export function PickField(props) {
  const { field, value, onChange, record = {} } = props;
  const { t, say } = useWords();
  const [typing, setTyping] = useState(false);
  const named = useOptions(field.source, record);
  const frame = useFrame(props);
  const open = field.kind === "text";
  const label = (/** @type {string} */ choice) =>
    field.choiceLabels[choice] ? say(field.choiceLabels[choice]) : choice;
  let options =
    props.options ?? (open ? named : field.choices.map((choice) => ({ value: choice, label: label(choice) })));
  if (open && (typing || options.length === 0)) {
    return h(TextField, { ...props, autoFocus: typing, onBlur: () => setTyping(false) });
  }
  if (open) options = [...options, { value: OTHER, label: t("other") }];
  if (field.kind === "boolean") options = [true, false].map((it) => ({ value: `${it}`, label: t(it ? "yes" : "no") }));

  const fallback = asText(field.default);
  const needed = field.required ? (value ? undefined : t("choose")) : label("") || t("unset");
  function pick(/** @type {string} */ picked) {
    if (picked === OTHER) setTyping(true);
    else onChange(picked === "" ? undefined : field.kind === "boolean" ? picked === "true" : picked);
  }
  const select = { value: asText(value ?? fallback), options, blank: fallback ? undefined : needed, onChange: pick };
  return h(Labelled, { ...frame, control: (shared) => h(Select, { ...shared, ...select }) });
}

/** @param {Bound} props A value that the page cannot show or cannot compute. */
export function KeptField(props) {
  const { t } = useWords();
  const { value, onChange } = props;
  const control = (/** @type {Json} */ shared) =>
    h(
      "div",
      { className: "sat-line" },
      h("input", { ...shared, className: "sat-input", "data-kind": "code", readOnly: true, value: asText(value) }),
      h(Button, { onClick: () => onChange(undefined) }, t("clear")),
    );
  return h(Labelled, {
    ...useFrame(props),
    hint: t(isSecret(value) ? "secret.kept" : "computed"),
    wide: true,
    control,
  });
}

/** @param {Bound} props Any number of a few known values. */
export function ChecksField(props) {
  const { field, value, onChange, record = {} } = props;
  const { t, say } = useWords();
  const frame = useFrame(props);
  const known = [...(field.item?.choices ?? []), ...useOptions(field.source, record).map((option) => option.value)];
  const picked = asList(value);
  const box = (/** @type {unknown} */ choice) => {
    const name = asText(choice);
    const checked = picked.includes(choice);
    const toggle = () => onChange(unlessEmpty(checked ? picked.filter((it) => it !== choice) : [...picked, choice]));
    const label = field.choiceLabels[name] ? say(field.choiceLabels[name]) : name;
    return h("label", { key: name }, h("input", { type: "checkbox", checked, onChange: toggle }), label);
  };
  const all = [...new Set([...known, ...picked])];
  const control = (/** @type {Json} */ { id, "aria-describedby": described }) =>
    h(
      "div",
      { className: "sat-checks", role: "group", "aria-labelledby": `${id}-label`, "aria-describedby": described },
      all.length > 0 ? all.map(box) : h("span", { className: "sat-hint" }, t("none.defined")),
    );
  return h(Labelled, { ...frame, wide: true, control });
}

/** @param {Bound} props A list of names, picked or typed. */
export function NamesField(props) {
  const { field, value, onChange, path, owner = {} } = props;
  const { t, say } = useWords();
  const frame = useFrame(props);
  const list = useId();
  const box = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [typed, setTyped] = useState("");
  const suggestions = useOptions(field.source, owner);
  const troubled = useProblems(path).map((problem) => problem.path[path.length]);
  const names = asList(value);
  // Switching the list off and on again brings it back.
  const shelved = useRef(names);
  if (value != null) shelved.current = names;

  function add(/** @type {string} */ text) {
    const parts = text.split(field.source ? /[\s,，、]+/ : /[,，、]/);
    const added = parts.map((part) => part.trim()).filter(Boolean);
    if (added.length > 0) onChange([...new Set([...names, ...added])]);
    setTyped("");
  }
  function remove(/** @type {number} */ index) {
    onChange(names.length > 1 || field.empty ? names.toSpliced(index, 1) : undefined);
    box.current?.focus();
  }
  const chip = (/** @type {unknown} */ name, /** @type {number} */ index) =>
    h(
      "li",
      { key: index, "data-tone": troubled.includes(index) ? "warning" : undefined },
      asText(name),
      h(RemoveButton, {
        icon: "close",
        label: t("remove.named", { name: asText(name) }),
        onRemove: () => remove(index),
      }),
    );
  const input = {
    ref: box,
    list,
    value: typed,
    placeholder: t("add.name"),
    spellCheck: false,
    "data-pending": typed ? true : undefined,
    onBlur: () => add(typed),
    onChange(/** @type {any} */ { target, nativeEvent }) {
      const picked = (nativeEvent.inputType ?? "insertReplacementText") === "insertReplacementText";
      (picked ? add : setTyped)(target.value);
    },
    onKeyDown(/** @type {import("react").KeyboardEvent} */ event) {
      if (event.key === "Enter" && !event.nativeEvent.isComposing) add(typed);
    },
  };
  const offered = suggestions.filter((option) => !names.includes(option.value));
  const chips = (/** @type {Json} */ shared) =>
    h(
      "div",
      { key: "names", className: "sat-input sat-names" },
      names.length > 0 && h("ul", null, names.map(chip)),
      h("input", { ...shared, ...input }),
      h(
        "datalist",
        { id: list },
        offered.map((option) => h("option", { key: option.value, value: option.value })),
      ),
    );
  if (!field.empty) return h(Labelled, { ...frame, wide: true, control: chips });

  const switcher = h(Segments, {
    label: t("which", { name: frame.label }),
    value: value == null ? "all" : "only",
    options: [
      { value: "all", label: field.choiceLabels[""] ? say(field.choiceLabels[""]) : t("names.all") },
      { value: "only", label: t("names.only") },
    ],
    onChange: (picked) => onChange(picked === "only" ? shelved.current : undefined),
  });
  const hint = value != null && names.length === 0 ? say(field.empty) : frame.hint;
  const control = (/** @type {Json} */ shared) => [
    h("div", { key: "switch" }, switcher),
    value != null && chips(shared),
  ];
  return h(Labelled, { ...frame, hint, wide: true, control });
}

/**
 * The name of an entry of a map. A renaming applies only when typing ends, since other keys refer to the name.
 *
 * @param {{name: string, taken: string[], path: import("../types.js").Path, hint?: string,
 *   onRename: (name: string) => void}} props
 */
export function NameField({ name, taken, path, hint, onRename }) {
  const { t } = useWords();
  const [typed, setTyped] = useState(/** @type {string | null} */ (null));
  const wanted = (typed ?? name).trim();
  const complaint = !wanted ? t("name.blank") : wanted !== name && taken.includes(wanted) ? t("name.taken") : "";
  function commit() {
    if (complaint) return;
    if (wanted !== name) onRename(wanted);
    setTyped(null);
  }
  const input = {
    className: "sat-input",
    value: typed ?? name,
    spellCheck: false,
    "data-pending": typed === null ? undefined : true,
    onChange: (/** @type {any} */ event) => setTyped(event.target.value),
    onBlur: commit,
    onKeyDown(/** @type {import("react").KeyboardEvent} */ event) {
      if (event.key === "Enter" && !event.nativeEvent.isComposing) commit();
    },
  };
  const control = (/** @type {Json} */ shared) => h("input", { ...shared, ...input });
  return h(Labelled, { label: t("name"), hint, path: [...path, "[key]"], complaint, control });
}
