/** Save, undo and discard, with what stands in the way. */

import { useRef } from "react";
import { h } from "../app.js";
import { Button, Note, withCode } from "../ui/controls.js";
import { Clashes } from "./clashes.js";
import { useForm } from "./form.js";
import { useWords } from "./words.js";

/** @import { ShownProblem } from "../shapes.js" */

/** @type {(problem: ShownProblem) => boolean} */
const blocks = ({ severity, file }) => severity === "error" && !file;

/**
 * Saves the draft or, if something prevents that, brings the obstacle into sight.
 *
 * @param {Pick<import("./form.js").Form, "draft" | "reveal">} form
 */
export async function save({ draft, reveal }) {
  if (draft.read().saving || (await draft.save())) return;
  const { problems = [], clashes = [] } = draft.read().verdict ?? {};
  if (clashes.length > 0) reveal(["[clashes]"], false);
  else if (problems.some(blocks)) reveal(problems.filter(blocks)[0].path);
}

export function Footer() {
  const { t } = useWords();
  const form = useForm();
  const { draft, verdict, reveal } = form;
  const { dirty, saving, saved, recovered, did, undoable, failure } = draft.read();
  const errors = verdict.problems.filter(blocks);
  const bar = useRef(/** @type {HTMLDivElement | null} */ (null));
  const visits = useRef(0);
  // A button that goes away would drop the focus.
  const backToSave = () => bar.current?.querySelector("button")?.focus();
  const then = (/** @type {() => void} */ action) => () => {
    backToSave();
    action();
  };
  function undo() {
    draft.undo();
    if (!draft.read().undoable) backToSave();
  }

  let status = dirty ? t(recovered ? "recovered" : "unsaved") : saved ? t("saved") : "";
  if (saving || did) status = saving ? t("saving") : did;
  const next = () => reveal(errors[visits.current++ % errors.length].path);
  return h(
    "footer",
    { className: "sat-footer", "data-dirty": dirty },
    h(Clashes, { onSettled: backToSave }),
    failure &&
      h(
        Note,
        { tone: "error" },
        h("span", null, withCode(failure)),
        h(Button, { onClick: then(() => draft.retry()) }, t("retry")),
      ),
    h(
      "div",
      { ref: bar },
      h(Button, { tone: "primary", "aria-keyshortcuts": "Control+S Meta+S", onClick: () => save(form) }, t("save")),
      dirty && h(Button, { onClick: then(() => draft.discard(t("did.discard"))) }, t("discard")),
      undoable && h(Button, { icon: "back", onClick: undo }, t("undo")),
      h("span", { role: "status" }, status),
      errors.length > 0 && h(Button, { tone: "danger", onClick: next }, t("errors", { count: errors.length })),
    ),
  );
}
