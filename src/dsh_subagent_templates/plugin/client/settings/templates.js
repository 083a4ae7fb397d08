/** The row's own templates, and the starters. A starter is written to the row only once the user changes it. */

import { Fragment, useState } from "react";
import { h } from "../app.js";
import { Button, IconButton, Note, Tag } from "../ui/controls.js";
import { asList, asRecord, asText, changed, freeName, hasStarters, same } from "./data.js";
import { cardOf, newCard } from "./draft.js";
import { useForm } from "./form.js";
import { Card, OtherProblems, RemoveButton, Section } from "./frames.js";
import { useTemplateEdit } from "./ids.js";
import { TemplateCard, TemplateFields } from "./template.js";
import { useWords } from "./words.js";

/** @import { Json } from "../types.js" */
/** @import { Own } from "./ids.js" */

const SHORT_LIST = 20;
const SEARCHABLE = 8;

/**
 * The configuration with these templates, and with the starters on or off. No key is written that need not be.
 *
 * @param {{base: Json, config: Json}} version
 * @param {unknown[]} list
 * @param {boolean} starters
 */
export function withTemplates({ base, config }, list, starters = hasStarters(config)) {
  const templates = list.length === 0 && (starters || base.templates == null) ? undefined : list;
  const implied = starters === (templates === undefined) && base.starters == null;
  return changed(config, { starters: implied ? undefined : starters, templates });
}

