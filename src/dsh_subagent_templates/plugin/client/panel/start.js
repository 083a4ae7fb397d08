/** The form that starts a child by hand. */

import { useEffect, useState } from "react";
import { h, useApp } from "../app.js";
import { messageOf } from "../connection.js";
import { Button, Field, Note, Select, formKeys, useAction } from "../ui/controls.js";

/** @import { TemplateChoice } from "../shapes.js" */

/** @param {{session: string, onClose: () => void}} props */
export function StartForm({ session, onClose }) {
  const { t, call } = useApp();
  const [choices, setChoices] = useState(/** @type {TemplateChoice[] | null} */ (null));
  const [failure, setFailure] = useState("");
  const [form, setForm] = useState({ template: "", name: "", prompt: "" });
  const { busy, error, run } = useAction();

  useEffect(() => {
    call({ action: "templates", session }).then(setChoices, (cause) => setFailure(messageOf(cause)));
  }, [call, session]);

  if (failure) return h(Note, { tone: "error" }, failure);
  if (!choices) return null;
  if (choices.length === 0) return h(Note, null, t("start.none"));

  const chosen = choices.find(({ id }) => id === form.template) ?? choices[0];
  const typed = (/** @type {"name" | "prompt"} */ key) => ({
    className: "sat-input",
    value: form[key],
    onChange: (/** @type {any} */ event) => setForm({ ...form, [key]: event.target.value }),
  });
  async function onSubmit(/** @type {import("react").FormEvent} */ event) {
    event.preventDefault();
    if (!busy && (await run(() => call({ action: "start", session, ...form, template: chosen.id })))) onClose();
  }

  return h(
    "form",
    { className: "sat-start", "aria-label": t("start"), onSubmit, onKeyDown: formKeys(onClose) },
    h(Field, {
      label: t("start.template"),
      hint: chosen.description,
      control: (props) =>
        h(Select, {
          ...props,
          autoFocus: true,
          value: chosen.id,
          options: choices.map(({ id, name }) => ({ value: id, label: name })),
          onChange: (template) => setForm({ ...form, template }),
        }),
    }),
    h(Field, {
      label: t("start.name"),
      control: (props) => h("input", { ...props, ...typed("name"), placeholder: t("start.name.blank") }),
    }),
    h(Field, {
      label: t("start.task"),
      hint: t("start.task.hint"),
      control: (props) => h("textarea", { ...props, ...typed("prompt"), required: true }),
    }),
    error && h(Note, { tone: "error" }, error),
    h(
      "div",
      { className: "sat-inline" },
      h(Button, { onClick: onClose }, t("cancel")),
      h(Button, { type: "submit", tone: "primary", disabled: busy || !form.prompt.trim() }, t("start.go")),
    ),
  );
}
