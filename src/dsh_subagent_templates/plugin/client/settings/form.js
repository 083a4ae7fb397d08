/** What every control of the page shares, and the way to bring a control into sight. */

import { createContext, useContext, useEffect, useState } from "react";
import { asList, asRecord, asText, within } from "./data.js";

/** @import { DeclaredKey, Setup, ShownProblem, Synced } from "../shapes.js" */
/** @import { Json, Path } from "../types.js" */
/**
 * @typedef {{path: Path, unfold: boolean}} Target
 *
 * @typedef {object} Form
 * @property {import("./draft.js").Draft} draft
 * @property {Json} config
 * @property {Setup} setup
 * @property {Synced} verdict
 * @property {import("./choices.js").Choices} choices
 * @property {string | null} project
 * @property {string} tab
 * @property {Target | null} target Set for one render, in which the cards and folds around the target open.
 * @property {(path: Path, unfold?: boolean) => void} reveal
 *
 * @typedef {object} Bound What a control edits.
 * @property {DeclaredKey} field
 * @property {any} value
 * @property {(value: any, did?: string) => void} onChange
 * @property {Path} path
 * @property {Json} [record] The mapping that holds the value.
 * @property {Json} [owner] The template, pool or other entry that the value is part of.
 */

export const FormContext = createContext(/** @type {Form} */ (/** @type {unknown} */ (null)));

export const useForm = () => useContext(FormContext);

/** @type {(path: Path) => ShownProblem[]} */
export const useProblems = (path) => useForm().verdict.problems.filter((it) => !it.file && within(it.path, path));

/** @type {(path: Path) => Json} Props by which `reveal` finds an element. */
export const anchor = (path) => ({ "data-path": JSON.stringify(path) });

/**
 * @param {Path[]} paths The paths of the controls inside the card or fold.
 * @returns {[boolean, (open: boolean) => void]}
 */
export function useOpen(paths) {
  const { target } = useForm();
  const [open, setOpen] = useState(false);
  const wanted = Boolean(target?.unfold && paths.some((path) => within(target.path, path)));
  if (wanted && !open) setOpen(true);
  return [open || wanted, setOpen];
}

/**
 * Gives the focus to the control that is nearest to the target.
 *
 * @param {import("react").RefObject<HTMLElement | null>} root
 * @param {Target | null} target
 * @param {() => void} done
 */
export function useFocusOn(root, target, done) {
  useEffect(() => {
    if (!target) return;
    const prefixes = target.path.map((_part, index) => target.path.slice(0, target.path.length - index));
    const anchors = [...(root.current?.querySelectorAll("[data-path]") ?? [])];
    const found = prefixes
      .map((path) => anchors.find((element) => element.getAttribute("data-path") === JSON.stringify(path)))
      .find(Boolean);
    const inputs = target.unfold ? found?.querySelector("input, textarea, select") : null;
    const control = /** @type {HTMLElement | null} */ (inputs ?? found?.querySelector("button"));
    control?.focus({ preventScroll: true });
    if (control instanceof HTMLInputElement) control.select();
    (control ?? found)?.scrollIntoView({ block: target.unfold ? "center" : "nearest" });
    done();
  }, [root, target, done]);
}

/**
 * A path in the words of the page, such as "Templates › Reviewer › Persona".
 *
 * @param {Path} path
 * @param {Pick<Form, "config" | "setup">} form
 * @param {import("./words.js").Wording} words
 */
export function breadcrumb(path, { config, setup }, { say, t }) {
  /** @type {Pick<DeclaredKey, "members" | "item"> | undefined} */
  let field = { members: setup.keys, item: null };
  /** @type {any} */
  let value = config;
  const parts = path.map((part) => {
    const member = field?.members.find(({ name }) => name === part);
    const listed = Array.isArray(value);
    field = member ?? field?.item ?? undefined;
    value = listed && typeof part === "string" ? asList(value).find((it) => it?.id === part) : value?.[part];
    if (member) return say(member.label);
    if (part === "[order]") return t("order");
    return (listed && asText(asRecord(value).name)) || (typeof part === "number" ? `#${part + 1}` : part);
  });
  return parts.join(" › ");
}
