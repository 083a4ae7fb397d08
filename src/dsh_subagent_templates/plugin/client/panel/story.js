/** What a child was told, and what it answered. */

import { Fragment } from "react";
import { useAnswer } from "../answer.js";
import { h, useApp } from "../app.js";
import { Button, useFirst } from "../ui/controls.js";
import { Refusal, TroubleNote } from "../ui/explained.js";
import { Prose } from "../ui/prose.js";
import { Part } from "./part.js";

/** @import { Trouble } from "../shapes.js" */

/** @param {{tasks: string[]}} props */
function Tasks({ tasks: [first, ...later] }) {
  const { t } = useApp();
  const [shown, toggle] = useFirst(later.toReversed(), 1);
  const texts = shown.map((text, age) => h(Prose, { key: later.length - age, text, lines: 4 })).reverse();
  return h(
    Fragment,
    null,
    first && h(Part, { title: t("task") }, h(Prose, { text: first, lines: 4 })),
    later.length > 0 && h(Part, { title: t("task.later") }, toggle, texts),
  );
}

/** @param {{child: {id: string, revision: string, last?: string, trouble?: Trouble | null}}} props */
export function Story({ child: { id, revision, last, trouble } }) {
  const { t } = useApp();
  const { value, error, again } = useAnswer({ action: "details", child: id }, revision);
  const answer = last !== "" && value?.answer;
  return h(
    Fragment,
    null,
    error && h(Refusal, { error }, h(Button, { onClick: again }, t("retry"))),
    value && h(Tasks, { tasks: value.tasks }),
    trouble && h(TroubleNote, { trouble }),
    answer && h(Part, { title: t(trouble ? "answer.partial" : "answer") }, h(Prose, { text: answer, lines: 14 })),
  );
}
