/** Outside agents: the options of each type, and whether the agent is ready. */

import { Fragment, useEffect, useState } from "react";
import { h, useApp } from "../app.js";
import { Tag, withCode } from "../ui/controls.js";
import { changed, isRecord, plainOptions, unlessEmpty } from "./data.js";
import { Entries } from "./entries.js";
import { MappingProblems, Members } from "./fields.js";
import { useForm, useProblems } from "./form.js";
import { PickField, TextField } from "./inputs.js";
import { useWords } from "./words.js";

/** @import { BackendStatus, DeclaredKey } from "../shapes.js" */
/** @import { Json } from "../types.js" */

const ASK_AFTER_MS = 400;

/** @param {{entry: Json, name: string}} props */
function Status({ entry, name }) {
  const { call } = useApp();
  const { t } = useWords();
  const invalid = useProblems(["backends", name]).length > 0;
  const asking = useForm().tab === "connections" && !invalid;
  const [status, setStatus] = useState(/** @type {BackendStatus | "failed" | null} */ (null));
  const [round, setRound] = useState(0);
  const text = JSON.stringify(entry);

  useEffect(() => {
    if (!asking) return undefined;
    let current = true;
    setStatus(null);
    const ask = () => call({ action: "settings-backend", entry: JSON.parse(text) }).catch(() => "failed");
    const timer = setTimeout(() => ask().then((/** @type {any} */ it) => current && setStatus(it)), ASK_AFTER_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [call, asking, text, round]);

  if (invalid) return null;
  let [tags, advice] = [[h(Tag, { key: 0 }, t(status ? "ready.unknown" : "ready.asking"))], ""];
  if (status && status !== "failed") {
    const { installed, signedIn, program, signIn } = status;
    const tag = (/** @type {boolean} */ good, /** @type {string} */ words) =>
      h(Tag, { key: words, tone: good ? "good" : "warning" }, words);
    tags = [tag(installed, t(installed ? "ready.installed" : "ready.missing"))];
    if (signedIn !== null) tags.push(tag(signedIn, t(signedIn ? "ready.in" : "ready.out")));
    if (!installed) advice = t("ready.missing.hint", { program });
    else if (!signedIn) advice = signedIn === null ? t("ready.try") : t("ready.out.hint", { command: signIn });
  }
  return h(
    "div",
    { className: "sat-ready" },
    h("span", { role: "status" }, tags),
    h("button", { type: "button", className: "sat-link", onClick: () => setRound(round + 1) }, t("ready.again")),
    advice && h("p", { className: "sat-hint" }, withCode(advice)),
  );
}

/** @param {{field: DeclaredKey}} props */
export function Backends({ field }) {
  const { t } = useWords();
  const { backendTypes } = useForm().setup;
  const [type] = field.item?.members ?? [];
  const isKnown = (/** @type {Json} */ entry) => Boolean(entry.type) && Object.hasOwn(backendTypes, entry.type);
  const optionsOf = (/** @type {Json} */ entry) => backendTypes[isKnown(entry) ? entry.type : ""];
  const starts = [
    { label: "Claude Code", name: "claude-code", entry: { type: "claude-code" } },
    { label: "Codex", name: "codex", entry: { type: "codex" } },
    { label: t("backend.acp"), name: "agent", entry: { type: "acp" } },
  ];

  /** @type {import("./entries.js").Particulars["editor"]} */
  const editor = (holder, nameField) => {
    const { record, onChange, path, fields } = holder;
    const typeField = h(PickField, {
      field: type,
      options: plainOptions(Object.keys(backendTypes).filter(Boolean)),
      value: record.type,
      onChange: (value) => onChange(changed(record, { type: value })),
      path: [...path, "type"],
    });
    return h(
      Fragment,
      null,
      h(MappingProblems, holder),
      h(Members, { ...holder, fields: fields.slice(1) }, nameField, typeField),
      !isKnown(record) && h(OwnOptions, holder),
    );
  };
  return h(Entries, {
    field,
    starts,
    editor,
    fieldsOf: (entry) => [type, ...optionsOf(entry)],
    below: (entry, name) => h(Status, { entry, name }),
  });
}

/** @param {import("./fields.js").Holder} props A type that a package adds declares no keys, so they are JSON. */
function OwnOptions({ fields, record, onChange, path }) {
  const { t } = useWords();
  const [broken, setBroken] = useState(/** @type {unknown} */ (undefined));
  const isDeclared = (/** @type {[string, unknown]} */ [name]) => fields.some((field) => field.name === name);
  const entries = Object.entries(record);
  const [label, help] = [t("backend.options"), t(broken ? "backend.options.bad" : "backend.options.hint")];
  const words = { label: { en: label, zh: label }, help: { en: help, zh: help } };
  return h(TextField, {
    field: { ...fields[0], ...words, kind: "json", required: false },
    value: broken ?? unlessEmpty(Object.fromEntries(entries.filter((entry) => !isDeclared(entry)))),
    onChange(value = {}) {
      setBroken(isRecord(value) ? undefined : value);
      if (isRecord(value)) onChange({ ...Object.fromEntries(entries.filter(isDeclared)), ...value });
    },
    path: [...path, "[options]"],
  });
}
