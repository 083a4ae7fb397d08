/** A child's own chat, composer and model picker included, as a tab beside its parent. */

import { useEffect, useState } from "react";
import { CHAT_ADDRESS, CHAT_TAB, h, useApp } from "../app.js";
import { useOpenable, useTitle } from "../sessions.js";
import { Icon } from "../ui/icons.js";

const SLOT = "subagent-templates.chat";

/** @param {any} tab */
const sessionOf = (tab) => decodeURIComponent(tab.contentId.slice(CHAT_ADDRESS.length));

/** @param {any} props */
function Tab(props) {
  const { t } = useApp();
  const id = sessionOf(props.useTabInfo().tab);
  if (useOpenable(id)) return h(Chat, { ...props, id });
  return h(
    "div",
    { className: "sat sat-empty" },
    h(Icon, { name: "message", size: 32 }),
    h("p", null, t("beside.gone")),
  );
}

/** @param {any} props */
function Chat({ id, SessionProvider, renderSlot }) {
  const { service } = useApp();
  const [session, setSession] = useState(null);
  useEffect(() => {
    const held = service("sessions").retain(id, { source: "sidebarChat" });
    setSession(held);
    return () => held.release();
  }, [service, id]);
  return h(
    "div",
    { className: "sat-beside", "data-session": id },
    session && h(SessionProvider, { session }, renderSlot(SLOT, {})),
  );
}

/** @param {any} props */
const ChatOnly = ({ renderSlot }) => renderSlot("conversation.session", { view: "chat" });

/** @param {any} props */
function Conversation({ renderFactorySlot }) {
  const look = { variant: "embedded", phase: "active", hero: false };
  return renderFactorySlot("conversation.content", look, { slots: { views: ChatOnly } });
}

/** @param {any} props */
function Title({ useTabInfo }) {
  const { tab } = useTabInfo();
  const title = useTitle(sessionOf(tab)) || tab.title;
  return h("span", { className: "sat-tab-title" }, h(Icon, { name: "message" }), title);
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountBeside(ctx, app) {
  const type = { id: CHAT_TAB, kind: CHAT_TAB, patterns: [`${CHAT_ADDRESS}**`], title: () => app.t("child") };
  const children = { [SLOT]: { kind: "single", scope: "session" } };
  ctx.effect(() => ctx.sidebarRightTabs.register(type));
  app.place(ctx, { name: "sidebar.right.pane.tab", key: CHAT_TAB, children }, Tab);
  app.place(ctx, { name: "sidebar.right.pane.tab.title", key: CHAT_TAB }, Title);
  app.place(ctx, { name: SLOT }, Conversation);
}
