/** Beside a session's title: the count of its children, and whose child it is. */

import { Fragment, useCallback, useSyncExternalStore } from "react";
import { PANEL_TAB, h, useApp, useFamily } from "../app.js";
import { Icon } from "../ui/icons.js";
import { Dot, needsYou } from "../ui/status.js";

/** @import { Family } from "../shapes.js" */
/** @import { Translate } from "../types.js" */

/**
 * A family in a few words, and the state in it that most deserves a look.
 *
 * @param {Family} family
 * @param {Translate} t
 */
export function tally(family, t) {
  const states = Object.values(family.children).map((child) => child.state);
  const waiting = states.filter(needsYou).length;
  const parts = [t(states.length === 1 ? "count.one" : "count.other", { count: states.length })];
  for (const kind of /** @type {const} */ (["working", "jobs", "stalled", "queued"])) {
    const count = states.filter((state) => state === kind).length;
    if (count) parts.push(t(`count.${kind}`, { count }));
  }
  if (waiting) parts.push(t("count.waiting", { count: waiting }));
  const running = /** @type {const} */ (["stalled", "working", "jobs"]).find((kind) => states.includes(kind));
  const state = states.find(needsYou) ?? running;
  return { parts, state };
}

/**
 * @param {string} session
 * @returns {string | undefined}
 */
export function useTitle(session) {
  const list = useApp().service("sessions")?.list;
  const subscribe = useCallback((/** @type {() => void} */ listener) => list.subscribe(listener), [list]);
  return useSyncExternalStore(subscribe, () => list.getSnapshot().byId[session]?.title);
}

/** @param {{origin: NonNullable<Family["origin"]>}} props */
export function ParentLink({ origin }) {
  const { t, openSession } = useApp();
  const parent = useTitle(origin.parent) || t("origin.untitled");
  const title = t("origin.hint", { name: origin.name, template: origin.template });
  return h(
    "button",
    { type: "button", className: "sat-chip sat-origin", title, onClick: () => openSession(origin.parent) },
    h(Icon, { name: "back", size: 14 }),
    h("span", null, t("origin", { parent })),
  );
}

/** @param {{sessionId: string}} props */
function Chips({ sessionId }) {
  const { t, openPanel } = useApp();
  const { view } = useFamily(sessionId);
  if (!view) return null;
  const { parts, state } = tally(view, t);
  const urgent = state && needsYou(state);
  const chip = { type: "button", className: "sat-chip", title: parts.join(" · "), "data-urgent": urgent };
  return h(
    Fragment,
    null,
    view.origin && h(ParentLink, { origin: view.origin }),
    view.order.length > 0 &&
      h(
        "button",
        { ...chip, onClick: openPanel },
        state ? h(Dot, { state }) : h(Icon, { name: "agents", size: 14 }),
        h("span", null, urgent ? `${parts[0]} · ${parts.at(-1)}` : parts[0]),
      ),
  );
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountHeader(ctx, app) {
  app.place(ctx, { name: "conversation.session.header.actions", id: PANEL_TAB, order: 11 }, Chips);
}
