/** The plugin's own page under Plugins. */

import { useCallback, useEffect, useMemo, useRef, useState, useSyncExternalStore } from "react";
import { PACKAGE, h, useApp } from "../app.js";
import { Note, withCode } from "../ui/controls.js";
import { useChoices } from "./choices.js";
import { Draft } from "./draft.js";
import { MappingProblems } from "./fields.js";
import { Footer, save } from "./footer.js";
import { FormContext, breadcrumb, useFocusOn } from "./form.js";
import { Tabs, tabOf } from "./tabs.js";
import { useWords } from "./words.js";

/** @import { Setup, ShownProblem } from "../shapes.js" */
/** @import { Form, Target } from "./form.js" */

/**
 * The folders that have sessions, the latest first: each may hold template files of its own.
 *
 * @param {any} sessions
 * @returns {string[]}
 */
function projectsOf(sessions) {
  const all = Object.values(sessions?.list.getSnapshot().byId ?? {});
  all.sort((a, b) => b.updatedAt - a.updatedAt);
  // The folder of a child may be its private checkout.
  return [...new Set(all.filter(({ id }) => !String(id).startsWith("subagent-")).map(({ cwd }) => cwd))].filter(
    Boolean,
  );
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

/** Drops the second click of a double click if the first has moved another control, even Save, under the pointer. */
function useStrayClickGuard() {
  const first = useRef(/** @type {Element | null} */ (null));
  return (/** @type {import("react").MouseEvent} */ event) => {
    const control = /** @type {Element} */ (event.target).closest("button, label");
    if (event.detail < 2) first.current = control;
    else if (control && control !== first.current) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
}

/** @param {{draft: Draft}} props */
function Page({ draft }) {
  const { service } = useApp();
  const words = useWords();
  const { t, tell } = words;
  const projects = projectsOf(service("sessions"));
  const [picked, setPicked] = useState(/** @type {string | null} */ (null));
  const project = picked ?? projects[0] ?? null;
  const { setup, error } = useSetup(project);
  const { config, verdict, loaded, failure } = useSyncExternalStore(draft.subscribe, draft.read);
  const choices = useChoices(setup?.ownProvider);
  const [tab, setTab] = useState("templates");
  const [target, setTarget] = useState(/** @type {Target | null} */ (null));
  const root = useRef(/** @type {HTMLDivElement | null} */ (null));
  const arrived = useCallback(() => setTarget(null), []);
  useFocusOn(root, target, arrived);
  const onClickCapture = useStrayClickGuard();
  const [revision, filesRevision] = [setup?.revision, setup?.files?.revision];
  // As text, the context stays the same from one render to the next.
  const context = JSON.stringify({
    projects: project ? [...new Set([project, ...projects])] : [],
    route: choices.route,
  });
  useEffect(() => void draft.sync(JSON.parse(context)), [draft, context, revision, filesRevision, error]);

  const offline = error !== null && h(Note, { tone: "warning" }, t("reconnecting"), " ", error);
  /** @type {(lead: string, lines: string[]) => import("react").ReactNode} */
  const alarm = (lead, lines) =>
    lines.length > 0 && h(Note, { tone: "error" }, h("span", null, withCode([lead, ...lines].join("\n"))));
  const inFile = (/** @type {ShownProblem} */ it) => `\`${it.file}${it.line ? `:${it.line}` : ""}\` ${tell(it)}`;
  const unreadable = alarm(t("unreadable"), verdict?.stored === null ? verdict.problems.map(inFile) : []);
  if (!setup || !verdict || !loaded) {
    return h("div", { className: "sat" }, offline || unreadable || h(Note, null, failure || t("loading")));
  }

  /** @type {Form["reveal"]} */
  function reveal(path, unfold = true) {
    setTab((now) => (setup && tabOf(path, setup)) ?? now);
    setTarget({ path, unfold });
  }
  function onKeyDown(/** @type {import("react").KeyboardEvent} */ event) {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    // A name that is still being typed joins the draft when its field is left.
    const field = /** @type {HTMLElement} */ (event.target);
    field.blur();
    field.focus();
    void save({ draft, reveal });
  }
  const saved = { config: verdict.stored ?? {}, setup };
  const rejected = setup.rejectedBecause.map((it) => [breadcrumb(it.path, saved, words), tell(it)].join(": "));
  return h(
    FormContext.Provider,
    { value: { draft, config, setup, verdict, choices, project, tab, target, reveal } },
    h(
      "div",
      { className: "sat sat-settings", ref: root, onKeyDown, onClickCapture },
      offline,
      unreadable,
      alarm(t("rejected"), rejected),
      !verdict.writable && h(Note, { tone: "warning" }, h("span", null, withCode(t("overlaid")))),
      h(MappingProblems, { fields: setup.keys, record: config, onChange: (next) => draft.edit(next), path: [] }),
      h(Tabs, { onTab: setTab, projects, onProject: setPicked }),
      h("p", { className: "sat-hint" }, withCode(t("kept.in", { file: verdict.file }))),
      verdict.writable && h(Footer),
    ),
  );
}

/**
 * @param {any} ctx
 * @param {import("../app.js").App} app
 */
export function mountSettings(ctx, app) {
  const draft = new Draft(app.call);
  ctx.effect(() => draft.guardTab());
  app.place(ctx, { name: "plugins.bundle.config", key: PACKAGE }, () => h(Page, { draft }));
}
