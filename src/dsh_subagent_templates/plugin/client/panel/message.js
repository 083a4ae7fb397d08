/** The box in a child's details: a message to the child, or the answer to its question. */

import { useState } from "react";
import { h, useApp } from "../app.js";
import { useKept } from "../kept.js";
import { Button, formKeys, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { once } from "../ui/focus.js";
import { Prose } from "../ui/prose.js";
import { Part } from "./part.js";

/** @import { ChildRow, Question } from "../shapes.js" */

/** @param {{question: Question, chosen: string[], onChoose: (label: string) => void}} props */
function Asked({ question: { text, choices, multiple }, chosen, onChoose }) {
  const { t } = useApp();
  const choice = (/** @type {Question["choices"][0]} */ { label, description }) =>
    h(
      "button",
      {
        key: label,
        type: "button",
        className: "sat-choice",
        "aria-pressed": multiple ? chosen.includes(label) : undefined,
        onClick: once(() => onChoose(label)),
      },
      label,
      description && h("span", { className: "sat-hint" }, description),
    );
  return h(Part, { title: t("question") }, h(Prose, { text, lines: 14 }), choices.map(choice));
}

/** @param {{child: ChildRow, onClose: () => void}} props */
export function MessageForm({ child: { id, name, group, question }, onClose }) {
  const { t, call } = useApp();
  const [text, setText] = useKept(`draft:${id}`, "");
  const [picks, setPicks] = useState({ of: "", labels: /** @type {string[]} */ ([]) });
  const { busy, error, run, clear } = useAction();
  const chosen = picks.of === question?.id ? picks.labels : [];
  const label = t(question ? "question.label" : "message.label", { name });
  const off = busy || !(text.trim() || chosen.length);

  async function send(/** @type {string[]} */ labels) {
    const request = () =>
      question
        ? call({ action: "answer", child: id, question: question.id, chosen: labels, text })
        : call({ action: "message", child: id, text });
    if (await run(request)) setText(null);
  }
  function onChoose(/** @type {string} */ label) {
    if (!question?.multiple) {
      document.activeElement?.closest("form")?.querySelector("textarea")?.focus(); // the choices are about to go
      return void (busy || send([label]));
    }
    const labels = chosen.includes(label) ? chosen.filter((it) => it !== label) : [...chosen, label];
    setPicks({ of: question.id, labels });
  }
  function onSubmit(/** @type {import("react").FormEvent} */ event) {
    event.preventDefault();
    if (!off) void send(chosen);
  }
  // The draft of a child that has ended stays in sight, to be copied.
  if (group === "ended" && !text) return null;
  return h(
    "form",
    { className: "sat-say", onSubmit, onKeyDown: formKeys(onClose) },
    question && h(Asked, { question, chosen, onChoose }),
    h("textarea", {
      className: "sat-input",
      rows: 1,
      "aria-label": label,
      placeholder: label,
      readOnly: busy,
      value: text,
      onChange: (/** @type {any} */ event) => setText(event.target.value),
    }),
    h(Button, { type: "submit", tone: "primary", off }, t(question ? "question.send" : "send")),
    error && h(Refusal, { error, onClose: clear }),
  );
}
