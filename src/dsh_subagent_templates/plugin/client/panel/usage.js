/** What the tree has spent: against `treeBudget`, and by template. */

import { h, useApp } from "../app.js";
import { Icon } from "../ui/icons.js";
import { Cost, Tokens } from "../ui/status.js";
import { subagents } from "./header.js";

/** @import { Allowance, Family, TemplateTotal } from "../shapes.js" */

const NEARLY_SPENT = 0.8;

/** @param {{allowance: Allowance}} props */
function Meter({ allowance: { kind, used, limit, share } }) {
  const { t } = useApp();
  const text = t(`budget.${kind}`, { used, limit });
  const percent = Math.min(Math.round(share * 100), 100);
  const tone = share >= 1 ? "error" : share >= NEARLY_SPENT ? "warning" : undefined;
  const meter = { role: "meter", "aria-label": t("budget"), "aria-valuenow": percent, "aria-valuetext": text };
  return h(
    "div",
    { className: "sat-budget", title: t("budget.hint"), "data-tone": tone },
    h("span", null, t("budget")),
    h("div", meter, h("div", { style: { width: `${percent}%` } })),
    h("span", null, text),
  );
}

/** @param {{family: Family}} props */
export function Usage({ family }) {
  const { t } = useApp();
  const cells = (/** @type {TemplateTotal} */ { template, children, used }) =>
    h(
      "tr",
      { key: template },
      h("th", { scope: "row" }, template),
      h("td", null, subagents(t, children)),
      h("td", null, h(Tokens, { used })),
      h("td", null, h(Cost, { used })),
    );
  const total = h("span", { className: "sat-facts" }, h(Tokens, { used: family.used }), h(Cost, { used: family.used }));
  return h(
    "div",
    { className: "sat-usage" },
    family.budget.map((allowance) => h(Meter, { key: allowance.kind, allowance })),
    h(
      "details",
      null,
      h("summary", null, h(Icon, { name: "chevron", size: 14 }), t("usage"), total),
      h("table", null, h("tbody", null, family.byTemplate.map(cells))),
    ),
  );
}
