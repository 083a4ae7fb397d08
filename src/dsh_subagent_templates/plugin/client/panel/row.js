/** One child in two lines. It opens to show the rest. */

import { memo, useId } from "react";
import { h, useApp } from "../app.js";
import { Button, IconButton, Tag, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { focusSoon, once } from "../ui/focus.js";
import { Icon } from "../ui/icons.js";
import { AttemptTag, Dot, Latest, Lines, StateLabel, TotalCost, Worked } from "../ui/status.js";
import { Details } from "./details.js";
import { itemProps, useDisclosure } from "./list.js";

/** @import { ChildRow } from "../shapes.js" */

const DSH_CARDS = "[data-approval-key], [data-question-key], [data-plan-review-key]";

/**
 * Signs of what the details hold.
 *
 * @param {{child: ChildRow}} props
 */
function Badges({ child: { mail, checkout, verified, stoppable, trouble } }) {
  const { t } = useApp();
  const { status, check } = checkout ?? {};
  const doubted = (check === "stale" || check === "edited" || (check === "failed" && !trouble)) && check;
  const dropped = mail.some((message) => message.dropped);
  const sign = (/** @type {"mail" | "check"} */ name, /** @type {string} */ label, /** @type {string=} */ tone) =>
    h("span", { role: "img", "aria-label": label, title: label, "data-tone": tone }, h(Icon, { name, size: 14 }));
  return h(
    "span",
    { className: "sat-badges" },
    mail.length > 0 && sign("mail", t(dropped ? "mail.dropped" : "mail.waiting"), dropped ? "error" : undefined),
    verified && sign("check", t("check.passed"), "success"),
    status === "unmerged" && doubted && !stoppable && h("span", { "data-tone": "warning" }, t(`check.${doubted}`)),
    status === "unmerged" && checkout && h(Lines, checkout),
    (status === "merged" || status === "merging" || status === "discarded") && h("span", null, t(`work.${status}`)),
    status === "conflict" && h("span", { "data-tone": "error" }, t("work.conflict")),
  );
}

/** @typedef {{child: ChildRow, current: boolean, context?: boolean}} Props */

export const Row = memo(function Row(/** @type {Props} */ { child, current, context }) {
  const { t, call, openBeside } = useApp();
  const { id, session, name, state, group } = child;
  const { open, show, close, head, toggle, onClick, onKeyDown } = useDisclosure(`open:${id}`, current);
  const { error, run, clear } = useAction();
  const about = useId();
  const { tabIndex } = toggle;

  const interrupt = once(() => {
    head.current?.focus(); // the button goes when the child has stopped
    void run(() => call({ action: "interrupt", child: id }));
  });
  function respond() {
    if (child.question) {
      show(true);
      focusSoon(() => head.current?.closest("li")?.querySelector(".sat-say textarea"));
    } else {
      openBeside(session);
      // The first button of an approval is the one that refuses, so a second Enter grants nothing.
      focusSoon(() => document.querySelector(`.sat-beside[data-session="${session}"] :is(${DSH_CARDS}) button`));
    }
  }

  return h(
    "li",
    { ...itemProps(child, context), className: "sat-row", "data-open": open, onKeyDown },
    h(
      "div",
      { className: "sat-row-head", onClick },
      h(Dot, { group }),
      h(
        "div",
        null,
        h("button", { ...toggle, "aria-describedby": `${about}-state ${about}` }, name),
        !open && h(Tag, null, child.template),
        h(AttemptTag, { child }),
        h("span", { className: "sat-task" }, child.task),
        h(StateLabel, { state, group, id: `${about}-state` }),
      ),
      h(
        "div",
        null,
        h(Latest, { child, id: about }),
        h(Badges, { child }),
        h("span", { className: "sat-facts" }, h(Worked, { child }), h(TotalCost, { child })),
        group === "you" && h(Button, { tabIndex, onClick: respond }, t("respond")),
        child.stoppable && h(IconButton, { icon: "stop", label: t("interrupt"), tabIndex, onClick: interrupt }),
      ),
    ),
    error && h(Refusal, { error, onClose: clear }),
    open && h(Details, { child, onClose: close }),
  );
});
