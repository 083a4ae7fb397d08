/** Controls that each edit one path of the draft and show Python's verdict on it. */

import { createContext, useContext, useId, useState } from "react";
import { h, useApp } from "../app.js";
import { Button, Field, IconButton, Note, Select, withCode } from "../ui/controls.js";
import { asList, asText, getIn, same, within } from "./data.js";

/** @import { ShownProblem, Setup } from "../shapes.js" */
/** @import { Json, Option, Path } from "../types.js" */
/**
 * @typedef {object} Form
 * @property {Json} config
 * @property {ShownProblem[]} problems
 * @property {Setup} setup
 * @property {import("./choices.js").Choices} choices
 * @property {(path: Path, value: unknown) => void} set
 *
 * @typedef {{path: Path, label: string, hint?: string, wide?: boolean}} Bound
 */

export const FormContext = createContext(/** @type {Form} */ (/** @type {unknown} */ (null)));

export const useForm = () => useContext(FormContext);

/** @param {Path} path */
function useValue(path) {
  const { config, problems, set } = useForm();
  const own = problems.filter((problem) => within(problem.path, path));
  return {
    value: getIn(config, path),
    problems: own,
    change: (/** @type {unknown} */ value) => set(path, value),
  };
}

/**
 * Text that is no number or no JSON goes into the draft as it is, for Python to refuse.
 *
 * @type {Record<string, (text: string) => unknown>}
 */
const PARSERS = {
  text: (text) => text,
  number: (text) => (/^\s*-?\d{1,15}(\.\d*)?\s*$/.test(text) ? Number(text) : text),
  json(text) {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  },
};

/**
 * @param {Bound & {kind?: "text" | "number" | "json", lines?: boolean, placeholder?: string,
 *   suggestions?: string[]}} props
 */
export function TextField({ path, kind = "text", lines, placeholder, suggestions, ...field }) {
  const { value, problems, change } = useValue(path);
  const list = useId();
  const [typed, setTyped] = useState("");
  const parse = (/** @type {string} */ text) => (text === "" ? undefined : PARSERS[kind](text));
  const written = kind === "json" && value && typeof value === "object" ? JSON.stringify(value, null, 2) : value;
  const input = {
    className: "sat-input",
    "data-kind": kind,
    placeholder,
    spellCheck: false,
    list: suggestions && list,
    // While the text still means the value, it stays as typed: "1." must not snap to "1".
    value: same(parse(typed), value) ? typed : asText(written),
    onChange(/** @type {any} */ { target }) {
      setTyped(target.value);
      change(parse(target.value));
    },
  };
  return h(Field, {
    ...field,
    problems,
    control: (props) => [
      h(lines ? "textarea" : "input", { key: "input", ...props, ...input }),
      suggestions && h(Suggestions, { key: "list", id: list, values: suggestions }),
    ],
  });
}

/** @param {{id: string, values: string[]}} props */
function Suggestions({ id, values }) {
  return h(
    "datalist",
    { id },
    values.map((value) => h("option", { key: value, value })),
  );
}

/** @param {Bound & {options: Option[], blank?: string, fallback?: string, onPick?: (value: string) => void}} props */
export function SelectField({ path, options, blank, fallback, onPick, ...field }) {
  const { value, problems, change } = useValue(path);
  const onChange = onPick ?? ((/** @type {string} */ picked) => change(picked || undefined));
  const select = { value: asText(value ?? fallback), options, blank, onChange };
  return h(Field, { ...field, problems, control: (props) => h(Select, { ...props, ...select }) });
}

/**
 * A list of names, picked or typed. Removing the last one leaves `whenEmpty`.
 *
 * @param {Bound & {suggestions: string[], whenEmpty: [] | undefined}} props
 */
export function NamesField({ path, suggestions, whenEmpty, ...field }) {
  const { t } = useApp();
  const { value, problems, change } = useValue(path);
  const list = useId();
  const [typed, setTyped] = useState("");
  const names = asList(value);

  function add(/** @type {string} */ text) {
    const added = text.split(/[\s,，、]+/).filter(Boolean);
    if (added.length > 0) change([...new Set([...names, ...added])]);
    setTyped("");
  }
  const chip = (/** @type {unknown} */ name, /** @type {number} */ index) =>
    h(
      "li",
      { key: index },
      asText(name),
      h(IconButton, {
        icon: "close",
        label: t("remove.named", { name: asText(name) }),
        onClick: () => change(names.length > 1 ? names.toSpliced(index, 1) : whenEmpty),
      }),
    );
  const input = {
    list,
    value: typed,
    placeholder: t("tools.add"),
    spellCheck: false,
    onBlur: () => add(typed),
    onChange(/** @type {any} */ { target, nativeEvent }) {
      const picked = (nativeEvent.inputType ?? "insertReplacementText") === "insertReplacementText";
      (picked ? add : setTyped)(target.value);
    },
    onKeyDown(/** @type {import("react").KeyboardEvent} */ event) {
      if (event.key === "Enter" && !event.nativeEvent.isComposing) add(typed);
    },
  };
  return h(Field, {
    ...field,
    problems,
    control: (props) =>
      h(
        "div",
        { className: "sat-input sat-names" },
        h("ul", null, names.map(chip)),
        h("input", { ...props, ...input }),
        h(Suggestions, { id: list, values: suggestions.filter((name) => !names.includes(name)) }),
      ),
  });
}

/**
 * The problems under `path` that no control shows, so that none is ever out of sight.
 *
 * @param {{path: Path, shown: Path[]}} props `shown` is relative to `path`.
 */
export function OtherProblems({ path, shown }) {
  const { t } = useApp();
  const { problems, set } = useForm();
  return problems
    .filter((problem) => within(problem.path, path))
    .filter((problem) => !shown.some((inner) => within(problem.path, [...path, ...inner])))
    .map((problem, index) => {
      const key = path.length > 0 ? problem.path.slice(path.length).join(".") : problem.key;
      return h(
        Note,
        { key: index, tone: problem.severity },
        h("span", null, key && h("code", null, key), key && ": ", withCode(problem.message)),
        problem.unknownKey && h(Button, { onClick: () => set(problem.path, undefined) }, t("remove.key")),
      );
    });
}
