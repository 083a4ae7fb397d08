/** Where a tree's time and money went: a lane for each child. */

import { memo, useMemo } from "react";
import { h, useApp } from "../app.js";
import { useNow } from "../clock.js";
import { Icon } from "../ui/icons.js";
import { Cost, Tokens, duration, lengthOf } from "../ui/status.js";
import { axisOf, place, ticks, withRoom } from "./axis.js";
import { List, itemProps } from "./list.js";

/** @import { Tree } from "../app.js" */
/** @import { ChildRow, Moment, Stretch } from "../shapes.js" */
/** @import { Translate } from "../types.js" */
/** @import { Axis } from "./axis.js" */

const PHASES = /** @type {const} */ (["working", "queued", "person", "stalled", "jobs", "subagents", "provider"]);
const SIGNS = /** @type {const} */ ({
  moved: "move",
  stopped: "square",
  failed: "close",
  merged: "merge",
  escalated: "up",
});
const SHORTEST_MS = 1000;

/**
 * The time in each phase that occurs.
 *
 * @param {Translate} t
 * @param {Stretch[]} stretches
 * @param {number} now
 */
const phaseTotals = (t, stretches, now) =>
  PHASES.flatMap((phase) => {
    const some = stretches.filter((stretch) => stretch.phase === phase);
    return some.length ? [{ phase, text: `${t(`phase.${phase}`)} ${duration(t, lengthOf(some, now))}` }] : [];
  });

/** @param {{kind: Moment["kind"], title?: string, style?: object}} props */
const Sign = ({ kind, ...rest }) =>
  h("span", { className: "sat-sign", "data-kind": kind, ...rest }, h(Icon, { name: SIGNS[kind], size: 11 }));

/** @typedef {{child: ChildRow, current: boolean, context?: boolean, axis: Axis, priced: boolean}} LaneProps */

const Lane = memo(function Lane(/** @type {LaneProps} */ { child, current, context, axis, priced }) {
  const { t, openPanel } = useApp();
  const { stretches, moments, own: used } = child;
  const now = useNow(stretches.at(-1)?.end === null);
  const told = (/** @type {Moment} */ { kind, subject }) =>
    kind === "moved" || kind === "escalated" ? t(kind, { routes: subject, template: subject }) : t(`moment.${kind}`);
  const summary = [...phaseTotals(t, stretches, now).map(({ text }) => text), ...moments.map(told)];
  const bar = (/** @type {Stretch} */ { phase, start, end }) =>
    h("span", {
      key: start,
      className: "sat-stretch",
      "data-phase": phase,
      title: `${t(`phase.${phase}`)} ${duration(t, (end ?? now) - start)}`,
      style: { "--from": place(axis, start), "--to": place(axis, end ?? now) },
    });
  const sign = (/** @type {Moment} */ moment, /** @type {number} */ key) =>
    h(Sign, { key, kind: moment.kind, title: told(moment), style: { "--from": place(axis, moment.at) } });

  return h(
    "li",
    { ...itemProps(child, context), className: "sat-lane", onClick: () => openPanel(child.id) },
    h("button", { type: "button", className: "sat-name", tabIndex: current ? 0 : -1, title: child.task }, child.name),
    h(
      "div",
      { className: "sat-track", role: "img", "aria-label": summary.join(", ") || t(`state.${child.state}`) },
      stretches.map(bar),
      moments.map(sign),
    ),
    h(
      "div",
      { className: "sat-share", style: { "--own": priced ? used.dollars : used.tokens } },
      priced ? h(Cost, { used }) : h(Tokens, { used }),
    ),
  );
});

/** @param {{session: string, family: Tree, rows: ChildRow[], context: Set<string>}} props */
export function Timeline({ session, family, rows, context }) {
  const { t } = useApp();
  const found = axisOf(rows);
  // The same object for the same axis, so that only the lanes that changed are drawn again.
  const key = JSON.stringify(found.axis);
  const axis = useMemo(() => /** @type {Axis} */ (JSON.parse(key)), [key]);
  const now = useNow(found.end === Infinity);
  const elapsed = Math.max(place(axis, found.end === Infinity ? now : found.end), SHORTEST_MS);
  const length = found.end === Infinity ? withRoom(elapsed) : elapsed;
  // Dollars cannot be compared while some are unknown.
  const priced = Boolean(family.used.cost);
  const most = rows.reduce((top, { own: used }) => Math.max(top, priced ? used.dollars : used.tokens), 0) || 1;
  const kinds = new Set(rows.flatMap(({ moments }) => moments.map(({ kind }) => kind)));
  const totals = phaseTotals(
    t,
    rows.flatMap(({ stretches }) => stretches),
    now,
  );
  const gap = (/** @type {[number, number]} */ [from, to]) =>
    h("i", { key: from, title: t("gap", { time: duration(t, to - from) }), style: { "--from": place(axis, from) } });

  return h(
    "div",
    { className: "sat-timeline", style: { "--length": length, "--most": most } },
    h(
      "ul",
      { className: "sat-legend", "aria-label": t("legend") },
      totals.map(({ phase, text }) => h("li", { key: phase }, h("i", { "data-phase": phase }), text)),
      [...kinds].map((kind) => h("li", { key: kind }, h(Sign, { kind }), t(`moment.${kind}`))),
    ),
    h(
      "div",
      { className: "sat-axis", "aria-hidden": true },
      h("span", null, duration(t, elapsed)),
      h(
        "div",
        { className: "sat-track" },
        ticks(length).map((at) => h("span", { key: at, style: { "--from": at } }, at ? duration(t, at) : "0")),
        axis.gaps.map(gap),
      ),
      h("span", null, t(priced ? "column.cost" : "column.tokens")),
    ),
    h(List, { session, rows, context, Item: Lane, label: t("view.timeline"), shared: { axis, priced } }),
  );
}
