/** The counts by state, each of which is a filter, and a search. */

import { useState } from "react";
import { useAnswer } from "../answer.js";
import { h, useApp } from "../app.js";
import { keep, useKept } from "../kept.js";
import { Dot } from "../ui/status.js";
import { subagents } from "./header.js";
import { useLingering, usePointing } from "./scroller.js";

/** @import { Tree } from "../app.js" */
/** @import { ChildRow, Count } from "../shapes.js" */
/** @typedef {{group: Count["group"] | null, text: string}} Filter */

const SEARCH_FROM = 8;
/** @type {Filter} */
const NO_FILTER = { group: null, text: "" };

/**
 * The rows to draw. A child is never drawn without its parents, and those that are there only for it are the `context`.
 *
 * @param {string} session
 * @param {Tree} family
 * @param {boolean} withEnded If false, a child that has ended is listed only as the parent of others.
 */
export function useFiltered(session, family, withEnded) {
  const [{ group, text }] = useKept(`filter:${session}`, NO_FILTER);
  const [current] = useKept(`current:${session}`, "");
  const searching = Boolean(text.trim());
  const { value } = useAnswer(searching ? { action: "search", session, text } : null, family.order.length);
  const found = searching && value ? new Set(value) : null;
  const passes = (/** @type {ChildRow} */ child) =>
    (group ? child.group === group : withEnded || child.group !== "ended") && (!found || found.has(child.id));
  const all = family.order.map((id) => family.children[id]);
  // No row vanishes under the keyboard or the pointer when its state changes.
  const wanted = all.filter((child) => child.id === current || passes(child)).map(({ id }) => id);
  const shown = useLingering(wanted, usePointing());

  /** @type {ChildRow[]} */
  const rows = [];
  const context = new Set();
  let depth = 0;
  for (const child of all.toReversed()) {
    if (!shown.has(child.id) && child.depth >= depth) continue;
    if (!shown.has(child.id)) context.add(child.id);
    rows.push(child);
    depth = child.depth;
  }
  return { rows: rows.reverse(), context };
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
  // Under the pointer the counts keep their order, and one that falls to nothing stays.
  const [pointing, setPointing] = useState(false);
  const present = [...family.counts.map(({ group }) => group), ...(filter.group ? [filter.group] : [])];
  const counts = [...useLingering(present, pointing)].map((id) => {
    const group = /** @type {Count["group"]} */ (id);
    return { group, count: family.counts.find((it) => it.group === group)?.count ?? 0 };
  });
  const hover = { onPointerEnter: () => setPointing(true), onPointerLeave: () => setPointing(false) };

  return h(
    "div",
    { className: "sat-filters", role: "group", "aria-label": t("filter"), ...hover },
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
