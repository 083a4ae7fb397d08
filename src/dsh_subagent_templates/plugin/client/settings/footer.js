/** Save, discard and restore, with what came of the last attempt. */

import { useState } from "react";
import { h, useApp } from "../app.js";
import { Button, Note, useAction } from "../ui/controls.js";
import { useForm } from "./fields.js";

/** @param {{draft: import("./draft.js").Draft, state: ReturnType<typeof import("./draft.js").useDraft>}} props */
export function Footer({ draft, state: { dirty, valid, errors, failure, recheck } }) {
  const { t } = useApp();
  const { busy, error, run, clear } = useAction();
  const [outcome, setOutcome] = useState("");
  const edited = ["templates", "pools", ...useForm().setup.fields.row.map(({ name }) => name)];
  const restore = () => draft.edit(Object.fromEntries(edited.map((key) => [key, undefined])));
  const conflict = outcome === "settings/conflict";

  const save = () =>
    run(async () => {
      try {
        await draft.save(conflict);
        setOutcome("saved");
      } catch (cause) {
        setOutcome(/** @type {any} */ (cause).code);
        throw cause;
      }
    });
  function discard() {
    draft.discard();
    setOutcome("");
    clear();
  }

  let status = outcome === "saved" ? t("saved") : "";
  if (errors > 0) status = t(errors === 1 ? "errors.one" : "errors.other", { count: errors });
  else if (dirty) status = t("unsaved");
  return h(
    "footer",
    { className: "sat-footer", "data-dirty": dirty },
    error && h(Note, { tone: "error" }, conflict ? t("save.conflict") : t("save.refused", { reason: error })),
    failure && h(Note, { tone: "error" }, failure, h(Button, { onClick: recheck }, t("retry"))),
    h(
      "div",
      null,
      h(
        Button,
        { tone: "primary", disabled: !dirty || !valid || busy, onClick: save },
        t(conflict ? "save.anyway" : "save"),
      ),
      h(Button, { disabled: !dirty, onClick: discard }, t("discard")),
      h("span", { role: "status", "data-invalid": errors > 0 }, status),
      h(Button, { tone: "quiet", onClick: restore }, t("restore")),
    ),
  );
}
