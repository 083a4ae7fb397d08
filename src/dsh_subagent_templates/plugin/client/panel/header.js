/** Beside a session's title: the count of its children, whose child it is, and the work that waits for review. */

import { Fragment, useEffect } from "react";
import { PANEL_TAB, REVIEW, h, useApp, useFamily } from "../app.js";
import { keep } from "../kept.js";
import { useOpenable, useTitle, useWork } from "../sessions.js";
import { Icon } from "../ui/icons.js";
import { Dot } from "../ui/status.js";
import { usePin } from "./pin.js";

/** @import { Count, Family } from "../shapes.js" */
/** @import { Translate } from "../types.js" */

/**
 * @param {Translate} t
 * @param {number} count
 */
export const subagents = (t, count) => t(count === 1 ? "count.one" : "count.other", { count });

/** @param {{origin: NonNullable<Family["origin"]>}} props */
export function ParentLink({ origin }) {
  const { t, openSession } = useApp();
  const parent = useTitle(origin.parent) || t("origin.untitled");
  const openable = useOpenable(origin.parent);
  const title = t("origin.hint", { name: origin.name, template: origin.template });
  const props = { type: "button", className: "sat-chip sat-origin", title, disabled: !openable };
  return h(
    "button",
    { ...props, onClick: () => openSession(origin.parent) },
    h(Icon, { name: "back", size: 14 }),
    h("span", null, openable ? t("origin", { parent }) : t("origin.gone")),
  );
}

/** @param {{sessionId: string}} props */
function WaitingChip({ sessionId }) {
  const { t, openPanel } = useApp();
  const count = useWork(sessionId)?.waiting;
  useEffect(() => keep("session", sessionId), [sessionId]); // for the counts that DSH draws with no session
  if (!count) return null;
  return h(
    "button",
    { type: "button", className: "sat-chip sat-waiting", title: t("work.hint"), onClick: () => openPanel(REVIEW) },
    h(Icon, { name: "merge", size: 14 }),
    h("span", null, t("work.count", { count })),
  );
}

/** @param {{sessionId: string}} props */
function Chips({ sessionId }) {
  const { t, openPanel } = useApp();
  const { view } = useFamily(sessionId);
  usePin(view?.crowdedOut);
  if (!view) return null;
  const said = (/** @type {Count} */ { group, count }) => t(`count.${group}`, { count });
  const [first] = view.counts;
  const pressing = first && ["you", "stalled", "failed"].includes(first.group);
  const chip = { type: "button", className: "sat-chip", title: view.counts.map(said).join(" · ") };
  return h(
    Fragment,
    null,
    view.origin && h(ParentLink, { origin: view.origin }),
    first &&
      h(
        "button",
        { ...chip, "data-urgent": first.group === "you", onClick: () => openPanel() },
        pressing || view.stoppable ? h(Dot, { group: first.group }) : h(Icon, { name: "agents", size: 14 }),
        h("span", null, subagents(t, view.living), pressing && ` · ${said(first)}`),
      ),
  );
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountHeader(ctx, app) {
  app.place(ctx, { name: "conversation.session.header.actions", id: PANEL_TAB, order: 11 }, Chips);
  // A new session has no header until its first turn.
  for (const name of ["conversation.session.header.actions", "conversation.hero.options"]) {
    app.place(ctx, { name, id: `${PANEL_TAB}-review`, order: 12 }, WaitingChip);
  }
}
