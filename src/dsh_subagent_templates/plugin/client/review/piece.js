/** One piece of work in the review list, in two lines. It opens to show its diff. */

import { memo, useEffect, useId } from "react";
import { h, useApp } from "../app.js";
import { itemProps, useDisclosure } from "../panel/list.js";
import { Story } from "../panel/story.js";
import { useOpenable } from "../sessions.js";
import { Button, IconButton, Tag } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { Icon } from "../ui/icons.js";
import { CheckTag, Cost, Lines, StateLabel, fileCount } from "../ui/status.js";
import { useWorkActions } from "./actions.js";
import { Changes } from "./changes.js";

/** @import { Piece } from "../shapes.js" */

/** @param {{piece: Piece}} props */
function Standing({ piece: { checkout, stoppable, state, group } }) {
  const { t } = useApp();
  const { status, check } = checkout;
  if (stoppable) return h(StateLabel, { state, group });
  if (status === "unmerged") return h(CheckTag, { check });
  const wrong = status === "conflict" || status === "unreadable" || status === "left";
  return h(Tag, { tone: wrong ? "error" : undefined }, t(`work.${status}`));
}

/** @param {{piece: Piece}} props */
function Figures({ piece: { checkout, into, onto, used, waits, state } }) {
  const { t } = useApp();
  const { branch, files } = checkout;
  const target = into ?? onto;
  const unfinished = waits && (state === "failed" || state === "stopped") && checkout.check !== "failed";
  return h(
    "span",
    { className: "sat-facts sat-figures" },
    unfinished && h("span", { "data-tone": "warning" }, t("work.unfinished")),
    (target || branch) && h("span", { className: "sat-branch" }, target ? t("work.into", { name: target }) : branch),
    files > 0 && h("span", null, fileCount(t, files), " ", h(Lines, checkout)),
    h(Cost, { used }),
  );
}

/** @typedef {{child: Piece, current: boolean, refusals: Record<string, string>, onRead: (id: string) => void}} Props */

export const PieceRow = memo(function PieceRow(/** @type {Props} */ { child: piece, current, refusals, onRead }) {
  const { t } = useApp();
  const { id, name, checkout, waits, undo } = piece;
  const { open, head, toggle, onClick, onKeyDown } = useDisclosure(`review:${id}`, current);
  const actions = useWorkActions(piece, checkout.snapshot, () => head.current);
  const about = useId();
  const button = { tabIndex: toggle.tabIndex, off: actions.busy || piece.stoppable };
  const onWork = { ...button, off: button.off || !checkout.snapshot || checkout.status === "merging" };
  // Why "Merge all" left the work out says nothing of it once it has been dealt with, or is being worked on.
  const [refusal, overtaken] = [refusals[id], !waits || piece.stoppable];
  useEffect(() => void (refusal && overtaken && onRead(id)), [refusal, overtaken, onRead, id]);

  return h(
    "li",
    { ...itemProps(piece), className: "sat-row sat-piece", "data-open": open, "data-waits": waits, onKeyDown },
    h(
      "div",
      { className: "sat-row-head", onClick },
      h(Icon, { name: "chevron", size: 14 }),
      h(
        "div",
        null,
        h("button", { ...toggle, "aria-describedby": `${about}-state ${about}` }, name),
        h("span", { className: "sat-task", title: piece.task }, piece.task),
        h("span", { className: "sat-standing", id: `${about}-state` }, h(Standing, { piece })),
      ),
      h(
        "div",
        null,
        h("span", { className: "sat-latest", id: about }, h(Figures, { piece })),
        // An open row has these below its diff, where they carry the snapshot of that diff.
        !open &&
          waits &&
          h(IconButton, { ...onWork, icon: "trash", label: t("checkout.discard"), onClick: actions.discard }),
        !open && waits && checkout.files > 0 && h(Button, { ...onWork, onClick: actions.merge }, t("checkout.merge")),
        !open && undo && h(Button, { ...button, onClick: actions.undo(undo) }, t(`undo.${undo.kind}`)),
      ),
    ),
    actions.prompt,
    refusal && !overtaken && h(Refusal, { error: refusal, past: true, onClose: () => onRead(id) }),
    open && h(Opened, { piece }),
  );
});

/** @param {{piece: Piece}} props */
function Opened({ piece }) {
  const { t, openSession } = useApp();
  const openable = useOpenable(piece.id);
  const link = { icon: /** @type {const} */ ("open"), onClick: () => openSession(piece.id) };
  return h(
    "div",
    { className: "sat-details" },
    h(Story, { child: piece }),
    h(Changes, { child: piece, checkout: piece.checkout }),
    openable && h("div", { className: "sat-actions" }, h(Button, { ...link, tone: "quiet" }, t("open"))),
  );
}
