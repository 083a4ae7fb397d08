/** One child in two lines. It opens to show the rest. */

import { memo, useId, useRef } from "react";
import { h, useApp } from "../app.js";
import { useKept } from "../kept.js";
import { Button, IconButton, Tag, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { Icon } from "../ui/icons.js";
import { Dot, Latest, Lines, StateLabel, TotalCost, Worked } from "../ui/status.js";
import { Details } from "./details.js";
import { itemProps } from "./list.js";

/** @import { ChildRow } from "../shapes.js" */

/**
 * Signs of what the details hold.
 *
 * @param {{child: ChildRow}} props
 */
function Badges({ child: { mail, checkout, verified } }) {
  const { t } = useApp();
  const dropped = mail.some((message) => message.dropped);
  const sign = (/** @type {"mail" | "check"} */ name, /** @type {string} */ label, /** @type {string=} */ tone) =>
    h("span", { role: "img", "aria-label": label, title: label, "data-tone": tone }, h(Icon, { name, size: 14 }));
  return h(
    "span",
    { className: "sat-badges" },
    mail.length > 0 && sign("mail", t(dropped ? "mail.dropped" : "mail.waiting"), dropped ? "error" : undefined),
    verified && sign("check", t("check.passed"), "success"),
    checkout?.status === "unmerged" && h(Lines, checkout),
    checkout?.status === "merged" && h("span", null, t("checkout.merged.short")),
    checkout?.status === "conflict" && h("span", { "data-tone": "error" }, t("checkout.conflict.short")),
  );
}

export const Row = memo(function Row(/** @type {{child: ChildRow, current: boolean}} */ { child, current }) {
  const { t, call, openBeside } = useApp();
  const { id, name, state, group } = child;
  const [open, setOpen] = useKept(`open:${id}`, false);
  const { error, run } = useAction();
  const head = useRef(/** @type {HTMLButtonElement | null} */ (null));
  const about = useId();
  const tabIndex = current ? 0 : -1;

  function show(/** @type {boolean} */ details) {
    setOpen(details || null);
    head.current?.focus();
  }
  function onClick(/** @type {any} */ { target }) {
    if (!target.closest("button:not(.sat-name)")) show(!open);
  }
  function onKeyDown(/** @type {import("react").KeyboardEvent} */ event) {
    const sideways = event.target === head.current && ["ArrowLeft", "ArrowRight"].includes(event.key);
    if (!sideways && !(event.key === "Escape" && open && !event.nativeEvent.isComposing)) return;
    event.stopPropagation();
    show(event.key === "ArrowRight");
  }
  function interrupt() {
    head.current?.focus(); // the button goes when the child has stopped
    void run(() => call({ action: "interrupt", child: id }));
  }
  const toggle = { ref: head, type: "button", className: "sat-name", tabIndex, "aria-expanded": open };

  return h(
    "li",
    { ...itemProps(child), className: "sat-row", "data-open": open, onKeyDown },
    h(
      "div",
      { className: "sat-row-head", onClick },
      h(Dot, { group }),
      h(
        "div",
        null,
        h("button", { ...toggle, "aria-describedby": `${about}-state ${about}` }, name),
        !open && h(Tag, null, child.template),
        h("span", { className: "sat-task" }, child.task),
        h(StateLabel, { state, group, id: `${about}-state` }),
      ),
      h(
        "div",
        null,
        h(Latest, { child, id: about }),
        h(Badges, { child }),
        h("span", { className: "sat-facts" }, h(Worked, { child }), h(TotalCost, { child })),
        group === "you" && h(Button, { tabIndex, onClick: () => openBeside(id) }, t("respond")),
        child.stoppable && h(IconButton, { icon: "stop", label: t("interrupt"), tabIndex, onClick: interrupt }),
      ),
    ),
    error && h(Refusal, { error }),
    open && h(Details, { child, onClose: () => show(false) }),
  );
});
