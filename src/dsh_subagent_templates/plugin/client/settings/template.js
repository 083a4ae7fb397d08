/** The fields of one template. */

import { Fragment } from "react";
import { h, useApp } from "../app.js";
import { Segments } from "../ui/controls.js";
import { namedOptions, useToolNames } from "./choices.js";
import { asList, asRecord, asText } from "./data.js";
import { DeclaredFields, declaredPaths, isGroup } from "./declared.js";
import { NamesField, OtherProblems, SelectField, TextField, useForm } from "./fields.js";
import { RouteFields, isOutside, useRecord } from "./route.js";
import { Group } from "./section.js";

/** @import { Setup } from "../shapes.js" */
/** @import { Json, Path } from "../types.js" */

/** @param {{path: Path}} props */
function ToolFields({ path }) {
  const { t } = useApp();
  const { set } = useForm();
  const [template] = useRecord(path);
  const suggestions = useToolNames(asText(template.preset));
  const allowPath = [...path, "toolFilter", "allow"];
  const { allow } = asRecord(template.toolFilter);
  const limited = allow !== undefined;
  const switcher = h(Segments, {
    label: t("group.tools"),
    value: limited ? "only" : "all",
    options: [
      { value: "all", label: t("tools.all") },
      { value: "only", label: t("tools.only") },
    ],
    onChange: (value) => set(allowPath, value === "only" ? [] : undefined),
  });
  return h(
    Fragment,
    null,
    h("div", { "data-wide": true }, switcher),
    limited &&
      h(NamesField, {
        path: allowPath,
        label: t("field.allow"),
        hint: t(asList(allow).length === 0 ? "hint.locked" : "hint.allow"),
        wide: true,
        suggestions,
        whenEmpty: [],
      }),
    h(NamesField, {
      path: [...path, "toolFilter", "deny"],
      label: t("field.deny"),
      wide: true,
      suggestions,
      whenEmpty: undefined,
    }),
  );
}

/**
 * The keys that have a control in sight for this template.
 *
 * @param {Json} template
 * @param {Setup} setup
 */
function shownKeys({ backend, inheritRoute, pool, toolFilter }, setup) {
  let route = pool ? "pool" : "provider model";
  if (isOutside(backend, setup)) route = "model";
  else if (inheritRoute) route = "";
  const allow = asRecord(toolFilter).allow === undefined ? "" : "toolFilter.allow";
  const keys = `id name description persona backend ${route} reasoningEffort preset sandbox ${allow}
    toolFilter.deny maxTokens outputSchema`;
  return [...keys.split(/\s+/).map((key) => key.split(".")), ...declaredPaths(setup.fields.template)];
}

/** @param {{path: Path}} props */
export function TemplateFields({ path }) {
  const { t } = useApp();
  const { choices, setup } = useForm();
  const [template] = useRecord(path);
  const at = (/** @type {string[]} */ ...keys) => [...path, ...keys];
  const ungrouped = setup.fields.template.filter((field) => !isGroup(field));
  const long = { wide: true, lines: true };

  return h(
    "div",
    { className: "sat-editor" },
    h(OtherProblems, { path, shown: shownKeys(template, setup) }),
    h(
      "div",
      { className: "sat-grid" },
      h(TextField, { path: at("name"), label: t("field.name") }),
      h(TextField, { path: at("id"), label: t("field.id") }),
      h(TextField, {
        path: at("description"),
        label: t("field.description"),
        hint: t("hint.description"),
        ...long,
      }),
      h(TextField, { path: at("persona"), label: t("field.persona"), hint: t("hint.persona"), ...long }),
    ),
    h(Group, { title: t("group.route") }, h(RouteFields, { path })),
    h(
      Group,
      { title: t("group.tools") },
      h(SelectField, {
        path: at("preset"),
        label: t("field.preset"),
        options: namedOptions(choices.presets),
        blank: t("inherited"),
      }),
      h(SelectField, {
        path: at("sandbox"),
        label: t("field.sandbox"),
        hint: t("hint.sandbox"),
        options: [
          { value: "read-only", label: t("sandbox.read") },
          { value: "workspace-write", label: t("sandbox.write") },
        ],
        blank: t("inherited"),
      }),
      h(ToolFields, { path }),
    ),
    h(DeclaredFields, { path, fields: setup.fields.template.filter(isGroup) }),
    h(
      Group,
      { title: t("group.output") },
      h(TextField, {
        path: at("maxTokens"),
        kind: "number",
        label: t("field.maxTokens"),
        placeholder: t("default"),
      }),
      h(TextField, {
        path: at("outputSchema"),
        kind: "json",
        label: t("field.outputSchema"),
        hint: t("hint.outputSchema"),
        ...long,
      }),
    ),
    ungrouped.length > 0 && h(Group, { title: t("group.other") }, h(DeclaredFields, { path, fields: ungrouped })),
  );
}
