/** The row's plain keys, which are mostly caps, and the tool's name. */

import { h, useApp } from "../app.js";
import { Field } from "../ui/controls.js";
import { DeclaredFields, isGroup } from "./declared.js";
import { useForm } from "./fields.js";
import { Section } from "./section.js";

export function Limits() {
  const { t } = useApp();
  const { fields, toolName } = useForm().setup;
  return h(
    Section,
    { title: t("limits") },
    h(
      "div",
      { className: "sat-grid" },
      h(DeclaredFields, { path: [], fields: fields.row.filter((field) => !isGroup(field)) }),
      h(Field, {
        label: t("field.toolName"),
        hint: t("hint.toolName"),
        control: (props) => h("input", { ...props, className: "sat-input", readOnly: true, value: toolName }),
      }),
    ),
    h(DeclaredFields, { path: [], fields: fields.row.filter(isGroup) }),
  );
}
