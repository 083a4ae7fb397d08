/** The plugin's own page under Plugins. */

import { useMemo, useRef, useState, useSyncExternalStore } from "react";
import { PACKAGE, h, useApp } from "../app.js";
import { Note, withCode } from "../ui/controls.js";
import { useChoices } from "./choices.js";
import { asList, asRecord, same, setIn } from "./data.js";
import { declaredPaths } from "./declared.js";
import { Draft, useDraft } from "./draft.js";
import { FormContext, OtherProblems } from "./fields.js";
import { Files } from "./files.js";
import { Footer } from "./footer.js";
import { translated } from "./language.js";
import { Limits } from "./limits.js";
import { Pools } from "./pools.js";
import { Templates } from "./templates.js";

/** @import { Setup } from "../shapes.js" */
/** @import { Path } from "../types.js" */

/**
 * The folders that have sessions, the latest first: each may hold template files of its own.
 *
 * @param {any} sessions
 * @returns {string[]}
 */
function projectsOf(sessions) {
  const all = Object.values(sessions?.list.getSnapshot().byId ?? {});
  all.sort((a, b) => b.updatedAt - a.updatedAt);
  return [...new Set(all.map(({ cwd }) => cwd).filter(Boolean))];
}

/** @param {string | null} project */
function useSetup(project) {
  const { setup } = useApp();
  const feed = useMemo(() => setup(project), [setup, project]);
  const { view, error } = useSyncExternalStore(feed.subscribe, feed.read);
  // The form stays in place while another project's files load.
  const last = useRef(/** @type {Setup | null} */ (null));
  last.current = view ?? last.current;
  return { setup: last.current, error };
}

/** @param {{draft: Draft}} props */
function Page({ draft }) {
  const { t, service, language } = useApp();
  const projects = projectsOf(service("sessions"));
  const [picked, setPicked] = useState(/** @type {string | null} */ (null));
  const project = picked ?? projects[0] ?? null;
  const { setup, error } = useSetup(project);
  const state = useDraft(draft);
  const choices = useChoices(setup?.ownProvider);

  const offline = error !== null && h(Note, { tone: "warning" }, t("reconnecting"), " ", error);
  if (!setup || state.loading) return h("div", { className: "sat" }, offline || h(Note, null, t("loading")));

  // The starters are not in the profile. They are written there only once one of them is changed.
  const starters = state.config.templates == null && setup.starters.length > 0;
  const config = starters ? { ...state.config, templates: setup.starters } : state.config;
  /** @type {(path: Path, value: unknown) => void} */
  const set = ([key, ...rest], value) => {
    const changed = setIn(config[key], rest, value);
    const unchanged = key === "templates" && same(changed, setup.starters) && draft.isUnset(key);
    draft.edit({ [key]: unchanged ? undefined : changed });
  };
  const shown = [
    ...asList(config.templates).map((_template, index) => ["templates", index]),
    ...Object.keys(asRecord(config.pools)).map((name) => ["pools", name]),
    ...declaredPaths(setup.fields.row),
  ];
  const rejected = translated(setup.rejectedBecause, language)
    .map(({ key, message }) => [key, message].filter(Boolean).join(": "))
    .join("\n");

  return h(
    FormContext.Provider,
    { value: { config, problems: translated(state.problems, language), setup, choices, set } },
    h(
      "div",
      { className: "sat sat-settings" },
      offline,
      rejected && h(Note, { tone: "error" }, h("span", null, t("rejected"), "\n", withCode(rejected))),
      !state.writable && h(Note, null, t("readonly")),
      h(OtherProblems, { path: [], shown }),
      h(Templates, { starters }),
      h(Files, { project, projects, onProject: setPicked }),
      h(Pools),
      h(Limits),
      state.writable && h(Footer, { draft, state }),
    ),
  );
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountSettings(ctx, app) {
  const draft = new Draft(ctx);
  app.place(ctx, { name: "plugins.bundle.config", key: PACKAGE }, () => h(Page, { draft }));
}
