/** A backlog in the review list: its branch, and how each of its tasks stands. */

import { memo } from "react";
import { h, useApp } from "../app.js";
import { useKept } from "../kept.js";
import { Tag, useFirst, withCode } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { Cost } from "../ui/status.js";

/** @import { Backlog, BacklogTask } from "../shapes.js" */

const TASKS_SHOWN = 12;
/** @type {Partial<Record<BacklogTask["status"], string>>} */
const TONES = { landed: "success", review: "warning", failed: "error" };

/** @param {{task: BacklogTask}} props */
function Task({ task: { id, title, status, commit, cause, cost } }) {
  const { t } = useApp();
  return h(
    "li",
    { "aria-label": id },
    h("span", { className: "sat-task", title }, title),
    h(
      "span",
      { className: "sat-facts" },
      commit && h("code", null, commit),
      h(Cost, { used: { cost, estimated: false } }),
    ),
    h(Tag, { tone: TONES[status] }, t(`backlog.${status}`)),
    cause && h("p", { className: "sat-hint", lang: "en" }, withCode(cause)),
  );
}

export const BacklogBox = memo(function BacklogBox(/** @type {{backlog: Backlog, latest: boolean}} */ props) {
  const { t } = useApp();
  const { id, branch, counts, cost, tasks } = props.backlog;
  const [open, setOpen] = useKept(`backlog:${id}`, props.latest);
  const [shown, toggle] = useFirst(tasks, TASKS_SHOWN);
  const label = t("backlog", { branch });
  return h(
    "div",
    { className: "sat-backlog", role: "group", "aria-label": label },
    h(
      "button",
      { type: "button", className: "sat-file", "aria-expanded": open, onClick: () => setOpen(!open) },
      h(Icon, { name: "chevron", size: 14 }),
      h("strong", null, label),
      h(
        "span",
        { className: "sat-facts sat-about" },
        counts.map(({ status, count }) => h("span", { key: status }, `${t(`backlog.${status}`)} ${count}`)),
        h(Cost, { used: { cost, estimated: false } }),
      ),
    ),
    open &&
      h(
        "ul",
        null,
        shown.map((task) => h(Task, { key: task.id, task })),
      ),
    open && toggle,
  );
});
