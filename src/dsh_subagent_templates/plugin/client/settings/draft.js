/** The edits that are not saved yet. Python joins them with the file, checks them and writes them. */

import { messageOf } from "../connection.js";
import { asList, same, without } from "./data.js";

/** @import { App } from "../app.js" */
/** @import { Synced } from "../shapes.js" */
/** @import { Json } from "../types.js" */
/**
 * @typedef {object} Version
 * @property {Json} base The saved configuration that `config` began from.
 * @property {Json} config
 * @property {string[]} cards A key for each template. An id would not do: it changes as it is typed, and may repeat.
 * @property {Record<string, "mine" | "theirs">} [prefer] The answers so far, while some clash is still open.
 *
 * @typedef {{projects: string[], route: import("./choices.js").Route | null}} Context Where the templates would be used.
 *
 * @typedef {ReturnType<Draft["read"]>} DraftState
 */

const STORAGE_KEY = "dsh-subagent-templates/settings";
const SYNC_AFTER_MS = 200;
const UNDO_STEPS = 100;

/** @type {(id: unknown) => string} The card of a template that had this id when the page first saw it. */
export const cardOf = (id) => `id:${id}`;

/** @type {(id: unknown, taken: string[]) => string} */
export const newCard = (id, taken) => (id && !taken.includes(cardOf(id)) ? cardOf(id) : `new:${Math.random()}`);

/** The draft lives as long as the plugin, and in the tab's storage, so it survives leaving the page and a reload. */
export class Draft {
  /** @type {Version} */
  #now = { base: {}, config: {}, cards: [] };
  /** @type {Version[]} */
  #earlier = [];
  /** @type {Synced | null} */
  #verdict = null;
  /** @type {Json | null} The saved configuration, as last read. */
  #stored = null;
  /** @type {Context} */
  #context = { projects: [], route: null };
  /** @type {Element | null} Typing into one field is one step to undo. */
  #typingIn = null;
  #status = { saving: false, saved: false, recovered: false, did: "", failure: "" };
  /** A later check that goes well says nothing about the save, so a failed save stays in sight. */
  #saveFailed = false;
  #queue = Promise.resolve(false);
  #timer = 0;
  /** @type {Set<() => void>} */
  #listeners = new Set();
  #call;
  #state;

