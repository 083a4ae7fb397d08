/** The page's five parts. Each key of the row is in the part that its declaration names. */

import { Fragment, useId } from "react";
import { h } from "../app.js";
import { worst } from "../ui/controls.js";
import { Backends } from "./backends.js";
import { Unimported } from "./causes.js";
import { isComputed } from "./data.js";
import { Defaults } from "./defaults.js";
import { Entries } from "./entries.js";
import { FoldedMembers, Members } from "./fields.js";
import { Files } from "./files.js";
import { useForm } from "./form.js";
import { Pools } from "./pools.js";
import { PROJECT_TONES, Project } from "./project.js";
import { Templates } from "./templates.js";
import { useWords } from "./words.js";

/** @import { DeclaredKey, Setup } from "../shapes.js" */
/** @import { Json, Path } from "../types.js" */
/** @typedef {typeof TABS[number]} Tab */

const TABS = /** @type {const} */ (["templates", "files", "models", "connections", "limits"]);
/** @type {Record<string, import("react").FunctionComponent<{field: DeclaredKey}>>} */
const WITH_LIVE_STATE = { pools: Pools, backends: Backends };

/** @type {(path: Path, setup: Setup) => Tab | undefined} */
export const tabOf = ([name], { keys }) => {
  const key = keys.find((it) => it.name === name);
  return key && (TABS.find((tab) => tab === key.part) ?? "limits");
};

/** @param {{part: DeclaredKey["part"]}} props */
function Part({ part }) {
  const { t } = useWords();
  const { draft, config, setup } = useForm();
  const fields = setup.keys.filter((key) => key.part === part);
  const named = fields.filter(
    ({ name, kind, item }) => kind === "map" && item?.kind === "group" && !isComputed(config[name]),
  );
  const onChange = (/** @type {Json} */ next, /** @type {string=} */ did) => draft.edit(next, { did });
  const holder = { record: config, onChange, path: [] };
  if (part === "more") return h(FoldedMembers, { ...holder, title: t("part.more"), fields });
  const plain = fields.filter((field) => !named.includes(field));
  return h(
    Fragment,
    null,
    named.map((field) => h(WITH_LIVE_STATE[field.name] ?? Entries, { key: field.name, field })),
    plain.length > 0 && h(Members, { ...holder, fields: plain }),
  );
}

/** @param {{onTab: (tab: Tab) => void, projects: string[], onProject: (project: string) => void}} props */
export function Tabs({ onTab, ...projects }) {
  const { t } = useWords();
  const { tab, config, setup, verdict } = useForm();
  const id = useId();
  const part = (/** @type {DeclaredKey["part"]} */ name) => h(Part, { part: name });
  const bodies = {
    templates: [h(Unimported), isComputed(config.templates) ? part("templates") : h(Templates)],
    files: [h(Unimported), h(Project, projects), h(Files), part("files")],
    models: [part("models")],
    connections: [part("connections")],
    limits: [part("limits"), part("more"), h(Defaults)],
  };

  function onKeyDown(/** @type {import("react").KeyboardEvent<HTMLElement>} */ event) {
    const at = TABS.findIndex((name) => name === tab);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    const index = (to + TABS.length) % TABS.length;
    event.preventDefault();
    onTab(TABS[index]);
    event.currentTarget.querySelectorAll("button")[index].focus();
  }
  const button = (/** @type {Tab} */ name) => {
    const ofFiles = name === "files" ? (setup.files?.causes ?? []).map(({ example }) => example) : [];
    const found = worst([...verdict.problems.filter(({ path }) => tabOf(path, setup) === name), ...ofFiles]);
    const ofProject = name === "files" ? PROJECT_TONES[setup.files?.project?.standing ?? "plain"] : undefined;
    const tone = /** @type {const} */ (["error", "warning"]).find((level) => level === found || level === ofProject);
    const selected = name === tab;
    const ids = { id: `${id}-${name}`, "aria-controls": `${id}-${name}-panel` };
    const props = { type: "button", role: "tab", "aria-selected": selected, tabIndex: selected ? 0 : -1, ...ids };
    return h(
      "button",
      { key: name, ...props, onClick: () => onTab(name) },
      t(`tab.${name}`),
      name === "files" && Boolean(setup.files?.total) && h("small", null, setup.files?.total),
      tone && h("i", { "data-tone": tone, role: "img", "aria-label": t(`severity.${tone}`) }),
    );
  };
  // All panels stay mounted, so that what is unfolded or half typed survives a look at another tab.
  const panel = (/** @type {Tab} */ name) => {
    const ids = { id: `${id}-${name}-panel`, "aria-labelledby": `${id}-${name}` };
    return h("div", { key: name, role: "tabpanel", hidden: name !== tab, ...ids }, ...bodies[name]);
  };
  return h(
    Fragment,
    null,
    h("div", { className: "sat-parts", role: "tablist", "aria-label": t("tabs"), onKeyDown }, TABS.map(button)),
    TABS.map(panel),
  );
}
