/** All about one child, and what can be done to it. */

import { Fragment, useRef, useState } from "react";
import { useAnswer } from "../answer.js";
import { h, useApp } from "../app.js";
import { useKept } from "../kept.js";
import { useOpenable } from "../sessions.js";
import { Button, Question, formKeys, useAction, useFirst } from "../ui/controls.js";
import { Refusal, TroubleNote } from "../ui/explained.js";
import { Prose } from "../ui/prose.js";
import { Clock, Tokens } from "../ui/status.js";
import { Changes } from "./changes.js";
import { Part } from "./part.js";

/** @import { ChildRow, Mail } from "../shapes.js" */
/** @typedef {{child: ChildRow, onClose: () => void}} Props */

/** @param {{child: ChildRow}} props */
function Facts({ child: { template, route, pool, moments, used, created } }) {
  const { t } = useApp();
  const left = new Set(moments.flatMap(({ kind, subject }) => (kind === "moved" ? [subject] : [])));
  return h(
    "p",
    { className: "sat-facts sat-about" },
    h("span", null, template),
    route && h("span", null, route),
    pool && h("span", null, t("pool", { name: pool })),
    left.size > 0 && h("span", null, t("moved", { routes: [...left].join(", ") })),
    h(Tokens, { used }),
    h(Clock, { at: created }),
  );
}

/** @param {{tasks: string[]}} props */
function Tasks({ tasks: [first, ...later] }) {
  const { t } = useApp();
  const [shown, toggle] = useFirst(later.toReversed(), 1);
  const texts = shown.map((text, age) => h(Prose, { key: later.length - age, text, lines: 4 })).reverse();
  return h(
    Fragment,
    null,
    first && h(Part, { title: t("task") }, h(Prose, { text: first, lines: 4 })),
    later.length > 0 && h(Part, { title: t("task.later") }, toggle, texts),
  );
}

/** @param {{mail: Mail}} props */
function MailLine({ mail }) {
  const { t } = useApp();
  const label = t(`mail.${mail.dropped ? "dropped" : "waiting"}.${mail.toParent ? "up" : "down"}`);
  return h(
    "div",
    { className: "sat-mail", "data-dropped": mail.dropped, title: mail.reason },
    h("strong", null, label),
    ` · ${t(`why.${mail.why}`, { reason: mail.reason })}`,
    mail.text && h("q", null, mail.text),
  );
}

/** @param {Props} props */
function MessageForm({ child, onClose }) {
  const { t, call } = useApp();
  const [text, setText] = useKept(`draft:${child.id}`, "");
  const { busy, error, run } = useAction();
  const label = t("message.label", { name: child.name });
  const off = busy || !text.trim();
  async function onSubmit(/** @type {import("react").FormEvent} */ event) {
    event.preventDefault();
    if (!off && (await run(() => call({ action: "message", child: child.id, text })))) setText(null);
  }
  // The draft of a child that has ended stays in sight, to be copied.
  if (child.group === "ended" && !text) return null;
  return h(
    "form",
    { className: "sat-say", onSubmit, onKeyDown: formKeys(onClose) },
    h("textarea", {
      className: "sat-input",
      rows: 1,
      "aria-label": label,
      placeholder: label,
      readOnly: busy,
      value: text,
      onChange: (/** @type {any} */ event) => setText(event.target.value),
    }),
    h(Button, { type: "submit", tone: "primary", off }, t("send")),
    error && h(Refusal, { error }),
  );
}

/** @param {Props} props */
function Actions({ child, onClose }) {
  const { t, call, openSession, openBeside } = useApp();
  const { id, name, below, checkout } = child;
  const openable = useOpenable(id);
  const [asking, setAsking] = useState(false);
  const { busy, error, run, clear } = useAction();
  const bar = useRef(/** @type {HTMLDivElement | null} */ (null));
  async function onYes() {
    if (await run(() => call({ action: "delete", child: id }))) onClose();
  }
  function onNo() {
    clear();
    setAsking(false);
    bar.current?.querySelector(/** @type {"button"} */ ("[aria-expanded]"))?.focus();
  }
  const question = [
    t("delete.question", { name }),
    below > 0 && t(below === 1 ? "delete.below.one" : "delete.below.other", { count: below }),
    checkout && t("delete.checkout"),
  ];
  return h(
    Fragment,
    null,
    h(
      "div",
      { className: "sat-actions", ref: bar },
      h(Button, { icon: "open", tone: "quiet", off: !openable, onClick: () => openSession(id) }, t("open")),
      h(Button, { icon: "beside", tone: "quiet", off: !openable, onClick: () => openBeside(id) }, t("beside")),
      h(Button, { icon: "trash", tone: "quiet", "aria-expanded": asking, onClick: () => setAsking(true) }, t("delete")),
    ),
    asking && h(Question, { verb: t("delete"), busy, onYes, onNo }, question.filter(Boolean).join(" ")),
    error && h(Refusal, { error }),
  );
}

/** @param {Props} props */
export function Details({ child, onClose }) {
  const { t } = useApp();
  const { value, error, again } = useAnswer({ action: "details", child: child.id }, child.revision);
  const answer = child.last && value?.answer;
  return h(
    "div",
    { className: "sat-details" },
    h(Facts, { child }),
    error && h(Refusal, { error }, h(Button, { onClick: again }, t("retry"))),
    value && h(Tasks, { tasks: value.tasks }),
    child.trouble && h(TroubleNote, { trouble: child.trouble }),
    answer && h(Part, { title: t(child.trouble ? "answer.partial" : "answer") }, h(Prose, { text: answer, lines: 14 })),
    child.checkout && h(Changes, { child, checkout: child.checkout }),
    child.mail.map((mail) => h(MailLine, { key: mail.id, mail })),
    h(MessageForm, { child, onClose }),
    child.group !== "ended" && h(Actions, { child, onClose }),
  );
}