  /** @param {App["call"]} call */
  constructor(call) {
    this.#call = call;
    const kept = withStorage((storage) => JSON.parse(storage.getItem(STORAGE_KEY) ?? "null"));
    if (kept) [this.#now, this.#status.recovered] = [kept, true];
    this.#state = this.#derive();
  }

  read = () => this.#state;

  subscribe = (/** @type {() => void} */ listener) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  /** Asks before a tab with edits closes, which would take its storage with it. Returns the undo. */
  guardTab() {
    const ask = (/** @type {Event} */ event) => this.#state.dirty && event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }

  /**
   * @param {Json} config
   * @param {{cards?: string[], did?: string}} [also] `did` says what happened, where the form cannot show it.
   */
  edit(config, { cards = this.#cardsFor(config), did = "" } = {}) {
    const field = document.activeElement?.matches("input:not([type]), textarea") ? document.activeElement : null;
    if (!field || field !== this.#typingIn) this.#earlier = [...this.#earlier.slice(-UNDO_STEPS), this.#now];
    this.#typingIn = field;
    this.#become({ ...this.#now, config, cards }, did);
  }

  /** @param {string} did */
  discard(did) {
    const stored = this.#stored ?? this.#now.base;
    this.#earlier.push(this.#now);
    this.#become({ base: stored, config: stored, cards: this.#cardsFor(stored) }, did);
  }

  undo() {
    this.#typingIn = null;
    this.#become(this.#earlier.pop() ?? this.#now, "");
  }

  /** @type {(clash: string, side: "mine" | "theirs") => Promise<boolean>} An answer is a step that Undo takes back. */
  settle = (clash, side) => {
    this.#typingIn = null;
    this.#earlier.push(this.#now);
    this.#become({ ...this.#now, prefer: { ...this.#now.prefer, [clash]: side } }, "");
    return this.sync();
  };

  sync(context = this.#context) {
    this.#context = context;
    return this.#enqueue(false);
  }

  /** Saves the draft, and says whether that worked. If not, the edits stay. */
  async save() {
    this.#publish({ saving: true });
    const saved = await this.#enqueue(true);
    this.#publish({ saving: false });
    return saved;
  }

  retry() {
    return this.#saveFailed ? this.save() : this.sync();
  }

  /** @param {Json} config */
  #cardsFor(config) {
    const { config: before, cards } = this.#now;
    if (config.templates === before.templates) return cards;
    const known = new Map(asList(before.templates).map((template, index) => [template?.id, cards[index]]));
    /** @type {string[]} */
    const found = [];
    for (const template of asList(config.templates)) {
      found.push(known.get(template?.id) ?? newCard(template?.id, [...cards, ...found]));
      known.delete(template?.id);
    }
    return found;
  }

  /** @type {(version: Version, did: string) => void} */
  #become = (version, did) => {
    this.#now = version;
    this.#saveFailed = false;
    this.#publish({ did, saved: false, recovered: false });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.sync(), SYNC_AFTER_MS);
  };

  /** @param {boolean} save */
  #enqueue(save) {
    clearTimeout(this.#timer);
    return (this.#queue = this.#queue.then(() => this.#exchange(save)));
  }

  /** @param {boolean} save */
  async #exchange(save) {
    const sent = this.#now;
    const request = { base: sent.base, draft: sent.config, prefer: sent.prefer ?? {}, ...this.#context, save };
    try {
      const answer = await this.#call({ action: "settings-sync", ...request });
      if (answer.saved) [this.#earlier, this.#typingIn] = [[], null];
      // An edit that was made meanwhile has its own exchange coming.
      if (sent === this.#now) this.#adopt(answer);
      else if (answer.saved) this.#now = { ...this.#now, base: sent.config };
      if (save) this.#saveFailed = false;
      const failure = this.#saveFailed ? this.#status.failure : "";
      this.#publish({ failure, ...(answer.saved && { saved: true, recovered: false, did: "" }) });
      return answer.saved;
    } catch (cause) {
      this.#saveFailed ||= save;
      this.#publish({ failure: messageOf(cause) });
      return false;
    }
  }

  /** @param {Synced} answer */
  #adopt(answer) {
    this.#verdict = answer;
    this.#stored = answer.stored ?? this.#stored;
    if (!answer.stored || answer.clashes.length > 0) return;
    const { config, cards } = this.#now;
    /** @type {string[]} */
    const moved = [];
    for (const [index, origin] of answer.origins.entries()) {
      const id = asList(answer.draft.templates)[index]?.id;
      moved.push(origin === null ? newCard(id, [...cards, ...moved]) : cards[origin]);
    }
    this.#now = { base: answer.stored, config: same(config, answer.draft) ? config : answer.draft, cards: moved };
  }

  #derive() {
    const { base, config } = this.#now;
    const undoable = this.#earlier.length > 0;
    const verdict = this.#verdict;
    return { ...this.#now, ...this.#status, verdict, loaded: !!this.#stored, undoable, dirty: !same(base, config) };
  }

  /** @param {Json} status */
  #publish(status) {
    this.#status = { ...this.#status, ...status };
    this.#state = this.#derive();
    this.#keep();
    for (const listener of this.#listeners) listener();
  }

  #keep() {
    const secrets = this.#verdict?.problems.filter(({ code }) => code === "typed-secret") ?? [];
    const config = secrets.reduceRight((rest, { path }) => without(rest, path), this.#now.config);
    withStorage((storage) =>
      this.#state.dirty
        ? storage.setItem(STORAGE_KEY, JSON.stringify({ ...this.#now, config }))
        : storage.removeItem(STORAGE_KEY),
    );
  }
}

/**
 * Storage may be off or full. The question before the tab unloads then still guards the draft.
 *
 * @param {(storage: Storage) => any} act
 */
function withStorage(act) {
  try {
    return act(sessionStorage);
  } catch {
    return null;
  }
}
