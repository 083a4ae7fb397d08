/** One template as a card. */

import { Fragment } from "react";
import { h } from "../app.js";
import { Tag } from "../ui/controls.js";
import { asText } from "./data.js";
import { FoldedMembers, MappingProblems, Members } from "./fields.js";
import { useForm } from "./form.js";
import { Card, Group } from "./frames.js";
import { routeSummary } from "./route.js";
import { useTrial } from "./trial.js";
import { useWords } from "./words.js";

/** @import { ReactNode } from "react" */
/** @import { DeclaredKey, Setup } from "../shapes.js" */
/** @import { Json, Path } from "../types.js" */

const OPEN_PARTS = /** @type {const} */ (["route", "rights"]);
const FOLDED_PARTS = /** @type {const} */ (["budget", "equipment", "checks", "more"]);

/** @type {(setup: Setup) => DeclaredKey[]} */
export const templateKeys = (setup) => setup.keys.find(({ name }) => name === "templates")?.item?.members ?? [];

/**
 * @param {{template: Json, path: Path, tag?: ReactNode, actions?: ReactNode,
 *   problems?: import("../shapes.js").ShownProblem[], children?: ReactNode}} props
 */
export function TemplateCard({ template, path, tag, actions, problems, children }) {
  const words = useWords();
  const { setup } = useForm();
  const id = asText(template.id);
  const { button, outcome } = useTrial(id, path);
  const line = [routeSummary(template, setup, words), asText(template.description)].filter(Boolean).join(" · ");
  return h(
    Card,
    {
      name: asText(template.name) || id || words.t("unnamed"),
      path,
      line,
      problems,
      tags: h(Fragment, null, id && h(Tag, null, id), tag),
      actions: h(Fragment, null, actions, button),
      below: outcome,
    },
    children,
  );
}

/**
 * Leaves out the keys that the template's backend cannot take, unless they are set and must be cleared.
 *
 * @param {DeclaredKey[]} fields
 * @param {any} record
 * @param {string[]} refused
 * @returns {DeclaredKey[]}
 */
function offered(fields, record, refused, prefix = "") {
  return fields
    .filter(({ name }) => !refused.includes(prefix + name) || record?.[name] != null)
    .map((field) => ({ ...field, members: offered(field.members, record?.[field.name], refused, `${field.name}.`) }));
}

/** @param {{template: Json, path: Path, onChange: (template: Json, did?: string) => void}} props */
export function TemplateFields({ template, path, onChange }) {
  const { t } = useWords();
  const { setup, verdict } = useForm();
  const fields = offered(templateKeys(setup), template, verdict.unsupported[template.backend] ?? []);
  const holder = (/** @type {DeclaredKey["part"]} */ part) => ({
    fields: fields.filter((field) => field.part === part),
    record: template,
    onChange,
    path,
  });
  const hasFields = (/** @type {DeclaredKey["part"]} */ part) => holder(part).fields.length > 0;
  return h(
    Fragment,
    null,
    h(MappingProblems, { fields, record: template, onChange, path }),
    h(Members, holder("main")),
    OPEN_PARTS.map((part) => h(Group, { key: part, title: t(`part.${part}`) }, h(Members, holder(part)))),
    h(
      "div",
      null,
      FOLDED_PARTS.filter(hasFields).map((it) => h(FoldedMembers, { key: it, title: t(`part.${it}`), ...holder(it) })),
    ),
  );
}
