/** Templates that come from files, and all that was mapped, ignored or refused in them. Read-only. */

import { useState } from "react";
import { h, useApp } from "../app.js";
import { Note, Select, Tag, withCode, worst } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { asText, plainOptions } from "./data.js";
import { useForm } from "./fields.js";
import { translated } from "./language.js";
import { Section, useShortList } from "./section.js";
import { TemplateSummary } from "./templates.js";

/** @import { FileTemplate, ShownProblem } from "../shapes.js" */

/** @type {(problem: ShownProblem, index: number) => import("react").ReactNode} */
const problemNote = ({ severity, file, line, key, message }, index) => {
  const place = [line ? `${file}:${line}` : file, key].filter(Boolean).join(": ");
  return h(
    Note,
    { key: index, tone: severity },
    h("span", null, h("code", null, place), place && ": ", withCode(message)),
  );
};

/** @param {{entry: FileTemplate, problems: ShownProblem[]}} props */
function FileCard({ entry: { template, source }, problems }) {
  const { t } = useApp();
  const [open, setOpen] = useState(false);
  const tone = worst(problems);
  const tag = tone && h(Tag, { tone }, t(`severity.${tone}`));
  const pair = (/** @type {[string, unknown]} */ [key, value]) =>
    h("div", { key }, h("dt", null, key), h("dd", null, asText(value)));
  return h(
    "li",
    { className: "sat-item", "aria-label": template.name },
    h(
      "header",
      null,
      h(
        "button",
        { type: "button", "aria-expanded": open, onClick: () => setOpen(!open) },
        h(Icon, { name: "chevron" }),
        h(TemplateSummary, { template, tag }),
      ),
    ),
    h("code", { className: "sat-source" }, source),
    open &&
      h(
        "div",
        { className: "sat-editor" },
        problems.map(problemNote),
        h("dl", null, Object.entries(template).map(pair)),
      ),
  );
}

/** @param {{project: string | null, projects: string[], onProject: (project: string) => void}} props */
export function Files({ project, projects, onProject }) {
  const { t, language } = useApp();
  const { files, problems: inEnglish } = useForm().setup;
  const problems = translated(inEnglish, language);
  const cards = useShortList(files.length);
  const loaded = new Set(files.map(({ source }) => source));
  const loose = problems.filter(({ file }) => !loaded.has(file ?? ""));
  const faults = loose.filter(({ severity }) => severity !== "info");
  const remarks = loose.filter(({ severity }) => severity === "info");
  const notes = useShortList(faults.length);
  const card = (/** @type {FileTemplate} */ entry) =>
    h(FileCard, {
      key: asText(entry.template.id),
      entry,
      problems: problems.filter(({ file }) => file === entry.source),
    });
  const picker = { "aria-label": t("files.project"), options: plainOptions(projects), onChange: onProject };
  return h(
    Section,
    {
      title: t("files"),
      hint: t("files.hint"),
      action: projects.length > 1 && h(Select, { ...picker, value: project ?? "" }),
    },
    faults.slice(0, notes.limit).map(problemNote),
    notes.more,
    files.length === 0 && h(Note, null, t("files.none")),
    h("ul", { className: "sat-items" }, files.slice(0, cards.limit).map(card)),
    cards.more,
    remarks.length > 0 &&
      h(
        "details",
        { className: "sat-remarks" },
        h("summary", null, t("files.remarks", { count: remarks.length })),
        remarks.map(problemNote),
      ),
  );
}
