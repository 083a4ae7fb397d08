/** The caps on delegation, and the tool's name. */

import { h, useApp } from "../app.js";
import { Field } from "../ui/controls.js";
import { SelectField, TextField, useForm } from "./fields.js";
import { Section } from "./section.js";

export const LIMIT_KEYS = ["maxDepth", "maxActiveSubagents", "whenFull", "noticeBatchMs"];

export function Limits() {
  const { t } = useApp();
  const { defaults, toolName } = useForm().setup;
  const number = (/** @type {"maxDepth" | "maxActiveSubagents" | "noticeBatchMs"} */ key) =>
    h(TextField, {
      path: [key],
      kind: "number",
      label: t(`field.${key}`),
      hint: t(`hint.${key}`),
      placeholder: String(defaults[key]),
    });
  return h(
    Section,
    { title: t("limits") },
    h(
      "div",
      { className: "sat-grid" },
      number("maxActiveSubagents"),
      h(SelectField, {
        path: ["whenFull"],
        label: t("field.whenFull"),
        fallback: defaults.whenFull,
        options: [
          { value: "queue", label: t("whenFull.queue") },
          { value: "refuse", label: t("whenFull.refuse") },
        ],
      }),
      number("maxDepth"),
      number("noticeBatchMs"),
      h(Field, {
        label: t("field.toolName"),
        hint: t("hint.toolName"),
        control: (props) => h("input", { ...props, className: "sat-input", readOnly: true, value: toolName }),
      }),
    ),
  );
}
