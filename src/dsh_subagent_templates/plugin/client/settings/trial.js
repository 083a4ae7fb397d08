/** Sends a saved template a small task, and shows what came of it. */

import { useState } from "react";
import { h, useApp } from "../app.js";
import { messageOf } from "../connection.js";
import { Button, IconButton, Note, withCode } from "../ui/controls.js";
import { useForm } from "./form.js";
import { useWords } from "./words.js";

/** @import { Trial } from "../shapes.js" */

/**
 * The button for a card's header, and what goes below it.
 *
 * @param {string} template
 * @param {import("../types.js").Path} card
 */
export function useTrial(template, card) {
  const { call, language } = useApp();
  const { t } = useWords();
  const { draft, project, choices, reveal } = useForm();
  const [task, setTask] = useState(t("try.task"));
  const [result, setResult] = useState(/** @type {Trial | {cause: string} | "running" | null} */ (null));

  async function run() {
    if (result === "running") return;
    setResult("running");
    if (draft.read().dirty && !(await draft.save())) return setResult({ cause: t("try.unsaved") });
    const request = { template, task, project, route: choices.route };
    setResult(await call({ action: "settings-try", ...request }).catch((cause) => ({ cause: messageOf(cause) })));
  }
  const button = h(Button, { title: t("try.hint"), onClick: run }, t(draft.read().dirty ? "try.save" : "try"));
  if (!result) return { button, outcome: null };

  const ran = result !== "running" && "route" in result && result.route ? result : null;
  const facts = ran && [
    ran.route,
    t("try.tokens", { count: ran.tokens.toLocaleString(language) }),
    ran.cost ?? t("try.unpriced"),
    t("try.seconds", { count: ran.seconds.toFixed(1) }),
  ];
  const form = {
    className: "sat-line",
    onSubmit(/** @type {import("react").FormEvent} */ event) {
      event.preventDefault();
      void run();
    },
  };
  const onChange = (/** @type {any} */ event) => setTask(event.target.value);
  function close() {
    setResult(null);
    reveal(card, false);
  }
  const outcome = h(
    "div",
    { className: "sat-below", role: "group", "aria-label": t("try.title") },
    h(
      "form",
      form,
      h("input", { className: "sat-input", "aria-label": t("try.label"), value: task, onChange }),
      h(Button, { type: "submit" }, t("try.again")),
      h(IconButton, { icon: "close", label: t("close"), onClick: close }),
    ),
    h(
      "div",
      { className: "sat-stack", "aria-live": "polite" },
      result === "running" && h("p", { className: "sat-hint" }, t("try.running")),
      ran?.text && h("blockquote", { tabIndex: 0 }, ran.text),
      result !== "running" && result.cause && h(Note, { tone: "error" }, h("span", null, withCode(result.cause))),
      facts && h("p", { className: "sat-hint" }, facts.join(" · ")),
    ),
  );
  return { button, outcome };
}
