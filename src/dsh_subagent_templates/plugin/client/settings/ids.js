/** A template's id as it is typed: a new template's follows its name, and the templates that name an id follow that. */

import { useRef } from "react";
import { asList, asText, following, freeName, hasStarters } from "./data.js";
import { useForm } from "./form.js";
import { templateKeys } from "./template.js";

/** @import { Json } from "../types.js" */
/** @typedef {{card: string, template: any}} Own */

const ID = /^[a-z0-9][a-z0-9-]*$/;
const STEM_CHARS = 60;

/** @type {(name: unknown) => string} */
const stemOf = (name) =>
  (
    asText(name)
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .slice(0, STEM_CHARS)
      .match(/[a-z0-9]+/g) ?? []
  ).join("-") || "new-template";

/** Returns a function that gives the row's templates after an edit of one of them. */
export function useTemplateEdit() {
  const { draft, config, setup } = useForm();
  /** For each card whose id is half typed, that text and the id by which other templates still name the card. */
  const halfTyped = useRef(/** @type {Map<string, {typed: unknown, named: string}>} */ (new Map())).current;
  const starters = setup.starters.map(({ id }) => id);

  /** @type {(own: Own[], index: number, next: Json) => Own[]} */
  return (own, index, next) => {
    const { card, template: before } = own[index];
    const others = own.filter((_, at) => at !== index).map(({ template }) => template?.id);
    const saved = asList(draft.read().base.templates).map((template) => template?.id);
    const isNew = card.startsWith("new:") && (!saved.includes(next.id) || others.includes(next.id));
    const isDerived = new RegExp(`^${stemOf(before?.name)}(-\\d+)?$`).test(next.id);
    const follows = isNew && isDerived && next.name !== before?.name;
    const template = follows ? { ...next, id: freeName(stemOf(next.name), [...others, ...starters, ...saved]) } : next;
    const edited = own.with(index, { card, template });
    if (template.id === before?.id) return edited;

    const last = halfTyped.get(card);
    const from = last && last.typed === before?.id ? last.named : asText(before?.id);
    const taken = [...others, ...(hasStarters(config) ? starters : [])];
    const named = own.flatMap((one) => asList(one.template?.escalate));
    halfTyped.delete(card);
    if (taken.includes(from)) return edited;
    // On its way an id can pass through that of another template, whose users must not be taken along.
    if (!ID.test(asText(template.id)) || taken.includes(template.id) || named.includes(template.id)) {
      halfTyped.set(card, { typed: template.id, named: from });
      return edited;
    }
    const [keys, renaming] = [
      { source: null, members: templateKeys(setup), item: null },
      { source: "templates", from, to: template.id },
    ];
    return edited.map((one) => ({ ...one, template: following(keys, one.template, renaming) }));
  };
}
