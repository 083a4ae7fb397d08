/** The problems of template files, one line for each cause, with its remedy. */

import { h } from "../app.js";
import { Button, Note, withCode } from "../ui/controls.js";
import { firstRoute } from "./choices.js";
import { asList, asRecord, changed, shortPath } from "./data.js";
import { useForm } from "./form.js";
import { useWords } from "./words.js";

/** @import { Cause } from "../shapes.js" */
/** @import { Json } from "../types.js" */

/** @type {Record<string, {key: string, label: "remedy.alias" | "remedy.pool" | "remedy.server", entry(route: Json): Json}>} */
const MISSING_ENTRIES = {
  "no-alias": { key: "modelAliases", label: "remedy.alias", entry: (route) => route },
  "unknown-pool": { key: "pools", label: "remedy.pool", entry: (route) => ({ routes: [route] }) },
  "unknown-server": { key: "mcpServers", label: "remedy.server", entry: () => ({}) },
};

/** @param {{cause: Cause, chosen: boolean, onChoose: () => void}} props */
export function CauseNote({ cause: { example, files }, chosen, onChoose }) {
  const { t, tell } = useWords();
  const { draft, config, choices, reveal } = useForm();
  const missing = MISSING_ENTRIES[example.code.split(".")[0]];
  const { name } = example.values;
  const added = missing && Object.hasOwn(asRecord(config[missing.key]), name);
  const key = example.path.filter((part) => typeof part === "string").join(".");
  const first = shortPath(example.file ?? "");
  const file = files > 1 ? t("files.example", { file: first }) : first;
  const subject = key ? [file, `\`${key}\``] : [file];
  function mend() {
    const entries = changed(config[missing.key], { [name]: missing.entry(firstRoute(choices)) });
    if (!added) draft.edit(changed(config, { [missing.key]: entries }));
    reveal([missing.key, name, "[key]"]);
  }
  return h(
    "li",
    { className: "sat-note", "data-tone": example.severity },
    h("span", null, withCode([...subject, tell(example)].join(": "))),
    h(
      "div",
      { className: "sat-buttons" },
      h(Button, { "aria-pressed": chosen, onClick: onChoose }, t("files.count", { count: files })),
      missing && h(Button, { onClick: mend }, t(added ? "remedy.added" : missing.label)),
    ),
  );
}

/** Agents of other tools that were found and are not read. */
export function Unimported() {
  const { t, say } = useWords();
  const { draft, config, setup, reveal } = useForm();
  const imported = asList(config.importFrom);
  const labels = setup.keys.find(({ name }) => name === "importFrom")?.choiceLabels ?? {};
  const found = (setup.files?.unimported ?? []).filter(({ values }) => !imported.includes(values.format));
  return [...new Set(found.map(({ values }) => values.format))].map((format) => {
    const places = found.filter(({ values }) => values.format === format);
    const count = places.reduce((sum, { values }) => sum + Number(values.count), 0);
    const tool = labels[format] ? say(labels[format]) : format;
    function turnOn() {
      draft.edit(changed(config, { importFrom: [...imported, format] }), { did: t("did.import", { tool }) });
      reveal(["importFrom"]);
    }
    const text = t("unimported", { count, tool, folder: places.map(({ file }) => file).join(", ") });
    return h(
      Note,
      { key: format },
      h("span", null, withCode(text)),
      h(Button, { onClick: turnOn }, t("import", { tool })),
    );
  });
}
