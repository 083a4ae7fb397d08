/** Templates that come from files, and all that was mapped, ignored or refused in them. Python searches and pages. */

import { Fragment, useState } from "react";
import { useAnswer } from "../answer.js";
import { h } from "../app.js";
import { Button, Note, withCode, worst } from "../ui/controls.js";
import { CauseNote } from "./causes.js";
import { asText, shortPath } from "./data.js";
import { useForm } from "./form.js";
import { Card, FileProblem, Fold, Section, Values } from "./frames.js";
import { TemplateCard, templateKeys } from "./template.js";
import { useWords } from "./words.js";

/** @import { Cause, FileRow } from "../shapes.js" */

const PAGE_ROWS = 10;
const OPEN_CAUSES = 5;

/** @param {{row: FileRow}} props */
function FileCard({ row: { source, template, problems } }) {
  const { t, tell } = useWords();
  const keys = templateKeys(useForm().setup);
  const path = ["files", source, asText(template?.id)];
  const notes = problems.map((problem, index) => h(FileProblem, { key: index, problem }));
  const where = h("code", { className: "sat-source" }, source);
  if (!template) {
    const reason = problems.find(({ severity }) => severity === worst(problems)) ?? problems[0];
    const why = [reason.key, tell(reason).replaceAll("`", "")].filter(Boolean).join(": ");
    const line = reason.severity === "info" ? why : `${t("files.refused")} · ${why}`;
    return h(Card, { name: shortPath(source), path, problems, line }, h(Fragment, null, where, notes));
  }
  const values = h(Values, { record: template, keys });
  return h(TemplateCard, { template, path, problems }, h(Fragment, null, where, notes, values));
}

export function Files() {
  const { t } = useWords();
  const { project, setup } = useForm();
  const [search, setSearch] = useState({ query: "", cause: /** @type {string | null} */ (null), offset: 0 });
  const causes = setup.files?.causes ?? [];
  // A cause that was mended no longer narrows the list.
  const chosen = causes.some(({ name }) => name === search.cause) ? search.cause : null;
  const revision = setup.files?.revision;
  const wanted = { ...search, project, cause: chosen, count: PAGE_ROWS };
  const { value, error } = useAnswer(revision ? { action: "settings-files", ...wanted } : null, revision);
  const page = error ? null : value;
  const total = page?.total ?? 0;
  const { query, offset } = search;
  if (page && offset > 0 && offset >= total) setSearch({ ...search, offset: 0 });

  const notes = (/** @type {Cause[]} */ some) =>
    h(
      "ul",
      { className: "sat-items" },
      some.map((cause) => {
        const onChoose = () => setSearch({ query: "", cause: cause.name === chosen ? null : cause.name, offset: 0 });
        return h(CauseNote, { key: cause.name, cause, chosen: cause.name === chosen, onChoose });
      }),
    );
  const urgent = causes.filter(({ example }) => example.severity !== "info").slice(0, OPEN_CAUSES);
  const rest = causes.slice(urgent.length);
  const input = {
    type: "search",
    className: "sat-input",
    "aria-label": t("files.search"),
    placeholder: t("files.search"),
    value: query,
    onChange: (/** @type {any} */ event) => setSearch({ ...search, query: event.target.value, offset: 0 }),
  };
  const turn = (/** @type {"previous" | "next"} */ way, /** @type {number} */ to) =>
    total > PAGE_ROWS &&
    h(Button, { off: to < 0 || to >= total, onClick: () => setSearch({ ...search, offset: to }) }, t(way));
  const range = t("files.range", { first: offset + 1, last: Math.min(offset + PAGE_ROWS, total), total });
  const any = Boolean(setup.files?.total);
  return h(
    Section,
    { title: t("files"), hint: t("files.hint") },
    notes(urgent),
    rest.length > 0 &&
      h(Fold, { title: t("files.remarks", { count: rest.length }), paths: [], inUse: [] }, notes(rest)),
    error && h(Note, { tone: "error" }, error),
    !any && h(Note, null, h("span", null, withCode(t(setup.files ? "files.none" : "loading")))),
    any && h("input", input),
    h(
      "ul",
      { className: "sat-items", "aria-label": t("tab.files") },
      page?.rows.map((row) => h(FileCard, { key: `${row.source} ${row.template?.id}`, row })),
    ),
    any &&
      page &&
      h(
        "div",
        { className: "sat-line sat-pager" },
        h("span", { role: "status", className: "sat-hint" }, total > 0 ? range : t("nothing.found")),
        chosen && h(Button, { onClick: () => setSearch({ query, cause: null, offset: 0 }) }, t("files.all")),
        turn("previous", offset - PAGE_ROWS),
        turn("next", offset + PAGE_ROWS),
      ),
  );
}
