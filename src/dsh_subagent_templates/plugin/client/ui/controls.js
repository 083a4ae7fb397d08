/** Buttons, notes and pickers. DSH asks plugins not to import its own, so these share only its tokens. */

import { useId, useState } from "react";
import { h, useApp } from "../app.js";
import { messageOf } from "../connection.js";
import { useRecovery } from "../recovery.js";
import { once } from "./focus.js";
import { Icon } from "./icons.js";

/** @import { ReactNode, ButtonHTMLAttributes } from "react" */
/** @import { ShownProblem } from "../shapes.js" */
/** @import { Json, Option } from "../types.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {ButtonHTMLAttributes<HTMLButtonElement>} ButtonProps */

/**
 * `off` leaves the button focusable, so that the keyboard keeps its place when a press switches it off.
 *
 * @param {ButtonProps & {tone?: "primary" | "danger" | "quiet", icon?: IconName, off?: boolean}} props
 */
export function Button({ tone, icon, off, onClick, children, ...rest }) {
  /** @type {ButtonProps} */
  const state = off ? { "aria-disabled": true } : { onClick };
  const props = { type: "button", className: "sat-button", "data-tone": tone, ...state, ...rest };
  return h("button", props, icon && h(Icon, { name: icon, size: 14 }), children);
}

/** @param {ButtonProps & {icon: IconName, label: string, off?: boolean}} props */
export function IconButton({ icon, label, off, onClick, ...rest }) {
  const state = off ? { "aria-disabled": true } : { onClick };
  const props = { type: "button", className: "sat-icon-button", title: label, "aria-label": label };
  return h("button", { ...props, ...state, ...rest }, h(Icon, { name: icon }));
}

/**
 * Python's messages put keys and values in backticks.
 *
 * @param {string} text
 */
export const withCode = (text) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", { key: index }, part) : part));

/** @param {{tone?: string, children?: ReactNode}} props */
export function Note({ tone, children }) {
  const role = tone === "error" ? "alert" : "status";
  return h("div", { className: "sat-note", "data-tone": tone, role }, children);
}

/** @param {{tone?: string, children?: ReactNode}} props */
export function Tag({ tone, children }) {
  return h("span", { className: "sat-tag", "data-tone": tone }, children);
}

/** @param {ShownProblem[]} problems */
export const worst = (problems) =>
  /** @type {const} */ (["error", "warning", "info"]).find((level) =>
    problems.some(({ severity }) => severity === level),
  );

/**
 * A label, its control, and a hint under it.
 *
 * @param {{label: string, hint?: string, control: (props: Json) => ReactNode}} props
 */
export function Field({ label, hint, control }) {
  const id = useId();
  return h(
    "div",
    { className: "sat-field" },
    h("label", { htmlFor: id }, label),
    control({ id, "aria-describedby": hint ? `${id}-below` : undefined }),
    hint && h("p", { id: `${id}-below`, className: "sat-hint" }, withCode(hint)),
  );
}

/**
 * A picker that keeps a value which is not among its options. `blank` names the choice of no value.
 *
 * @param {Json & {value: string, options: Option[], blank?: string, onChange: (value: string) => void}} props
 */
export function Select({ value, options, blank, onChange, ...rest }) {
  const { t } = useApp();
  const all = blank === undefined ? [...options] : [{ value: "", label: blank }, ...options];
  if (!all.some((option) => option.value === value)) all.push({ value, label: t("unlisted", { value }) });
  return h(
    "select",
    {
      className: "sat-input",
      value,
      onChange: (/** @type {any} */ event) => onChange(event.target.value),
      ...rest,
    },
    all.map((option) => h("option", { key: option.value, value: option.value }, option.label)),
  );
}

/** @param {{label: string, value: string, options: Option[], onChange: (value: string) => void}} props */
export function Segments({ label, value, options, onChange }) {
  const name = useId();
  const segment = (/** @type {Option} */ option) =>
    h(
      "label",
      { key: option.value },
      h("input", {
        type: "radio",
        name,
        checked: option.value === value,
        onChange: () => onChange(option.value),
      }),
      option.label,
    );
  return h("div", { className: "sat-segments", role: "radiogroup", "aria-label": label }, options.map(segment));
}

/** Runs a request that may be refused. `run` says whether it went through. */
export function useAction() {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState("");
  useRecovery(() => setError(""));

  /** @param {() => Promise<unknown>} action */
  async function run(action) {
    setBusy(true);
    setError("");
    try {
      await action();
      return true;
    } catch (cause) {
      setError(messageOf(cause));
      return false;
    } finally {
      setBusy(false);
    }
  }
  return { busy, error, run, clear: () => setError("") };
}

/**
 * Asks before something grave.
 *
 * @param {{verb: string, busy: boolean, onYes: () => void, onNo: () => void, children?: ReactNode}} props
 */
export function Question({ verb, busy, onYes, onNo, children }) {
  const { t } = useApp();
  const id = useId();
  return h(
    "form",
    { className: "sat-inline sat-question", "aria-label": verb, onKeyDown: formKeys(onNo) },
    h("p", { id }, children),
    h(Button, { autoFocus: true, "aria-describedby": id, onClick: onNo }, t("cancel")),
    h(Button, { tone: "danger", off: busy, onClick: once(onYes) }, verb),
  );
}

/**
 * The first few of a list, and the rest on request.
 *
 * @template T
 * @param {T[]} items
 * @param {number} most
 * @returns {[T[], ReactNode]}
 */
export function useFirst(items, most) {
  const { t } = useApp();
  const [all, setAll] = useState(false);
  const props = { type: "button", className: "sat-link", "aria-expanded": all, onClick: () => setAll(!all) };
  const toggle = items.length > most && h("button", props, all ? t("less") : t("all", { count: items.length }));
  return [all ? items : items.slice(0, most), toggle];
}

/**
 * The keys of an inline form: Escape leaves it, and Enter in a text area submits it as in DSH's composer.
 *
 * @param {() => void} onClose
 */
export const formKeys = (onClose) => (/** @type {import("react").KeyboardEvent<HTMLFormElement>} */ event) => {
  // While an input method is composing, both keys belong to it. An open picker has its own Escape.
  if (event.nativeEvent.isComposing || event.target instanceof HTMLOptionElement) return;
  if (event.key === "Escape") {
    event.stopPropagation();
    onClose();
  } else if (event.key === "Enter" && !event.shiftKey && event.target instanceof HTMLTextAreaElement) {
    event.preventDefault();
    event.currentTarget.requestSubmit();
  }
};
