/** Controls for the plain keys, made from their declaration in Python. A new such key needs no code here. */

import { h, useApp } from "../app.js";
import { asRecord, asText } from "./data.js";
import { SelectField, TextField, useForm } from "./fields.js";
import { inLanguage } from "./language.js";
import { Group } from "./section.js";

/** @import { DeclaredKey } from "../shapes.js" */
/** @import { Path } from "../types.js" */

/** @type {(field: DeclaredKey) => boolean} */
export const isGroup = (field) => field.kind === "group";

/** @type {(fields: DeclaredKey[]) => Path[]} The paths that have a control. */
export const declaredPaths = (fields) =>
  fields.flatMap((field) =>
    isGroup(field) ? declaredPaths(field.members).map((inner) => [field.name, ...inner]) : [[field.name]],
  );

/** @param {{path: Path, fields: DeclaredKey[]}} props `path` leads to the mapping that holds these keys. */
export function DeclaredFields({ path, fields }) {
  return fields.map((field) => h(DeclaredField, { key: field.name, path: [...path, field.name], field }));
}

/**
 * @param {{path: Path, field: DeclaredKey}} props
 * @returns {import("react").ReactNode}
 */
function DeclaredField({ path, field }) {
  const { t, language } = useApp();
  const { set } = useForm();
  const common = { path, label: inLanguage(field.label, language), hint: inLanguage(field.help, language) };
  const fallback = asText(field.default);
  const blank = fallback ? undefined : t("unset");
  switch (field.kind) {
    case "group": {
      const defaults = asRecord(field.default);
      const fields = field.members.map((member) => ({ ...member, default: defaults[member.name] ?? member.default }));
      return h(Group, { title: common.label, hint: common.hint }, h(DeclaredFields, { path, fields }));
    }
    case "choice": {
      const options = field.choices.map(({ value, label }) => ({ value, label: inLanguage(label, language) }));
      return h(SelectField, { ...common, options, fallback, blank });
    }
    case "boolean": {
      const options = [
        { value: "true", label: t("yes") },
        { value: "false", label: t("no") },
      ];
      const onPick = (/** @type {string} */ picked) => set(path, picked ? picked === "true" : undefined);
      return h(SelectField, { ...common, options, fallback, blank, onPick });
    }
    default:
      return h(TextField, {
        ...common,
        kind: field.kind === "text" ? "text" : "number",
        placeholder: blank ?? fallback,
      });
  }
}