export function Templates() {
  const { t, say } = useWords();
  const { draft, config, setup, target, reveal } = useForm();
  const [query, setQuery] = useState("");
  const [limit, setLimit] = useState(SHORT_LIST);
  const afterEdit = useTemplateEdit();
  const state = draft.read();
  const startersOn = hasStarters(config);
  /** @type {Own[]} */
  const own = asList(config.templates).map((template, index) => ({ card: state.cards[index], template }));
  const ids = own.map(({ template }) => template?.id);
  const starterOf = (/** @type {unknown} */ id) => setup.starters.find((starter) => starter.id === id);
  const starterCards = startersOn ? setup.starters.map(({ id }) => cardOf(id)) : [];
  // A changed starter keeps its place among the others, so that it does not move while it is typed in.
  const listed = own.filter(({ card }) => !starterCards.includes(card));

  /** @type {(list: Own[], did?: string, starters?: boolean) => void} */
  function set(list, did, starters) {
    const templates = list.map(({ template }) => template);
    draft.edit(withTemplates(state, templates, starters), { cards: list.map(({ card }) => card), did });
  }
  /** @type {(index: number, template: Json, stem: string) => void} */
  function insert(index, template, stem) {
    const id = freeName(stem, [...ids, ...[...setup.starters, ...asList(state.base.templates)].map((it) => it?.id)]);
    set(own.toSpliced(index, 0, { card: newCard("", []), template: { ...template, id } }));
    reveal(["templates", index, "name"]);
  }
  const copyButton = (/** @type {Json} */ template, /** @type {number} */ index) => {
    const copy = { ...template, name: t("copy.name", { name: asText(template.name) }) };
    const onClick = () => insert(index, copy, `${asText(template.id)}-copy`);
    return h(IconButton, { icon: "copy", label: t("duplicate"), onClick });
  };

  function ownCard(/** @type {Own} */ one) {
    const index = own.indexOf(one);
    const at = listed.indexOf(one);
    const template = asRecord(one.template);
    const name = asText(template.name);
    const path = ["templates", index];
    const starter = starterOf(template.id);
    const edited = starter && startersOn;
    /** @type {(next: Json, did?: string) => void} */
    const onChange = (next, did) =>
      set(at < 0 && same(next, starter) ? own.toSpliced(index, 1) : afterEdit(own, index, next), did);
    const mover = (/** @type {"up" | "down"} */ way, /** @type {Own | undefined} */ other) => {
      const onClick = () => other && set(own.with(index, other).with(own.indexOf(other), one));
      return at >= 0 && h(IconButton, { icon: way, label: t(`move.${way}`), off: !other, onClick });
    };
    function remove() {
      set(own.toSpliced(index, 1), t(edited ? "did.restore" : "did.remove", { name }));
      reveal(edited ? ["starters", template.id] : ["templates", Math.min(index, own.length - 2)], false);
    }
    const restore = () => starter && onChange(starter, t("did.restore", { name }));
    const actions = h(
      Fragment,
      null,
      mover("up", listed[at - 1]),
      mover("down", listed[at + 1]),
      copyButton(template, index + 1),
      starter && !edited && h(IconButton, { icon: "back", label: t("restore.one"), onClick: restore }),
      h(RemoveButton, {
        icon: edited ? "back" : "trash",
        label: t(edited ? "restore.one" : "remove"),
        onRemove: remove,
      }),
    );
    const tag = edited && h(Tag, null, t("starter.edited"));
    const fields = h(TemplateFields, { template, path, onChange });
    return h(TemplateCard, { key: one.card, template, path, tag, actions }, fields);
  }

  function starterCard(/** @type {Json} */ template) {
    const card = state.cards.includes(cardOf(template.id)) ? `starter:${template.id}` : cardOf(template.id);
    const path = ["starters", template.id];
    const tag = h(Tag, null, t(template.isolation ? "starter.git" : "starter"));
    const file = setup.files?.replacedStarters[template.id];
    if (file)
      return h(Card, { key: card, name: template.name, path, tags: tag, line: t("starter.replaced", { file }) });
    /** @type {(next: Json) => void} */
    const onChange = (next) => set([...own, { card, template: next }]);
    const fields = h(TemplateFields, { template, path, onChange });
    return h(TemplateCard, { key: card, template, path, tag, actions: copyButton(template, own.length) }, fields);
  }

  const wanted = query.toLowerCase().split(/\s+/);
  const matches = (/** @type {any} */ template) => {
    const text = [template?.id, template?.name, template?.description].map(asText).join("\n").toLowerCase();
    return wanted.every((word) => text.includes(word));
  };
  const found = listed.filter(({ template }) => matches(template));
  const aimed = target?.path[0] === "templates" ? own[Number(target.path[1])] : undefined;
  if (aimed && query) setQuery("");
  else if (aimed && found.indexOf(aimed) >= limit) setLimit(found.indexOf(aimed) + 1);
  const starters = (startersOn ? setup.starters : [])
    .filter(matches)
    .flatMap((starter) => [
      ...own.filter(({ card }) => card === cardOf(starter.id)).map(ownCard),
      ...(ids.includes(starter.id) ? [] : [starterCard(starter)]),
    ]);
  const cards = [...found.slice(0, limit).map(ownCard), ...starters];

  const blank = { id: "", name: t("new.name"), description: "", inheritRoute: true };
  const add = h(Button, { icon: "add", onClick: () => insert(own.length, blank, "new-template") }, t("templates.add"));
  const search = { type: "search", className: "sat-input", value: query, placeholder: t("templates.search") };
  const showMore = { type: "button", className: "sat-link", onClick: () => setLimit(limit + SHORT_LIST * 5) };
  const switchKey = setup.keys.find(({ name }) => name === "starters");
  const switchStarters = () => set(own, undefined, !startersOn);
  return h(
    Section,
    { title: t("tab.templates"), hint: t("templates.hint"), path: ["templates"], action: add },
    h(OtherProblems, { path: ["templates"], shown: [...own.keys()] }),
    h(OtherProblems, { path: ["starters"], shown: [] }),
    (own.length > SEARCHABLE || query) &&
      h("input", { ...search, "aria-label": search.placeholder, onChange: (event) => setQuery(event.target.value) }),
    cards.length === 0 && h(Note, null, t(query ? "nothing.found" : "templates.none")),
    h("ul", { className: "sat-items" }, cards),
    found.length > limit && h("button", showMore, t("show.more", { count: found.length - limit })),
    h(
      "div",
      { className: "sat-checks" },
      h(
        "label",
        null,
        h("input", { type: "checkbox", checked: startersOn, onChange: switchStarters }),
        switchKey && say(switchKey.label),
      ),
    ),
  );
}
