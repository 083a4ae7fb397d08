/** The timeline's axis. It leaves out long times in which nothing happened, or a night would dwarf the work. */

/** @import { ChildRow } from "../shapes.js" */
/** @typedef {{start: number, gaps: [number, number][]}} Axis */

const LONGEST_GAP_MS = 30_000;
const GROWTH = 1.25;
const MOST_TICKS = 5;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

/**
 * `end` is infinite while anything goes on.
 *
 * @param {ChildRow[]} rows
 * @returns {{axis: Axis, end: number}}
 */
export function axisOf(rows) {
  const periods = rows
    .flatMap(({ created, stretches, moments }) => [
      [created, created],
      ...stretches.map(({ start, end }) => [start, end ?? Infinity]),
      ...moments.map(({ at }) => [at, at]),
    ])
    .sort((one, other) => one[0] - other[0]);
  /** @type {Axis} */
  const axis = { start: periods[0][0], gaps: [] };
  let end = axis.start;
  for (const [from, to] of periods) {
    if (from - end > LONGEST_GAP_MS) axis.gaps.push([end, from]);
    end = Math.max(end, to);
  }
  return { axis, end };
}

/**
 * Milliseconds along the axis.
 *
 * @param {Axis} axis
 * @param {number} time
 */
export const place = ({ start, gaps }, time) =>
  gaps.reduce((offset, [from, to]) => (time >= to ? offset - (to - from) : offset), time - start);

/**
 * Room for work that goes on. The axis grows in steps, since each change of its length moves every bar.
 *
 * @param {number} length
 */
export const withRoom = (length) => GROWTH ** Math.ceil(Math.log(length) / Math.log(GROWTH));

/** @param {number} length */
export function ticks(length) {
  const least = length / 1000 / MOST_TICKS;
  const step = 1000 * (TICK_SECONDS.find((seconds) => seconds >= least) ?? 3600 * Math.ceil(least / 3600));
  return Array.from({ length: Math.ceil((length * 0.92) / step) }, (_, index) => index * step);
}
