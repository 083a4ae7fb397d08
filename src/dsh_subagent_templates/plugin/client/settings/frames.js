/** The frames of the page's parts: sections, cards, folds and labelled fields, each with its problems. */

import { useId } from "react";
import { h } from "../app.js";
import { Button, IconButton, Note, Tag, withCode, worst } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { asText, isComputed, isRecord, isSecret, within } from "./data.js";
import { anchor, useForm, useOpen, useProblems } from "./form.js";
import { useWords } from "./words.js";

/** @import { ReactNode } from "react" */
/** @import { DeclaredKey, ShownProblem } from "../shapes.js" */
/** @import { Json, Path } from "../types.js" */

/** @param {{title: string, hint?: string, path?: Path, action?: ReactNode, children?: ReactNode}} props */
export function Section({ title, hint, path, action, children }) {
  const words = h("div", null, h("h3", null, title), hint && h("p", { className: "sat-hint" }, withCode(hint)));
  const props = { className: "sat-section", "aria-label": title, ...(path && anchor(path)) };
  return h(
    "section",
    props,
    h("header", null, words, action && h("div", { className: "sat-buttons" }, action)),
    children,
  );
}

/** @param {{title: string, hint?: string, path?: Path, children?: ReactNode}} props */
export function Group({ title, hint, path, children }) {
  return h(
    "fieldset",
    { "data-wide": true, ...(path && anchor(path)) },
    h("legend", null, title),
    hint && h("p", { className: "sat-hint" }, withCode(hint)),
    children,
  );
}

/** @param {{problems: ShownProblem[]}} props */
function Verdict({ problems }) {
  const { t } = useWords();
  const tone = worst(problems);
  return tone && tone !== "info" ? h(Tag, { tone }, t(`severity.${tone}`)) : null;
}

/**
 * Rarely used keys, out of sight until they are asked for.
 *
 * @param {{title: string, paths: Path[], inUse: string[], children?: ReactNode}} props `inUse` names the set keys.
 */
export function Fold({ title, paths, inUse, children }) {
  const [open, setOpen] = useOpen(paths);
  const problems = useForm().verdict.problems.filter((problem) => paths.some((path) => within(problem.path, path)));
  return h(
    "div",
    { className: "sat-fold", "data-wide": true },
    h(
      "button",
      { type: "button", "aria-expanded": open, onClick: () => setOpen(!open) },
      h(Icon, { name: "chevron" }),
      h("span", null, title),
      !open && h("small", null, inUse.join(" · ")),
      !open && h(Verdict, { problems }),
    ),
    open && h("div", null, children),
  );
}

/**
 * One template, pool, backend or file.
 *
 * @param {{name: string, path: Path, tags?: ReactNode, line?: string, problems?: ShownProblem[], actions?: ReactNode,
 *   below?: ReactNode, children?: ReactNode}} props `below` shows even while the card is folded.
 */
export function Card({ name, path, tags, line, problems, actions, below, children }) {
  const [open, setOpen] = useOpen([path]);
  const own = useProblems(path);
  const title = h("span", null, h("strong", null, name), tags, h(Verdict, { problems: problems ?? own }));
  const summary = h("span", { className: "sat-summary" }, title, line && h("span", null, line));
  const toggle = { type: "button", "aria-expanded": open, onClick: () => setOpen(!open) };
  return h(
    "li",
    { className: "sat-item", "aria-label": name, ...anchor(path) },
    h(
      "header",
      null,
      children ? h("button", toggle, h(Icon, { name: "chevron" }), summary) : h("div", null, summary),
      actions && h("div", { className: "sat-buttons" }, actions),
    ),
    below,
    open && children && h("div", { className: "sat-editor" }, children),
  );
}

/**
 * After a removal this very button may belong to the next entry, so a double click counts once.
 *
 * @param {{label: string, icon?: "trash" | "close" | "back", onRemove: () => void}} props
 */
export function RemoveButton({ label, icon = "trash", onRemove }) {
  const onClick = (/** @type {import("react").MouseEvent} */ event) => event.detail < 2 && onRemove();
  return h(IconButton, { icon, label, onClick });
}

