/** A child's state and figures, drawn alike in the panel, the header and the chat. */

import { useSyncExternalStore } from "react";
import { h, useApp } from "../app.js";

/** @import { ChildRow, Used } from "../shapes.js" */
/** @typedef {ChildRow["state"] | "starting" | "refused" | "ended"} Shown */

/** @param {Shown} state */
export const needsYou = (state) => state === "approval" || state === "answer";

/** @param {{state?: Shown}} props */
export function Dot({ state }) {
  return h("span", { className: "sat-dot", "data-state": state, "aria-hidden": true });
}

/** @param {{state: Shown}} props */
export function StateLabel({ state }) {
  return h("span", { className: "sat-state", "data-state": state }, useApp().t(`state.${state}`));
}

// DSH writes K and M in every language.
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {{used: Used}} props */
export function Tokens({ used: { tokens } }) {
  const { t, language } = useApp();
  return h("span", { title: tokens.toLocaleString(language) }, t("tokens", { count: compact.format(tokens) }));
}

/** @param {{used: Used}} props */
export function Cost({ used: { cost } }) {
  const { t } = useApp();
  if (cost === null) return h("span", { title: t("cost.unknown.hint") }, t("cost.unknown"));
  return cost ? h("span", null, cost) : null;
}

/** @type {Set<() => void>} */
const clocks = new Set();
let timer = 0;

/**
 * One timer for all ages. It touches no network.
 *
 * @param {() => void} listener
 */
function onTick(listener) {
  if (clocks.size === 0) timer = setInterval(() => clocks.forEach((tick) => tick()), 15_000);
  clocks.add(listener);
  return () => {
    clocks.delete(listener);
    if (clocks.size === 0) clearInterval(timer);
  };
}

/** @param {{since: number}} props */
export function Age({ since }) {
  const { t } = useApp();
  const minutes = useSyncExternalStore(onTick, () => Math.floor((Date.now() - since) / 60_000));
  let text = t("age.now");
  if (minutes >= 1440) text = t("age.days", { count: Math.floor(minutes / 1440) });
  else if (minutes >= 60) text = t("age.hours", { count: Math.floor(minutes / 60) });
  else if (minutes >= 1) text = t("age.minutes", { count: minutes });
  return h("time", { dateTime: new Date(since).toISOString() }, text);
}
