/** The counts by state, each of which is a filter, and a search. */

import { h, useApp } from "../app.js";
import { keep, useKept } from "../kept.js";
import { Dot } from "../ui/status.js";
import { subagents } from "./header.js";

/** @import { Tree } from "../app.js" */
/** @import { ChildRow, Count } from "../shapes.js" */
/** @typedef {{group: Count["group"] | null, text: string}} Filter */

const SEARCH_FROM = 8;
/** @type {Filter} */
export const NO_FILTER = { group: null, text: "" };

/**
 * @param {ChildRow} child
 * @param {Filter} filter
 * @param {boolean} withEnded If false, a child that has ended is listed only as the parent of others.
 */
export function passes(child, { group, text }, withEnded) {
  const inGroup = group ? child.group === group : withEnded || child.group !== "ended" || child.below > 0;
  const wanted = text.trim().toLowerCase();
  return inGroup && (!wanted || `${child.name} ${child.template} ${child.task}`.toLowerCase().includes(wanted));
}

/** @param {{session: string, family: Tree}} props */
export function Filters({ session, family }) {
  const { t } = useApp();
  const [filter, setFilter] = useKept(`filter:${session}`, NO_FILTER);
  function change(/** @type {Partial<Filter>} */ news) {
    keep(`current:${session}`, null);
    setFilter({ ...filter, ...news });
  }
  const chip = (/** @type {Filter["group"]} */ group, /** @type {string} */ label) =>
    h(
      "button",
      {
        key: group,
        type: "button",
        "aria-pressed": group === filter.group,
        onClick: () => change({ group: group === filter.group ? null : group }),
      },
      group && h(Dot, { group }),
      label,
    );
  const counts = [...family.counts];
  if (filter.group && !counts.some(({ group }) => group === filter.group))
    counts.push({ group: filter.group, count: 0 });

  return h(
    "div",
    { className: "sat-filters", role: "group", "aria-label": t("filter") },
    chip(null, subagents(t, family.living)),
    counts.map(({ group, count }) => chip(group, t(`count.${group}`, { count }))),
    (family.order.length >= SEARCH_FROM || filter.text) &&
      h("input", {
        type: "search",
        className: "sat-input",
        "aria-label": t("search"),
        placeholder: t("search"),
        value: filter.text,
        onChange: (/** @type {any} */ event) => change({ text: event.target.value }),
      }),
  );
}
