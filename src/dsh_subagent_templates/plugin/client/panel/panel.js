/** The Subagents tab of the right sidebar. */

import { useEffect, useRef } from "react";
import { PANEL_TAB, h, useApp, useFamily } from "../app.js";
import { keep, useKept } from "../kept.js";
import { Button, Note, Segments, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { Icon } from "../ui/icons.js";
import { Filters, NO_FILTER, passes } from "./filters.js";
import { ParentLink } from "./header.js";
import { List } from "./list.js";
import { Row } from "./row.js";
import { StartForm } from "./start.js";
import { Timeline } from "./timeline.js";
import { Usage } from "./usage.js";

/** @import { RefObject } from "react" */
/** @import { Tree } from "../app.js" */

const FOCUS_FRAMES = 30;

/**
 * Moves the focus into an opened panel: to the child that was asked for, or else to the first control.
 *
 * @param {RefObject<HTMLElement | null>} panel
 * @param {string} session
 * @param {boolean} ready
 */
function useArrival(panel, session, ready) {
  const [wanted] = useKept("focus", /** @type {string | null} */ (null));
  useEffect(() => {
    // Picked in the sidebar's own menu, which leaves the focus on the pane.
    const focused = document.activeElement;
    if (ready && focused !== document.body && focused?.contains(panel.current)) keep("focus", "");
  }, [panel, ready]);

  useEffect(() => {
    if (wanted === null || !ready) return undefined;
    if (wanted) {
      for (const key of ["view", "filter"]) keep(`${key}:${session}`, null);
      keep(`current:${session}`, wanted);
      keep(`open:${wanted}`, true);
    }
    let [tries, frame] = [0, 0];
    // The sidebar takes no focus until it has opened.
    function focus() {
      const find = (/** @type {string} */ selector) => panel.current?.querySelector(/** @type {"a"} */ (selector));
      const target = find('.sat-name[tabindex="0"]') ?? find(".sat-new");
      target?.focus();
      if (target === document.activeElement || ++tries > FOCUS_FRAMES) keep("focus", null);
      else frame = requestAnimationFrame(focus);
    }
    frame = requestAnimationFrame(focus);
    return () => cancelAnimationFrame(frame);
  }, [panel, session, ready, wanted]);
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

/** @param {{session: string, family: Tree, timeline: boolean}} props */
function Children({ session, family, timeline }) {
  const { t } = useApp();
  const [filter] = useKept(`filter:${session}`, NO_FILTER);
  const [current] = useKept(`current:${session}`, "");
  // The current row always stays, so that it does not vanish under the keyboard when its state changes.
  const rows = family.order
    .map((id) => family.children[id])
    .filter((child) => child.id === current || passes(child, filter, timeline));
  if (rows.length === 0) return h("p", { className: "sat-none", role: "status" }, t("filter.none"));
  return timeline ? h(Timeline, { session, family, rows }) : h(List, { session, rows, Item: Row, label: t("title") });
}

/** @param {{session: string}} props */
function Panel({ session }) {
  const { t, call } = useApp();
  const { view: family, error } = useFamily(session);
  const [view, setView] = useKept(`view:${session}`, "list");
  const [starting, setStarting] = useKept(`starting:${session}`, false);
  const panel = useRef(/** @type {HTMLElement | null} */ (null));
  const stop = useAction();
  useArrival(panel, session, family !== null);

  function closeForm() {
    setStarting(null);
    panel.current?.querySelector(/** @type {"button"} */ (".sat-new"))?.focus();
  }
  const any = family !== null && family.order.length > 0;
  const views = /** @type {const} */ (["list", "timeline"]).map((value) => ({ value, label: t(`view.${value}`) }));
  const stopAll = () => stop.run(() => call({ action: "stop-all", session }));
  const start = { className: "sat-button sat-new", "aria-expanded": starting, onClick: () => setStarting(!starting) };

  return h(
    "section",
    { ref: panel, className: "sat sat-panel", "aria-label": t("title"), "data-stale": error !== null },
    family?.origin && h(ParentLink, { origin: family.origin }),
    h(
      "div",
      { className: "sat-bar" },
      any && h(Segments, { label: t("view"), value: view, options: views, onChange: setView }),
      h("span", null, !family && t("loading")),
      any &&
        h(Button, { icon: "stop", title: t("stop.all.hint"), off: !family.stoppable, onClick: stopAll }, t("stop.all")),
      h(Button, { ...start, icon: "add", off: !family?.mayDelegate }, t("start")),
    ),
    error !== null && h(Note, { tone: "warning" }, t("reconnecting")),
    stop.error && h(Refusal, { error: stop.error }),
    starting && h(StartForm, { session, onClose: closeForm }),
    any && h(Filters, { session, family }),
    h(
      "div",
      { className: "sat-scroll" },
      any && h(Children, { session, family, timeline: view === "timeline" }),
      family && !any && !starting && h(Empty, { mayDelegate: family.mayDelegate }),
    ),
    any && h(Usage, { family }),
  );
}

/** @param {{sessionId: string}} props */
const Tab = ({ sessionId }) => h(Panel, { key: sessionId, session: sessionId });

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
  app.place(ctx, { name: "sidebar.right.pane.tab", key: PANEL_TAB }, Tab);
  app.place(ctx, { name: "sidebar.right.pane.tab.title", key: PANEL_TAB }, Title);
}
