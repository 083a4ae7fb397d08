/** One message in the chat. The lines that frame it for a model are put in the page's own words. */

import { useState } from "react";
import { h, useApp } from "../app.js";
import { useOpenable } from "../sessions.js";
import { IconButton, useAction } from "../ui/controls.js";
import { Refusal, TroubleNote } from "../ui/explained.js";
import { Icon } from "../ui/icons.js";
import { Prose } from "../ui/prose.js";
import { Clock, Cost, Dot, Tokens, duration } from "../ui/status.js";

/** @import { Gist, Source } from "../../protocol.js" */

const CUT = /^\[Cut for its size\. .*The whole text is in (.+)\]$/;

/**
 * The sender's own words, the lines before them, and the file that has the rest if they were cut.
 *
 * @param {Source} source
 * @param {string} text
 */
function unframe({ gist, senderName }, text) {
  if (senderName === undefined) return { head: "", words: text };
  const lines = text.split("\n");
  const head = lines.splice(0, gist?.before ?? 1).slice(1);
  lines.splice(lines.length - (gist?.after ?? 0));
  const file = CUT.exec(lines.at(-1) ?? "")?.[1];
  return { head: head.join("\n"), words: lines.slice(0, file ? -1 : undefined).join("\n"), file };
}

/** @param {{words: string, file?: string}} props */
function Words({ words, file }) {
  const { call } = useApp();
  const [whole, setWhole] = useState("");
  const { error, run, clear } = useAction();
  const onOpen = file && !whole ? () => run(() => call({ action: "long-text", file }).then(setWhole)) : undefined;
  const refusal = error && h(Refusal, { error, onClose: clear });
  return h("div", null, h(Prose, { text: whole || words, lines: 8, onOpen }), refusal);
}

/** @param {{gist: Gist, sender: string}} props */
function Footer({ gist, sender }) {
  const { route, movedFrom, tokens, cost, hasWorkBelow, seconds, verified, doubt, calls, files, jobs } = gist;
  const estimated = Boolean(gist.estimated);
  const { t, openPanel } = useApp();
  const review = { type: "button", className: "sat-link", onClick: () => openPanel(sender) };
  return h(
    "p",
    { className: "sat-facts sat-about" },
    route && h("span", null, route),
    movedFrom && h("span", null, t("moved", { routes: movedFrom.join(", ") })),
    h(Tokens, { used: { tokens, estimated } }),
    h(Cost, { used: { cost: cost ?? null, estimated } }),
    hasWorkBelow && h("span", null, t("cost.below")),
    h("span", null, duration(t, seconds * 1000)),
    typeof calls === "number" && h("span", null, t("calls", { count: calls })),
    verified && h("span", null, t("check.passed")),
    doubt && h("span", null, t(`check.${doubt}`)),
    jobs && h("span", null, t("chat.jobs")),
    files && h("span", null, h("button", review, t(files === 1 ? "chat.files.one" : "chat.files.other", { files }))),
  );
}

/** @param {{source: Source, text: string, time: number}} props */
export function MessageBox({ source, text, time }) {
  const { t, openSession } = useApp();
  const { senderName: name, gist, stalled } = source;
  const sender = source.senderSessionId ?? "";
  const openable = useOpenable(sender);
  const report = source.kind === "subagent-settled";
  const { head, words, file } = unframe(source, text);
  let label = t(report ? "chat.report" : "chat.message", { name });
  if (name === undefined) label = t("chat.parent");
  else if (stalled) label = t("chat.stalled", { name });
  /** @type {import("react").ReactNode} */
  let body = words ? h(Words, { words, file }) : !gist?.trouble && h("p", { className: "sat-hint" }, t("answer.empty"));
  if (stalled) body = h("p", { className: "sat-hint" }, t("chat.stalled.body"));

  return h(
    "article",
    { className: "sat sat-message", "aria-label": label },
    h(
      "header",
      null,
      stalled ? h(Dot, { group: "stalled" }) : h(Icon, { name: report ? "agents" : "message", size: 14 }),
      h("span", null, label),
      h(Clock, { at: time }),
      openable && h(IconButton, { icon: "open", label: t("open"), onClick: () => openSession(sender) }),
    ),
    gist?.trouble && h(TroubleNote, { trouble: { code: gist.trouble, raw: head } }),
    body,
    gist && h(Footer, { gist, sender }),
  );
}
