/** Puts the limits and the starters back as they came. The user's own templates, pools and the like stay. */

import { useState } from "react";
import { h } from "../app.js";
import { Button } from "../ui/controls.js";
import { asList, asText, changed } from "./data.js";
import { anchor, useForm } from "./form.js";
import { Section } from "./frames.js";
import { withTemplates } from "./templates.js";
import { useWords } from "./words.js";

export function Defaults() {
  const { t } = useWords();
  const { draft, config, setup, reveal } = useForm();
  const [asking, setAsking] = useState(false);
  const templates = asList(config.templates);
  const edited = templates.filter((template) => setup.starters.some(({ id }) => id === template?.id));

  function close() {
    setAsking(false);
    reveal(["[defaults]"], false);
  }
  function restore() {
    const limits = setup.keys.filter(({ part }) => part === "limits").map(({ name }) => [name, undefined]);
    const own = templates.filter((template) => !edited.includes(template));
    draft.edit(changed(withTemplates(draft.read(), own, true), Object.fromEntries(limits)), { did: t("did.defaults") });
    close();
  }
  const question = t("defaults.question", { names: edited.map(({ name }) => asText(name)).join(", ") });
  const button = h(Button, { onClick: edited.length > 0 ? () => setAsking(true) : restore }, t("defaults"));
  return h(
    Section,
    { title: t("defaults.title"), hint: t("defaults.hint"), action: h("div", anchor(["[defaults]"]), button) },
    asking &&
      h(
        "div",
        { className: "sat-note", "data-tone": "warning", role: "alertdialog", "aria-label": question },
        question,
        h(
          "div",
          { className: "sat-buttons" },
          h(Button, { autoFocus: true, onClick: close }, t("cancel")),
          h(Button, { tone: "danger", onClick: restore }, t("defaults.yes")),
        ),
      ),
  );
}
