/** One child in the panel, with what can be done to it. */

import { memo, useRef, useState } from "react";
import { h, useApp } from "../app.js";
import { Button, IconButton, Note, Tag, formKeys, useAction } from "../ui/controls.js";
import { Excerpt } from "../ui/excerpt.js";
import { Age, Cost, Dot, StateLabel, Tokens, needsYou } from "../ui/status.js";

/** @import { ChildRow, Mail } from "../shapes.js" */
/** @typedef {{name: string, busy: boolean, onSubmit: (text: string) => void, onClose: () => void}} Inline */

/** @param {{mail: Mail}} props */
function MailLine({ mail }) {
  const { t } = useApp();
  const label = t(`mail.${mail.dropped ? "dropped" : "waiting"}.${mail.toParent ? "up" : "down"}`);
  return h(
    "div",
    { className: "sat-mail", "data-dropped": mail.dropped },
    h("strong", null, label),
    ` · ${mail.wait ? t(`wait.${mail.wait}`) : mail.reason}`,
    h("q", null, mail.text),
  );
}

/**
 * @param {Inline} inline
 * @param {string} text
 */
const formProps = ({ busy, onSubmit, onClose }, text) => ({
  className: "sat-inline",
  onKeyDown: formKeys(onClose),
  onSubmit: (/** @type {import("react").FormEvent} */ event) => {
    event.preventDefault();
    if (!busy) onSubmit(text);
  },
});

/** @param {Inline} props */
function MessageForm(props) {
  const { t } = useApp();
  const [text, setText] = useState("");
  const label = t("message.label", { name: props.name });
  return h(
    "form",
    formProps(props, text),
    h("textarea", {
      className: "sat-input",
      "aria-label": label,
      placeholder: label,
      autoFocus: true,
      required: true,
      value: text,
      onChange: (/** @type {any} */ event) => setText(event.target.value),
    }),
    h(Button, { onClick: props.onClose }, t("cancel")),
    h(Button, { type: "submit", tone: "primary", disabled: props.busy || !text.trim() }, t("send")),
  );
}

/** @param {Inline} props */
function DeleteQuestion(props) {
  const { t } = useApp();
  return h(
    "form",
    formProps(props, ""),
    h("p", null, t("delete.question", { name: props.name })),
    h(Button, { autoFocus: true, onClick: props.onClose }, t("cancel")),
    h(Button, { type: "submit", tone: "danger", "aria-busy": props.busy }, t("delete")),
  );
}

export const Row = memo(function Row(/** @type {{child: ChildRow}} */ { child }) {
  const { t, call, openSession, openBeside } = useApp();
  const { id, name, state } = child;
  const [asking, setAsking] = useState(/** @type {"message" | "delete" | null} */ (null));
  const { busy, error, run, clear } = useAction();
  const item = useRef(/** @type {HTMLLIElement | null} */ (null));

  const focusName = (/** @type {Element | null | undefined} */ row) => row?.querySelector("button")?.focus();
  const close = () => {
    setAsking(null);
    focusName(item.current);
  };
  const inline = {
    name,
    busy,
    onClose() {
      clear();
      close();
    },
  };
  async function remove() {
    const neighbour = item.current?.previousElementSibling ?? item.current?.nextElementSibling;
    if (await run(() => call({ action: "delete", child: id }))) focusName(neighbour);
  }
  async function send(/** @type {string} */ text) {
    if (await run(() => call({ action: "message", child: id, text }))) close();
  }
  // A queued child has no session yet. Its name stays focusable for the arrow keys.
  const opening = child.hasSession ? { title: t("open"), onClick: () => openSession(id) } : { "aria-disabled": true };

  return h(
    "li",
    {
      ref: item,
      className: "sat-row",
      style: { marginInlineStart: Math.min(child.depth, 5) * 20 },
      "aria-label": name,
      "aria-level": child.depth + 1,
      "data-state": state,
    },
    h(Dot, { state }),
    h(
      "div",
      { className: "sat-row-head" },
      h("button", { type: "button", className: "sat-name", ...opening }, name),
      h(Tag, null, child.template),
      h(StateLabel, { state }),
    ),
    h(
      "div",
      { className: "sat-row-facts" },
      h(
        "span",
        { className: "sat-facts" },
        child.route && h("span", { title: child.route }, child.route),
        h(Tokens, { used: child.used }),
        h(Cost, { used: child.used }),
        h(Age, { since: child.created }),
      ),
      h(
        "span",
        { className: "sat-actions" },
        h(IconButton, {
          icon: "beside",
          label: t("beside"),
          off: !child.hasSession,
          onClick: () => openBeside(id),
        }),
        h(IconButton, { icon: "message", label: t("message"), onClick: () => setAsking("message") }),
        h(IconButton, {
          icon: "stop",
          label: t("interrupt"),
          off: !child.stoppable,
          onClick: () => run(() => call({ action: "interrupt", child: id })),
        }),
        h(IconButton, { icon: "trash", label: t("delete"), onClick: () => setAsking("delete") }),
      ),
    ),
    needsYou(state) && h(Button, { onClick: () => openBeside(id) }, t("respond")),
    child.last && h(Excerpt, { text: child.last, lines: 2 }),
    child.mail.map((mail) => h(MailLine, { key: mail.id, mail })),
    asking === "message" && h(MessageForm, { ...inline, onSubmit: send }),
    asking === "delete" && h(DeleteQuestion, { ...inline, onSubmit: remove }),
    error && h(Note, { tone: "error" }, error),
  );
});
