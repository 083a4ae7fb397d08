/** One child in the chat, as its row in the panel has it. */

import { h, useApp } from "../app.js";
import { useOpenable } from "../sessions.js";
import { IconButton, Tag } from "../ui/controls.js";
import { AttemptTag, Dot, Latest, StateLabel, TotalCost, Worked } from "../ui/status.js";

/** @import { Tree } from "../app.js" */
/** @import { ChildRow } from "../shapes.js" */

/**
 * The session's own children that were made while a call or a command ran.
 *
 * @param {Tree | null} family
 * @param {number} began
 * @param {number} [ended]
 */
export const madeBetween = (family, began, ended = Infinity) =>
  Object.values(family?.children ?? {}).filter(({ depth, created }) => !depth && created >= began && created <= ended);

/**
 * `otherwise` is its state while it has no child.
 *
 * @param {{name: string, template?: string, child?: ChildRow, otherwise?: "starting" | "refused",
 *   children?: import("react").ReactNode}} props
 */
export function Card({ name, template, child, otherwise, children }) {
  const { t, openSession, openBeside, openPanel } = useApp();
  const id = child?.session ?? "";
  const openable = useOpenable(id);
  const [state, group] = child ? [child.state, child.group] : [otherwise, undefined];
  const link = { type: "button", className: "sat-name", title: t("open"), disabled: !openable };
  return h(
    "li",
    { className: "sat-card", "aria-label": name, "data-state": state, "data-group": group },
    h(Dot, { group }),
    h(
      "div",
      null,
      h("button", { ...link, onClick: () => openSession(id) }, name),
      template && h(Tag, null, child?.template ?? template),
      child && h(AttemptTag, { child }),
      h("span", { className: "sat-route" }, child?.route),
      state && h(StateLabel, { state, group }),
    ),
    child &&
      h(
        "div",
        null,
        // Its answer has a box of its own in the chat.
        child.doing || child.wait || child.trouble
          ? h(Latest, { child })
          : h("span", { className: "sat-latest" }, child.task),
        h("span", { className: "sat-facts" }, h(Worked, { child }), h(TotalCost, { child })),
        h(IconButton, { icon: "agents", label: t("reveal"), onClick: () => openPanel(id) }),
        h(IconButton, { icon: "beside", label: t("beside"), off: !openable, onClick: () => openBeside(id) }),
      ),
    children,
  );
}
