/** An isolated child's work: its files, their diffs, and Merge and Discard. */

import { DiffBlock } from "@deepseek-ai/dsh-client-ui-primitives";
import { Fragment, useMemo, useRef, useState } from "react";
import { useAnswer } from "../answer.js";
import { h, useApp } from "../app.js";
import { Button, Note, Question, Tag, useAction, useFirst, withCode } from "../ui/controls.js";
import { Explained, Refusal } from "../ui/explained.js";
import { Icon } from "../ui/icons.js";
import { useBlockLabels } from "../ui/prose.js";
import { Lines } from "../ui/status.js";
import { Part } from "./part.js";

/** @import { ChangedFile, Checkout, ChildRow, Review } from "../shapes.js" */
/** @typedef {{child: ChildRow, checkout: Checkout}} Props */

const FILES_SHOWN = 12;
const FILES_OPENED = 3;
const LINES_SHOWN = 40;

/** @param {{file: ChangedFile}} props */
function Diff({ file: { path, hunks, binary } }) {
  const { t } = useApp();
  const labels = useBlockLabels().diff;
  const diffs = useMemo(() => hunks?.map((hunk) => ({ path, oldText: hunk.old, newText: hunk.new })), [path, hunks]);
  if (diffs?.length) return h(DiffBlock, { diffs, labels, maxLines: LINES_SHOWN, className: "sat-diff" });
  return h("p", { className: "sat-hint" }, withCode(t(binary ? "diff.binary" : diffs ? "diff.none" : "diff.long")));
}

/** @param {{file: ChangedFile, opened: boolean}} props */
function File({ file, opened }) {
  const { t } = useApp();
  const [open, setOpen] = useState(opened);
  return h(
    "li",
    null,
    h(
      "button",
      { type: "button", className: "sat-file", "aria-expanded": open, onClick: () => setOpen(!open) },
      h(Icon, { name: "chevron", size: 14 }),
      h("code", null, file.oldPath && `${file.oldPath} → `, file.path),
      file.kind !== "modified" && h(Tag, null, t(`file.${file.kind}`)),
      !file.binary && h(Lines, file),
    ),
    open && h(Diff, { file }),
  );
}

/** What the check says of the files that are shown. @param {Pick<Review, "check" | "edited">} props */
function Verdict({ check = "none", edited = [] }) {
  const { t } = useApp();
  if (check === "none") return null;
  const tag = h(Tag, { tone: check === "passed" ? "success" : "error" }, t(`check.${check}`));
  return h("div", { className: "sat-inline" }, tag, edited.length > 0 && h("code", null, edited.join(", ")));
}

/** @param {Props} props */
function Living({ child, checkout }) {
  const { t, call } = useApp();
  const { value, error, again } = useAnswer({ action: "changes", child: child.id }, child.revision);
  const [asking, setAsking] = useState(false);
  const action = useAction();
  const list = useRef(/** @type {HTMLUListElement | null} */ (null));
  const files = value?.files ?? [];
  const [shown, toggle] = useFirst(files, FILES_SHOWN);
  const { status, names } = checkout;

  function leaveButtons() {
    setAsking(false);
    list.current?.closest(/** @type {"div"} */ (".sat-part"))?.focus();
  }
  const act = (/** @type {"merge" | "discard" | "hand-back"} */ name) => async () => {
    if (await action.run(() => call({ action: name, child: child.id }))) leaveButtons();
  };
  const off = action.busy || child.stoppable;
  const discard = { verb: t("checkout.discard"), busy: action.busy, onYes: act("discard"), onNo: leaveButtons };
  const conflict = status === "conflict";

  return h(
    Fragment,
    null,
    error && h(Refusal, { error }, h(Button, { onClick: again }, t("retry"))),
    (status === "merged" || status === "discarded") && h(Note, null, t(`checkout.${status}`)),
    conflict &&
      h(
        Explained,
        { tone: "error", role: "alert", sentence: t("checkout.conflict", { names: names.join(", ") }) },
        h(Button, { tone: "primary", off, onClick: act("hand-back") }, t("checkout.back")),
      ),
    value && (files.length > 0 || value.check === "failed") && h(Verdict, value),
    value && files.length === 0 && status === "open" && h("p", { className: "sat-hint" }, t("checkout.none")),
    h(
      "ul",
      { className: "sat-changes", ref: list },
      shown.map((file) => h(File, { key: file.path, file, opened: files.length <= FILES_OPENED })),
    ),
    toggle,
    Boolean(value?.more) && h("p", { className: "sat-hint" }, withCode(t("diff.more", { count: value?.more }))),
    h(
      "div",
      { className: "sat-inline" },
      child.stoppable && h("span", { className: "sat-hint" }, t("checkout.busy")),
      child.stoppable && h(Button, { onClick: again }, t("refresh")),
      files.length > 0 && h(Button, { off, onClick: () => setAsking(true) }, t("checkout.discard")),
      files.length > 0 &&
        h(
          Button,
          { icon: "merge", tone: conflict ? undefined : "primary", off, onClick: act("merge") },
          t("checkout.merge"),
        ),
    ),
    asking && h(Question, discard, t("checkout.discard.question", { name: child.name })),
    action.error && h(Refusal, { error: action.error }),
  );
}

/** @param {Props} props */
export function Changes({ child, checkout }) {
  const { t } = useApp();
  const { status, names } = checkout;
  if (status === "removed") return null;
  /** @type {import("react").ReactNode} */
  let body = h(Living, { child, checkout });
  if (status === "kept") body = h(Note, null, t("checkout.kept", { names: names.join(", ") }));
  if (status === "left") body = h(Explained, { sentence: t("checkout.left"), raw: names[0], tone: "warning" });
  return h(Part, { title: t("changes") }, body);
}
