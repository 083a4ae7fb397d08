/** Save, undo and discard, with what stands in the way. */

import { useRef } from "react";
import { h } from "../app.js";
import { Button, Note, withCode } from "../ui/controls.js";
import { asText } from "./data.js";
import { anchor, breadcrumb, useForm } from "./form.js";
import { useWords } from "./words.js";

/** @import { ShownClash, ShownProblem } from "../shapes.js" */

const VALUE_CHARS = 240;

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

/** @param {{clash: ShownClash, onSettled: () => void}} props */
function Clash({ clash, onSettled }) {
  const words = useWords();
  const { t } = words;
  const form = useForm();
  const place = breadcrumb(clash.place, form, words);
  const side = (/** @type {"mine" | "theirs"} */ whose) => {
    const text = clash[whose] === null ? t("clash.removed") : asText(clash[whose]);
    return h(
      "div",
      { className: "sat-line" },
      h(Button, { onClick: () => form.draft.settle(clash.name, whose).then(onSettled) }, t(`clash.${whose}`)),
      h("span", null, text.length > VALUE_CHARS ? `${text.slice(0, VALUE_CHARS)}…` : text),
    );
  };
  return h("div", { role: "group", "aria-label": place }, h("strong", null, place), side("mine"), side("theirs"));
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
    verdict.clashes.length > 0 &&
      h(
        "div",
        { className: "sat-clashes", ...anchor(["[clashes]"]) },
        h(Note, { tone: "error" }, t("clash")),
        verdict.clashes.map((clash) => h(Clash, { key: clash.name, clash, onSettled: backToSave })),
      ),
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
