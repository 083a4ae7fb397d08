/** All about one child, and what can be done to it. */

import { Fragment, useRef, useState } from "react";
import { h, useApp } from "../app.js";
import { Changes } from "../review/changes.js";
import { useOpenable } from "../sessions.js";
import { Button, Question, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { Clock, Cost, Tokens, Wait, duration } from "../ui/status.js";
import { MessageForm } from "./message.js";
import { Part } from "./part.js";
import { Story } from "./story.js";

/** @import { AttemptRow, ChildRow, Mail } from "../shapes.js" */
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

/** @param {{child: ChildRow}} props */
function Attempts({ child: { attempts, state } }) {
  const { t } = useApp();
  const item = (/** @type {AttemptRow} */ { template, trouble, cost, worked }, /** @type {number} */ index) =>
    h(
      "li",
      { key: index, className: "sat-facts sat-about" },
      h("strong", null, `${index + 1}. ${template}`),
      h("span", { title: trouble?.raw }, trouble ? t(`trouble.${trouble.code}`) : t(`state.${state}`)),
      worked > 0 && h("span", null, duration(t, worked)),
      h(Cost, { used: { cost, estimated: false } }),
    );
  return h(Part, { title: t("attempts") }, h("ul", null, attempts.map(item)));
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
function Actions({ child, onClose }) {
  const { t, call, openSession, openBeside } = useApp();
  const { id, session, name, below, checkout } = child;
  const openable = useOpenable(session);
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
      h(Button, { icon: "open", tone: "quiet", off: !openable, onClick: () => openSession(session) }, t("open")),
      h(Button, { icon: "beside", tone: "quiet", off: !openable, onClick: () => openBeside(session) }, t("beside")),
      h(Button, { icon: "trash", tone: "quiet", "aria-expanded": asking, onClick: () => setAsking(true) }, t("delete")),
    ),
    asking && h(Question, { verb: t("delete"), busy, onYes, onNo }, question.filter(Boolean).join(" ")),
    error && h(Refusal, { error, onClose: clear }),
  );
}

/** @param {Props} props */
export function Details({ child, onClose }) {
  return h(
    "div",
    { className: "sat-details" },
    h(Facts, { child }),
    child.wait && h("p", null, h(Wait, child.wait)), // a narrow row cuts off the time of the next try
    child.attempts.length > 0 && h(Attempts, { child }),
    h(Story, { child }),
    child.checkout && h(Changes, { child, checkout: child.checkout }),
    child.mail.map((mail) => h(MailLine, { key: mail.id, mail })),
    h(MessageForm, { child, onClose }),
    child.group !== "ended" && h(Actions, { child, onClose }),
  );
}