/**
 * A label, its control, and a hint or the problems under it.
 *
 * @param {{label: string, hint?: string, path: Path, wide?: boolean, complaint?: string,
 *   onChange?: (value: unknown) => void, control: (props: Json) => ReactNode}} props
 *   With `onChange`, a problem that has one obvious remedy gets a button. `complaint` is about text that is in no draft.
 */
export function Labelled({ label, hint, path, wide, complaint, onChange, control }) {
  const { t, tell } = useWords();
  const id = useId();
  const problems = useProblems(path);
  const tone = complaint ? "error" : worst(problems);
  const below = complaint || (tone ? [...new Set(problems.map(tell))].join("\n") : hint);
  const first = onChange && problems.find((problem) => problem.path.length === path.length);
  const near = first?.values.near;
  const link = { type: "button", className: "sat-link" };
  return h(
    "div",
    { className: "sat-field", "data-wide": wide || undefined, ...anchor(path) },
    h("label", { htmlFor: id, id: `${id}-label` }, label),
    control({ id, "aria-invalid": tone === "error", "aria-describedby": below ? `${id}-below` : undefined }),
    below && h("p", { id: `${id}-below`, className: "sat-hint", "data-tone": tone }, withCode(below)),
    near && h("button", { ...link, onClick: () => onChange?.(near) }, t("use", { name: near })),
    first?.code === "unsupported" && h("button", { ...link, onClick: () => onChange?.(undefined) }, t("clear")),
  );
}

/** @param {{problem: ShownProblem}} props A problem of a file that the page only shows. */
export function FileProblem({ problem }) {
  const { t, tell } = useWords();
  const place = [problem.line && t("line", { line: problem.line }), problem.key].filter(Boolean).join(" · ");
  const text = h("span", null, place && `${place}: `, withCode(tell(problem)));
  return h("div", { className: "sat-note", "data-tone": problem.severity }, text);
}

/** @param {{record: Json, keys: DeclaredKey[]}} props Values that the page only shows, each beside its label. */
export function Values({ record, keys }) {
  const { say } = useWords();
  /** @type {(name: string, among: DeclaredKey[]) => [DeclaredKey | undefined, string]} */
  const find = (name, among) => {
    const key = among.find((it) => it.name === name);
    return [key, key ? say(key.label) : name];
  };
  /** @type {(value: any, key?: DeclaredKey) => string} */
  const text = (value, key) => {
    if (Array.isArray(value) && value.length > 0) {
      const word = (/** @type {unknown} */ it) => (/[\s"']/.test(asText(it)) ? JSON.stringify(it) : asText(it));
      return key?.look === "command" ? value.map(word).join(" ") : value.map(asText).join(", ");
    }
    if (!isRecord(value) || isSecret(value) || isComputed(value) || key?.kind === "json") return asText(value);
    const line = (/** @type {string} */ name) => {
      const [member, label] = find(name, key?.members ?? []);
      return `${label}: ${text(value[name], member)}`;
    };
    return Object.keys(value).map(line).join("\n");
  };
  const pair = (/** @type {string} */ name) => {
    const [key, label] = find(name, keys);
    return h("div", { key: name }, h("dt", null, label), h("dd", null, text(record[name], key)));
  };
  return h("dl", null, Object.keys(record).map(pair));
}

/**
 * The problems under `path` that no control shows, so that none is ever out of sight.
 *
 * @param {{path: Path, shown: (string | number)[], onRemove?: (inner: Path) => void}} props
 */
export function OtherProblems({ path, shown, onRemove }) {
  const { t, tell } = useWords();
  const loose = useProblems(path).filter((problem) => !shown.includes(problem.path[path.length]));
  return loose.map((problem, index) => {
    const inner = problem.path.slice(path.length);
    const removable = onRemove && (problem.unknownKey || problem.code === "unsupported");
    return h(
      "div",
      { key: index, "data-wide": true, ...(inner.length > 0 && anchor(problem.path)) },
      h(
        Note,
        { tone: problem.severity },
        h("span", null, inner.length > 0 && [h("code", { key: 0 }, inner.join(".")), ": "], withCode(tell(problem))),
        removable && h(Button, { onClick: () => onRemove(inner) }, t("clear")),
      ),
    );
  });
}
