/** Changed files with their numbered lines. Python has marked what could not otherwise be seen. */

import { Fragment, useState } from "react";
import { h, useApp } from "../app.js";
import { Tag, useFirst, withCode } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { Lines } from "../ui/status.js";

/** @import { ChangedFile, Diff, Line } from "../shapes.js" */
/** @import { Translate } from "../types.js" */

const FILES_SHOWN = 12;
const FILES_OPENED = 3;
const LINES_SHOWN = 60;

/**
 * What changes about a file apart from its lines.
 *
 * @param {Translate} t
 * @param {ChangedFile} file
 */
function typeNote(t, { was, now }) {
  if (was && now && was !== now) return `${t(`type.${was}`)} → ${t(`type.${now}`)}`;
  const type = now ?? was;
  return type && type !== "file" ? t(`type.${type}`) : "";
}

/** @param {{line: Line, first: boolean}} props `first` is of a hunk. */
function NumberedLine({ line: { old, new: now, parts, ending }, first }) {
  const { t } = useApp();
  const sign = old === null ? "+" : now === null ? "−" : "";
  const mark = (/** @type {string} */ text, /** @type {number} */ key) => h("mark", { key }, text);
  return h(
    "tr",
    { "data-sign": sign, "data-first": first },
    h("td", null, old),
    h("td", null, now),
    h("td", null, sign),
    h(
      "td",
      null,
      parts.map((text, index) => (index % 2 ? mark(text, index) : text)),
      ending && h("mark", { className: "sat-ending" }, ending === "none" ? t("diff.unended") : ending),
    ),
  );
}

/** @param {{file: ChangedFile}} props */
function Body({ file }) {
  const { t } = useApp();
  const { path, hunks, binary, kind, was, now } = file;
  const lines = (hunks ?? []).flatMap((hunk) => hunk.lines.map((line, index) => ({ line, first: index === 0 })));
  const [shown, toggle] = useFirst(lines, LINES_SHOWN);
  const hint = (/** @type {string} */ text) => h("p", { className: "sat-hint" }, withCode(text));
  if (binary || !hunks) return hint(t(binary ? "diff.binary" : "diff.long"));
  if (lines.length === 0 && kind !== "added" && kind !== "deleted") {
    return hint(was === now ? t("diff.moved") : t("diff.mode", { change: typeNote(t, file) }));
  }
  if (lines.length === 0) return hint(t("diff.empty"));
  const rows = shown.map((props, key) => h(NumberedLine, { key, ...props }));
  return h(
    Fragment,
    null,
    (was === "link" || now === "link") && hint(t("diff.link")),
    h("div", { className: "sat-diff" }, h("table", { "aria-label": path }, h("tbody", null, rows))),
    toggle,
  );
}

/** @param {{file: ChangedFile, opened: boolean}} props */
function File({ file, opened }) {
  const { t } = useApp();
  const [open, setOpen] = useState(opened);
  const type = typeNote(t, file);
  const isNews = file.was !== file.now || file.now === "link";
  return h(
    "li",
    null,
    h(
      "button",
      { type: "button", className: "sat-file", "aria-expanded": open, onClick: () => setOpen(!open) },
      h(Icon, { name: "chevron", size: 14 }),
      h("code", null, file.oldPath && `${file.oldPath} → `, file.path),
      file.kind !== "modified" && h(Tag, null, t(`file.${file.kind}`)),
      type && isNews && h(Tag, { tone: "warning" }, type),
      file.onlyEndings && h(Tag, null, t("file.endings")),
      !file.binary && h(Lines, file),
    ),
    open && h(Body, { file }),
  );
}

/** @param {{diff: Diff, folded?: boolean}} props */
export function Files({ diff: { files, more }, folded }) {
  const { t } = useApp();
  const [shown, toggle] = useFirst(files, FILES_SHOWN);
  const opened = !folded && files.length <= FILES_OPENED;
  return h(
    Fragment,
    null,
    h(
      "ul",
      { className: "sat-changes" },
      shown.map((file) => h(File, { key: file.path, file, opened })),
    ),
    toggle,
    more > 0 && h("p", { className: "sat-hint" }, withCode(t("diff.more", { count: more }))),
  );
}
