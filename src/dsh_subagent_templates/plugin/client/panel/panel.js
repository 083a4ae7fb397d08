/** The Subagents tab of the right sidebar. */

import { useRef, useState } from "react";
import { PANEL_TAB, h, useApp, useFamily } from "../app.js";
import { Button, Note, useAction } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { Cost, Tokens } from "../ui/status.js";
import { ParentLink, tally } from "./header.js";
import { Row } from "./row.js";
import { StartForm } from "./start.js";

/** @import { Family, TemplateTotal } from "../shapes.js" */

/** @param {import("react").KeyboardEvent<HTMLElement>} event */
function moveBetweenRows(event) {
  const names = [...event.currentTarget.querySelectorAll(/** @type {"button"} */ (".sat-name"))];
  const at = names.findIndex((name) => name === event.target);
  /** @type {Record<string, number>} */
  const targets = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: names.length - 1 };
  if (at < 0 || !(event.key in targets)) return;
  event.preventDefault();
  names[targets[event.key]]?.focus();
}

/** @param {{family: Family}} props */
function Usage({ family }) {
  const { t } = useApp();
  const cells = (/** @type {TemplateTotal} */ { template, children, used }) =>
    h(
      "tr",
      { key: template },
      h("th", { scope: "row" }, template),
      h("td", null, t(children === 1 ? "count.one" : "count.other", { count: children })),
      h("td", null, h(Tokens, { used })),
      h("td", null, h(Cost, { used })),
    );
  const total = h("span", { className: "sat-facts" }, h(Tokens, { used: family.used }), h(Cost, { used: family.used }));
  return h(
    "details",
    { className: "sat-usage" },
    h("summary", null, h(Icon, { name: "chevron", size: 14 }), t("usage"), total),
    h("table", null, h("tbody", null, family.byTemplate.map(cells))),
  );
}

/** @param {{mayDelegate: boolean}} props */
function Empty({ mayDelegate }) {
  const { t } = useApp();
  return h(
    "div",
    { className: "sat-empty" },
    h(Icon, { name: "agents", size: 32 }),
    h("strong", null, t("empty.title")),
    h("p", null, t(mayDelegate ? "empty.body" : "empty.deepest")),
  );
}

/** @param {{sessionId: string}} props */
function Panel({ sessionId }) {
  const { t, call } = useApp();
  const { view, error } = useFamily(sessionId);
  const [starting, setStarting] = useState(false);
  const bar = useRef(/** @type {HTMLDivElement | null} */ (null));
  const closeForm = () => {
    setStarting(false);
    bar.current?.querySelector(/** @type {"button"} */ ("[aria-expanded]"))?.focus();
  };
  const stop = useAction();
  // It stays focusable, so that the keyboard keeps its place when a press leaves nothing to stop.
  const stopping = Object.values(view?.children ?? {}).some((child) => child.stoppable)
    ? { title: t("stop.all.hint"), onClick: () => stop.run(() => call({ action: "stop-all", session: sessionId })) }
    : { "aria-disabled": true };
  const rows = view?.order.map((id) => h(Row, { key: id, child: view.children[id] })) ?? [];

  return h(
    "section",
    { className: "sat sat-panel", "aria-label": t("title") },
    view?.origin && h(ParentLink, { origin: view.origin }),
    h(
      "div",
      { className: "sat-bar", ref: bar },
      h("span", { role: "status" }, view ? tally(view, t).parts.join(" · ") : t("loading")),
      rows.length > 0 && h(Button, { icon: "stop", "aria-busy": stop.busy, ...stopping }, t("stop.all")),
      h(
        Button,
        {
          icon: "add",
          disabled: !view?.mayDelegate,
          "aria-expanded": starting,
          onClick: () => setStarting(!starting),
        },
        t("start"),
      ),
    ),
    error !== null && h(Note, { tone: "warning" }, t("reconnecting"), " ", error),
    stop.error && h(Note, { tone: "error" }, stop.error),
    h(
      "div",
      { className: "sat-scroll" },
      starting && h(StartForm, { session: sessionId, onClose: closeForm }),
      rows.length > 0 && h("ul", { className: "sat-rows", onKeyDown: moveBetweenRows }, rows),
      view && rows.length === 0 && !starting && h(Empty, { mayDelegate: view.mayDelegate }),
    ),
    view && rows.length > 0 && h(Usage, { family: view }),
  );
}

/** @param {{size?: number}} props */
const Glyph = ({ size }) => h(Icon, { name: "agents", size });

/** The registry's title is fixed when a tab opens; this one follows the language. */
function Title() {
  return h("span", { className: "sat-tab-title" }, h(Glyph), useApp().t("title"));
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountPanel(ctx, app) {
  const title = () => app.t("title");
  const guide = [{ id: PANEL_TAB, order: 40, icon: Glyph, title, description: () => app.t("guide") }];
  ctx.effect(() => ctx.sidebarRightTabs.register({ id: PANEL_TAB, kind: PANEL_TAB, title, guide }));
  app.place(ctx, { name: "sidebar.right.pane.tab", key: PANEL_TAB }, Panel);
  app.place(ctx, { name: "sidebar.right.pane.tab.title", key: PANEL_TAB }, Title);
}
