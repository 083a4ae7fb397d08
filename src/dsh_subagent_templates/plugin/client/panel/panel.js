/** The Subagents tab of the right sidebar. */

import { Fragment, useEffect, useRef } from "react";
import { PANEL_TAB, REVIEW, h, useApp, useFamily } from "../app.js";
import { keep, kept, useKept } from "../kept.js";
import { ReviewList } from "../review/review.js";
import { useWork } from "../sessions.js";
import { Button, Note, Segments, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { focusAround, focusSoon } from "../ui/focus.js";
import { Icon } from "../ui/icons.js";
import { Filters, useFiltered } from "./filters.js";
import { ParentLink } from "./header.js";
import { List } from "./list.js";
import { Row } from "./row.js";
import { Scroller } from "./scroller.js";
import { StartForm } from "./start.js";
import { Timeline } from "./timeline.js";
import { Usage } from "./usage.js";

/** @import { RefObject } from "react" */
/** @import { Tree } from "../app.js" */

/**
 * Moves the focus into an opened panel: to the child that was asked for, or else to the first control.
 *
 * @param {RefObject<HTMLElement | null>} panel
 * @param {string} session
 * @param {Tree | null} family
 */
function useArrival(panel, session, family) {
  const [asked] = useKept("focus", /** @type {string | null} */ (null));
  const ready = family !== null;
  // A later attempt of an escalation is a session of its own, in the row of the first.
  const wanted = (asked && Object.values(family?.children ?? {}).find((row) => row.session === asked)?.id) || asked;
  useEffect(() => {
    // Picked in the sidebar's own menu, which leaves the focus on the pane.
    const focused = document.activeElement;
    if (ready && focused !== document.body && focused?.contains(panel.current)) keep("focus", "");
  }, [panel, ready]);

  useEffect(() => {
    if (wanted === null || !ready) return undefined;
    if (wanted === REVIEW) keep(`view:${session}`, "review");
    else if (wanted) {
      for (const key of ["view", "filter"]) keep(`${key}:${session}`, null);
      keep(`current:${session}`, wanted);
      keep(`open:${wanted}`, true);
    } else if (kept(`view:${session}`) === "review") keep(`view:${session}`, null);
    const find = (/** @type {string} */ selector) => panel.current?.querySelector(selector);
    const first = () => find('.sat-name[tabindex="0"]') ?? find(".sat-new") ?? panel.current;
    return focusSoon(first, () => keep("focus", null));
  }, [panel, session, ready, wanted]);
}

/** @param {{mayDelegate: boolean, waiting: number}} props */
function Empty({ mayDelegate, waiting }) {
  const { t, openPanel } = useApp();
  return h(
    "div",
    { className: "sat-empty" },
    h(Icon, { name: "agents", size: 32 }),
    h("strong", null, t(waiting ? "empty.here" : "empty.title")),
    h("p", null, t(mayDelegate ? "empty.body" : "empty.deepest")),
    waiting > 0 &&
      h(Button, { icon: "merge", onClick: () => openPanel(REVIEW) }, t("work.elsewhere", { count: waiting })),
  );
}

/** @param {{session: string, family: Tree, timeline: boolean}} props */
function Children({ session, family, timeline }) {
  const { t } = useApp();
  const { rows, context } = useFiltered(session, family, timeline);
  if (rows.length === 0) return h("p", { className: "sat-none", role: "status" }, t("filter.none"));
  if (timeline) return h(Timeline, { session, family, rows, context });
  return h(List, { session, rows, context, Item: Row, label: t("title") });
}

/** @param {{session: string}} props */
function Panel({ session }) {
  const { t, call } = useApp();
  const { view: family, error } = useFamily(session);
  const work = useWork(session);
  const [view, setView] = useKept(`view:${session}`, "list");
  const [starting, setStarting] = useKept(`starting:${session}`, false);
  const panel = useRef(/** @type {HTMLElement | null} */ (null));
  const onAll = useAction();
  useArrival(panel, session, family);

  function closeForm() {
    setStarting(null);
    panel.current?.querySelector(/** @type {"button"} */ (".sat-new"))?.focus();
  }
  function continueAll() {
    focusAround(panel.current); // the button is about to go
    void onAll.run(() => call({ action: "continue-all", session }));
  }
  const [any, reviewing, waiting] = [Boolean(family?.order.length), view === "review", work?.waiting ?? 0];
  const review = { value: "review", label: waiting ? t("view.review.count", { count: waiting }) : t("view.review") };
  const views = [
    .../** @type {const} */ (["list", "timeline"]).map((value) => ({ value, label: t(`view.${value}`) })),
    ...(reviewing || work?.order.length || work?.backlogs.length ? [review] : []),
  ];
  const stopAll = () => onAll.run(() => call({ action: "stop-all", session }));
  const start = { className: "sat-button sat-new", "aria-expanded": starting, onClick: () => setStarting(!starting) };
  const stop = { title: t("stop.all.hint"), off: !family?.stoppable, onClick: stopAll };
  const paused = family?.paused ?? 0;
  const tree = h(
    Fragment,
    null,
    starting && h(StartForm, { session, onClose: closeForm }),
    family && any && h(Filters, { session, family }),
    h(
      Scroller,
      { key: view },
      family && any && h(Children, { session, family, timeline: view === "timeline" }),
      family && !any && !starting && h(Empty, { mayDelegate: family.mayDelegate, waiting }),
    ),
    paused > 0 &&
      h(
        Note,
        null,
        t("budget.renewed", { count: paused }),
        h(Button, { tone: "primary", onClick: continueAll }, t("continue.all")),
      ),
    family && any && h(Usage, { family }),
  );

  return h(
    "section",
    { ref: panel, className: "sat sat-panel", tabIndex: -1, "aria-label": t("title"), "data-stale": error !== null },
    family?.origin && h(ParentLink, { origin: family.origin }),
    h(
      "div",
      { className: "sat-bar" },
      (any || views.includes(review)) &&
        h(Segments, { label: t("view"), value: view, options: views, onChange: setView }),
      h("span", null, !(reviewing ? work : family) && t("loading")),
      any && !reviewing && h(Button, { ...stop, icon: "stop" }, t("stop.all")),
      !reviewing && h(Button, { ...start, icon: "add", off: !family?.mayDelegate }, t("start")),
    ),
    error !== null && h(Note, { tone: "warning" }, t("reconnecting")),
    onAll.error && h(Refusal, { error: onAll.error, onClose: onAll.clear }),
    reviewing ? work && h(ReviewList, { work }) : tree,
  );
}

/** @param {{sessionId: string}} props */
const Tab = ({ sessionId }) => h(Panel, { key: sessionId, session: sessionId });

/** @param {{size?: number}} props */
const Glyph = ({ size }) => h(Icon, { name: "agents", size });

/** How much work waits for review in the project of the session that is open. */
function Waiting() {
  const { t } = useApp();
  const [session] = useKept("session", "");
  const count = useWork(session)?.waiting;
  return count ? h("span", { className: "sat-count" }, t("work.count", { count })) : null;
}

/** The registry's title is fixed when a tab opens; this one follows the language. */
function Title() {
  return h("span", { className: "sat-tab-title" }, h(Glyph), useApp().t("title"));
}

function GuideTitle() {
  return h("span", { className: "sat-guide" }, useApp().t("title"), h(Waiting));
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountPanel(ctx, app) {
  const title = () => app.t("title");
  const Entry = app.framed(GuideTitle);
  const guide = [{ id: PANEL_TAB, order: 40, icon: Glyph, title: () => h(Entry), description: () => app.t("guide") }];
  ctx.effect(() => ctx.sidebarRightTabs.register({ id: PANEL_TAB, kind: PANEL_TAB, title, guide }));
  app.place(ctx, { name: "sidebar.right.pane.tab", key: PANEL_TAB }, Tab);
  app.place(ctx, { name: "sidebar.right.pane.tab.title", key: PANEL_TAB }, Title);
}
