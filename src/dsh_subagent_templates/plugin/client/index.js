/**
 * The browser half's entry. A throw here would take the whole app down, whereas a throw inside a nested
 * `inject` stops only that feature, so each feature gets its own `inject`.
 */

import en from "../locale/en.json";
import zh from "../locale/zh.json";
import { NAMESPACE, PACKAGE, createApp } from "./app.js";
import chatCss from "./chat/chat.css";
import { mountCommandCards, mountCommands } from "./chat/commands.js";
import { mountDelegations } from "./chat/delegations.js";
import { mountMessages } from "./chat/messages.js";
import { REMOTE, mountRemote } from "./connection.js";
import { mountBeside } from "./panel/beside.js";
import { mountHeader } from "./panel/header.js";
import panelCss from "./panel/panel.css";
import { mountPanel } from "./panel/panel.js";
import rowCss from "./panel/row.css";
import timelineCss from "./panel/timeline.css";
import reviewCss from "./review/review.css";
import { mountSettings } from "./settings/page.js";
import settingsCss from "./settings/settings.css";
import controlsCss from "./ui/controls.css";
import statusCss from "./ui/status.css";

/** @type {[(ctx: any, app: import("./app.js").App) => void, string[]][]} */
const FEATURES = [
  [mountPanel, ["sidebarRightTabs"]],
  [mountBeside, ["sidebarRightTabs", "sessions"]],
  [mountHeader, ["sessions", "workspaces"]],
  [mountCommands, ["commandUi"]],
  [mountCommandCards, ["uiConversation"]],
  [mountDelegations, ["uiConversation"]],
  [mountMessages, ["uiConversation"]],
  [mountSettings, []],
];

function addStyles() {
  const style = document.createElement("style");
  style.dataset.plugin = PACKAGE;
  style.textContent = [controlsCss, statusCss, panelCss, rowCss, reviewCss, timelineCss, chatCss, settingsCss].join(
    "\n",
  );
  document.head.append(style);
  return () => style.remove();
}

/** @param {any} root */
export function apply(root) {
  root.inject(["remote"], mountRemote);
  root.inject(["slots", "locale", "remote", `remote.${REMOTE}`], (/** @type {any} */ ctx) => {
    ctx.effect(addStyles);
    ctx.effect(() => ctx.locale.register(NAMESPACE, { en: en.messages, zh: zh.messages }));
    const app = createApp(ctx);
    for (const [mount, services] of FEATURES) {
      ctx.inject(services, (/** @type {any} */ scope) => mount(scope, app));
    }
  });
}
