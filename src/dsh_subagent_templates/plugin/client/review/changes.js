/** An isolated child's work: its files, their diffs, its check, and what can be done with it. */

import { Fragment, useRef } from "react";
import { useAnswer } from "../answer.js";
import { h, useApp } from "../app.js";
import { Part } from "../panel/part.js";
import { Button, Note } from "../ui/controls.js";
import { Explained, Refusal } from "../ui/explained.js";
import { focusAround } from "../ui/focus.js";
import { CheckTag } from "../ui/status.js";
import { useWorkActions } from "./actions.js";
import { Files } from "./diff.js";
import { useSteady } from "./steady.js";

/** @import { Checkout, Done, Piece, Review } from "../shapes.js" */
/** @typedef {{child: Pick<Piece, "id" | "name" | "stoppable" | "revision">, checkout: Checkout}} Props */

/** @param {{review: Review}} props */
function Verdict({ review: { check, edited, output } }) {
  const { t } = useApp();
  if (check === "failed") return h(Explained, { sentence: t("check.failed.hint"), raw: output, tone: "error" });
  if (check === "edited") {
    return h(Explained, { sentence: t("check.edited.hint", { names: edited.join(", ") }), tone: "warning" });
  }
  return check === "stale" ? h("p", { className: "sat-hint" }, t("check.stale.hint")) : null;
}

/** @param {{done: Done, checkout: Checkout, off: boolean, onUndo: any}} props */
function Outcome({ done: { undo, diff, branch }, checkout, off, onUndo }) {
  const { t } = useApp();
  const said = {
    merge: branch ? t("checkout.committed", { branch }) : t("checkout.merged"),
    discard: t("checkout.discarded"),
    removal: checkout.status === "kept" ? t("checkout.kept", { names: checkout.names.join(", ") }) : "",
  }[undo.kind];
  if (!said) return h("p", { className: "sat-hint" }, t("checkout.none"));
  return h(
    Fragment,
    null,
    h(Note, null, said, h(Button, { icon: "back", off, onClick: onUndo }, t(`undo.${undo.kind}`))),
    diff && h(Files, { diff, folded: true }),
  );
}

/** @param {Props} props */
export function Changes({ child, checkout }) {
  const { t } = useApp();
  const { status, names } = checkout;
  const [conflict, unsettled] = [status === "conflict", status === "reading" || status === "merging"];
  const request = /** @type {const} */ ({ action: "changes", child: child.id });
  const { value, error, again } = useAnswer(unsettled || status === "removed" ? null : request, child.revision);
  const { review, outdated, showLatest } = useSteady(child, value, conflict);
  const bar = useRef(/** @type {HTMLDivElement | null} */ (null));
  const actions = useWorkActions(child, outdated ? "" : (review?.snapshot ?? ""), () => bar.current);
  if (status === "removed") return null;

  const off = actions.busy || child.stoppable || unsettled || outdated;
  const waits = review?.waits;
  function look() {
    showLatest();
    focusAround(bar.current);
  }
  const merge = { icon: /** @type {const} */ ("merge"), off, onClick: actions.merge };
  const kept = status === "kept" && t("checkout.kept", { names: names.join(", ") });
  return h(
    Part,
    { title: t("changes"), aside: waits && h(CheckTag, { check: review.check }) },
    error && h(Refusal, { error }, h(Button, { onClick: again }, t("retry"))),
    !review && !error && h("p", { className: "sat-hint" }, t("loading")),
    status === "left" && h(Explained, { sentence: t("checkout.left"), raw: names[0], tone: "warning" }),
    conflict &&
      h(
        Explained,
        { tone: "error", role: "alert", sentence: t("checkout.conflict", { names: names.join(", ") }) },
        h(Button, { tone: "primary", off, onClick: actions.handBack }, t("checkout.back")),
      ),
    review?.done && h(Outcome, { done: review.done, checkout, off, onUndo: actions.undo(review.done.undo) }),
    review && !waits && !review.done && h("p", { className: "sat-hint" }, kept || t("checkout.none")),
    waits && h(Verdict, { review }),
    waits && h(Files, { diff: review.diff }),
    review &&
      review.ignored.length > 0 &&
      h("p", { className: "sat-hint" }, t("checkout.ignored", { names: review.ignored.join(", ") })),
    h(
      "div",
      { className: "sat-inline", ref: bar },
      child.stoppable && h("span", { className: "sat-hint" }, t("checkout.busy")),
      child.stoppable && h(Button, { onClick: again }, t("refresh")),
      status === "merging" && h("span", { className: "sat-hint", role: "status" }, t("work.merging")),
      waits && h(Button, { off, onClick: actions.discard }, t("checkout.discard")),
      waits &&
        review.diff.files.length > 0 &&
        h(
          Button,
          { ...merge, tone: conflict || review.check === "failed" ? undefined : "primary" },
          t("checkout.merge"),
        ),
    ),
    outdated && h(Note, { tone: "warning" }, t("checkout.outdated"), h(Button, { onClick: look }, t("checkout.look"))),
    actions.prompt,
  );
}
