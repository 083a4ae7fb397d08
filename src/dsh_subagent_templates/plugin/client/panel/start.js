/** The form that starts a child by hand. */

import { useAnswer } from "../answer.js";
import { h, useApp } from "../app.js";
import { unwrap } from "../connection.js";
import { useKept } from "../kept.js";
import { Button, Field, Note, Select, formKeys, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";

const BLANK = { template: "", name: "", prompt: "" };

/** @param {{session: string, onClose: () => void}} props */
export function StartForm({ session, onClose }) {
  const { t, service } = useApp();
  const { value: choices, error: failure, again } = useAnswer({ action: "templates", session });
  const [form, setForm] = useKept(`start:${session}`, BLANK);
  const { busy, error, run, clear } = useAction();

  if (failure) return h(Refusal, { error: failure, onClose }, h(Button, { onClick: again }, t("retry")));
  if (!choices) return null;
  if (choices.length === 0) return h(Note, null, t("start.none"));

  const chosen = choices.find(({ id }) => id === form.template) ?? choices[0];
  const typed = (/** @type {"name" | "prompt"} */ key) => ({
    className: "sat-input",
    value: form[key],
    onChange: (/** @type {any} */ event) => setForm({ ...form, [key]: event.target.value }),
  });
  // The child is started by a command, because DSH logs commands, and the chat draws its card from the log.
  async function start() {
    const line = `/subagent ${chosen.id}${form.name && `:${JSON.stringify(form.name)}`} ${form.prompt}`;
    const { result } = unwrap(await service("remote.commands").execute(session, line, []));
    if (result.kind === "error") throw new Error(result.text);
    setForm({ ...BLANK, template: chosen.id });
  }
  const off = busy || !form.prompt.trim();
  async function onSubmit(/** @type {import("react").FormEvent} */ event) {
    event.preventDefault();
    if (!off && (await run(start))) onClose();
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
          autoFocus: document.activeElement?.matches(".sat-new"),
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
    error && h(Refusal, { error, onClose: clear }),
    h(
      "div",
      { className: "sat-inline" },
      h(Button, { onClick: onClose }, t("cancel")),
      h(Button, { type: "submit", tone: "primary", off }, t("start.go")),
    ),
  );
}
