/** A child's state and figures, drawn alike in the panel, the header and the chat. */

import { h, useApp } from "../app.js";
import { useNow } from "../clock.js";
import { Tag } from "./controls.js";
import { toneOf } from "./explained.js";

/** @import { Checkout, ChildRow, Count, ProviderWait, Stretch, Used } from "../shapes.js" */
/** @import { Translate } from "../types.js" */
/** @typedef {ChildRow["state"] | "starting" | "refused"} Shown */

/** @param {{group?: Count["group"]}} props */
export function Dot({ group }) {
  return h("span", { className: "sat-dot", "data-group": group, "aria-hidden": true });
}

/** @param {{state: Shown, group?: Count["group"], id?: string}} props */
export function StateLabel({ state, group, id }) {
  return h("span", { id, className: "sat-state", "data-group": group }, useApp().t(`state.${state}`));
}

/** @param {ProviderWait} props */
export function Wait({ provider, reason, until }) {
  const { t, language } = useApp();
  return t(`wait.${reason}`, { provider, until: new Date(until).toLocaleTimeString(language, { hourCycle: "h23" }) });
}

/**
 * What it is doing, or else how its work ended.
 *
 * @param {{child: ChildRow, id?: string}} props
 */
export function Latest({ child: { doing, wait, trouble, checkout, last, group }, id }) {
  const { t } = useApp();
  const line = (/** @type {import("react").ReactNode[]} */ parts, /** @type {string | undefined} */ tone = undefined) =>
    h("span", { id, className: "sat-latest", "data-tone": tone }, ...parts);
  if (wait) return line([h(Wait, wait)]);
  if (doing?.kind === "subagents") return line([t("doing.subagents", { count: doing.subject })]);
  if (doing?.kind === "answer" && doing.subject) return line([t("doing.asks", { question: doing.subject })]);
  if (doing) {
    const call = doing.subject && h("code", null, doing.subject);
    return line(doing.kind === "tool" ? [call] : [t(`doing.${doing.kind}`), call && " ", call]);
  }
  if (checkout?.status === "kept") return line([t("checkout.kept", { names: checkout.names.join(", ") })]);
  if (trouble && group !== "ended") return line([t(`trouble.${trouble.code}`)], toneOf(trouble.code));
  return line([last]);
}

// DSH writes K and M in every language.
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {{used: Pick<Used, "tokens" | "estimated">}} props */
export function Tokens({ used: { tokens, estimated } }) {
  const { t, language } = useApp();
  const title = estimated ? t("estimated") : tokens.toLocaleString(language);
  return h("span", { title }, t("tokens", { count: `${estimated ? "~" : ""}${compact.format(tokens)}` }));
}

/** @param {{used: Pick<Used, "cost" | "estimated">}} props */
export function Cost({ used: { cost, estimated } }) {
  const { t } = useApp();
  if (cost === null) return h("span", { title: t("cost.unknown.hint") }, t("cost.unknown"));
  if (estimated) return h("span", { title: t("estimated") }, `~${cost}`);
  return cost ? h("span", null, cost) : null;
}

/**
 * @param {Translate} t
 * @param {number} ms
 */
export function duration(t, ms) {
  const seconds = Math.round(Math.max(ms, 0) / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  if (hours) return t(minutes ? "time.hm" : "time.h", { hours, minutes });
  if (minutes) return t(seconds % 60 ? "time.ms" : "time.m", { minutes, seconds: seconds % 60 });
  return t("time.s", { seconds: ms > 0 && ms < 950 ? Math.max(ms / 1000, 0.1).toFixed(1) : seconds });
}

/**
 * @param {Stretch[]} stretches
 * @param {number} now
 */
export const lengthOf = (stretches, now) => stretches.reduce((sum, { start, end }) => sum + (end ?? now) - start, 0);

/** @param {{child: ChildRow}} props */
export function Worked({ child: { worked, since } }) {
  const { t } = useApp();
  const now = useNow(since !== null);
  return worked || since ? h("span", null, duration(t, since ? now - since : worked)) : null;
}

/**
 * A child's cost, which says so if it includes the child's own subagents.
 *
 * @param {{child: ChildRow}} props
 */
export function TotalCost({ child: { used, own, attempts } }) {
  const { t } = useApp();
  if (attempts.length && used.cost) return h("span", null, h(Cost, { used }), " ", t("cost.attempts"));
  if (used.tokens === own.tokens || !used.cost) return h(Cost, { used });
  return h(
    "span",
    { title: t("cost.own", { cost: own.cost ?? t("cost.unknown") }) },
    h(Cost, { used }),
    " ",
    t("cost.below"),
  );
}

/** @param {{at: number}} props */
export function Clock({ at }) {
  const { language } = useApp();
  const date = new Date(at);
  const text = date.toLocaleTimeString(language, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  return h("time", { dateTime: date.toISOString(), title: date.toLocaleString(language) }, text);
}

/** @param {{child: ChildRow}} props */
export function AttemptTag({ child: { attempts } }) {
  const { t } = useApp();
  const title = attempts.map(({ template }) => template).join(" → ");
  return attempts.length
    ? h("span", { className: "sat-attempt", title }, t("attempt", { count: attempts.length }))
    : null;
}

const CHECK_TONES = { passed: "success", failed: "error", edited: "warning", stale: "warning", none: undefined };

/** @param {{check: Checkout["check"]}} props */
export function CheckTag({ check }) {
  return h(Tag, { tone: CHECK_TONES[check] }, useApp().t(`check.${check}`));
}

/**
 * @param {Translate} t
 * @param {number} count
 */
export const fileCount = (t, count) => t(count === 1 ? "files.one" : "files.other", { count });

/** @param {{added: number, removed: number}} props */
export function Lines({ added, removed }) {
  return h("span", { className: "sat-lines" }, h("span", null, `+${added}`), " ", h("span", null, `−${removed}`));
}
