/** What every view needs from the host, and the one way in which a view enters a slot. */

import { Component, createContext, createElement, useContext, useMemo, useSyncExternalStore } from "react";
import { setServerTime } from "./clock.js";
import { Feed, REMOTE, messageOf, unwrap } from "./connection.js";
import { keep } from "./kept.js";

/** @import { Actions, Backlog, Family, Setup, Topics, Work } from "./shapes.js" */
/** @import { Json, Translate } from "./types.js" */
/** @typedef {ReturnType<typeof createApp>} App */
/** @typedef {Family & {order: string[]}} Tree */
/** @typedef {Work & {order: string[], backlogs: Backlog[]}} Listing */

export const PACKAGE = "dsh-subagent-templates";
export const NAMESPACE = "subagentTemplates";
export const PANEL_TAB = "subagent-templates";
export const CHAT_TAB = "subagent-templates-chat";
export const CHAT_ADDRESS = `dsh-resource://${CHAT_TAB}/`;
/** In place of a child, asks the panel for its review list. */
export const REVIEW = "review";
export const h = createElement;

const Context = createContext(/** @type {App & {language: string}} */ (/** @type {unknown} */ (null)));

export const useApp = () => useContext(Context);

/** @param {string} session */
export function useFamily(session) {
  const feed = useApp().family(session);
  return useSyncExternalStore(feed.subscribe, feed.read);
}

/**
 * An update holds only the children that changed. Other children keep their identity, so their rows are not
 * drawn again.
 *
 * @param {Tree | null} known
 * @param {Family} update
 * @returns {Tree}
 */
function mergeFamily(known, update) {
  setServerTime(update.now);
  const order = update.order ?? known?.order ?? [];
  const rows = order.map((id) => [id, update.children[id] ?? known?.children[id]]);
  return { ...update, order, children: Object.fromEntries(rows) };
}

/**
 * @param {Listing | null} known
 * @param {Work} update
 * @returns {Listing}
 */
function mergeWork(known, update) {
  const order = update.order ?? known?.order ?? [];
  const pieces = order.map((id) => [id, update.pieces[id] ?? known?.pieces[id]]);
  const backlogs = update.backlogs ?? known?.backlogs ?? [];
  return { ...update, order, backlogs, pieces: Object.fromEntries(pieces) };
}

/** @extends {Component<{t: Translate, children?: import("react").ReactNode}, {error: string | null}>} */
class Boundary extends Component {
  state = { error: null };

  /** @param {unknown} error */
  static getDerivedStateFromError(error) {
    return { error: messageOf(error) };
  }

  render() {
    const { t, children } = this.props;
    if (this.state.error === null) return children;
    const retry = () => this.setState({ error: null });
    return h(
      "p",
      { className: "sat sat-note", role: "alert", "data-tone": "error" },
      t("crashed", { reason: this.state.error }),
      h("button", { type: "button", className: "sat-button", onClick: retry }, t("retry")),
    );
  }
}

/** @param {any} ctx */
export function createApp(ctx) {
  /**
   * @type {{call(request: unknown): Promise<unknown>, speak(language: string): Promise<unknown>,
   *   watch<T extends keyof Topics>(
   *   request: {topic: T} & Topics[T]["params"], signal: AbortSignal): AsyncIterable<Topics[T]["result"]>}}
   */
  const remote = ctx.remote[REMOTE];
  /** @type {Map<string, Feed<Tree, Family>>} */
  const families = new Map();
  /** @type {Map<string, Feed<Listing, Work>>} */
  const projects = new Map();
  const onLocale = (/** @type {() => void} */ listener) => ctx.locale.subscribe(listener);

  const app = {
    /** @type {Translate} */
    t: ctx.locale.bind(NAMESPACE),

    /** @param {string} name A service of the host that may be absent. */
    service: (name) => ctx.get(name),

    /**
     * @template {keyof Actions} A
     * @param {{action: A} & Actions[A]["params"]} request
     * @returns {Promise<Actions[A]["result"]>}
     */
    call: async (request) => unwrap(await remote.call(request)),

    /** @param {string} session */
    family(session) {
      const open = (/** @type {AbortSignal} */ signal) => remote.watch({ topic: "family", session }, signal);
      const feed = families.get(session) ?? new Feed(open, mergeFamily);
      families.set(session, feed);
      return feed;
    },

    /** @param {string} folder Any folder of the project. */
    work(folder) {
      const open = (/** @type {AbortSignal} */ signal) => remote.watch({ topic: "work", folder }, signal);
      const feed = projects.get(folder) ?? new Feed(open, mergeWork);
      projects.set(folder, feed);
      return feed;
    },

    /**
     * @param {string | null} project
     * @returns {Feed<Setup>}
     */
    setup: (project) =>
      new Feed(
        (signal) => remote.watch({ topic: "setup", project }, signal),
        (_known, update) => update,
      ),

    /** DSH's menu of commands shows the host's own words, so the host must know the page's language. */
    tellLanguage: () => void remote.speak(ctx.locale.getSnapshot().active),

    /** @param {string} [child] The child to open and focus, or `REVIEW`. */
    openPanel(child = "") {
      keep("focus", child);
      ctx.get("sidebarRight")?.openTab(PANEL_TAB);
    },

    /** @param {string} session */
    openSession: (session) => ctx.get("uiWorkspace")?.openSession(session),

    /** @param {string} session */
    openBeside: (session) =>
      ctx.get("sidebarRight")?.openResource(CHAT_ADDRESS + encodeURIComponent(session), { kind: CHAT_TAB }),

    /**
     * Draws `View` in a slot for as long as `scope` lives.
     *
     * @param {any} scope
     * @param {Json & {name: string}} options
     * @param {import("react").FunctionComponent<any>} View
     */
    place(scope, options, View) {
      const Entry = app.framed(View);
      scope.effect(() => scope.slots.inject(options.name, () => scope.slots.register(options, Entry)));
    },

    /**
     * Gives `View` the app and the language, and keeps a failure of it from DSH.
     *
     * @param {import("react").FunctionComponent<any>} View
     * @returns {import("react").FunctionComponent<any>}
     */
    framed: (View) =>
      function Entry(props) {
        const language = useSyncExternalStore(onLocale, () => ctx.locale.getSnapshot().active);
        const value = useMemo(() => ({ ...app, language }), [language]);
        return h(Context.Provider, { value }, h(Boundary, { t: app.t }, h(View, props)));
      },
  };
  return app;
}
