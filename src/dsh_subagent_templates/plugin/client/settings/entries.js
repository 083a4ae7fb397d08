/** A key of the row that holds named entries, such as pools or servers, as a section of cards. */

import { Fragment, useState } from "react";
import { h } from "../app.js";
import { Button, Note } from "../ui/controls.js";
import { firstRoute } from "./choices.js";
import { asList, asRecord, asText, changed, following, freeName, unlessEmpty } from "./data.js";
import { MappingProblems, Members, blankOf, renamed, useEntryKeys } from "./fields.js";
import { useForm } from "./form.js";
import { Card, OtherProblems, RemoveButton, Section } from "./frames.js";
import { NameField } from "./inputs.js";
import { hasRoute, routeSummary } from "./route.js";
import { useWords } from "./words.js";

/** @import { ReactNode } from "react" */
/** @import { DeclaredKey } from "../shapes.js" */
/** @import { Json } from "../types.js" */
/** @import { Holder } from "./fields.js" */
/**
 * @typedef {object} Particulars What one such key adds to the plain form.
 * @property {{label: string, name: string, entry: Json}[]} [starts] Ways to add an entry.
 * @property {(entry: Json) => DeclaredKey[]} [fieldsOf]
 * @property {(entry: Json, name: string) => ReactNode} [below]
 * @property {(holder: Holder, name: ReactNode) => ReactNode} [editor]
 */

const NAMED_USERS = 4;

/**
 * @param {DeclaredKey[]} fields
 * @param {Json} entry
 * @param {import("../shapes.js").Setup} setup
 * @param {import("./words.js").Wording} words
 * @returns {string}
 */
function summary(fields, entry, setup, words) {
  if (hasRoute(fields)) return routeSummary(entry, setup, words);
  const parts = fields.flatMap(({ name, kind, look, item, label, rare }) => {
    const value = entry[name];
    if (value == null || rare) return [];
    if (look === "command" && kind === "list") return asList(value).map(asText).join(" ");
    if (item?.kind === "group") return asList(value).map((it) => summary(item.members, asRecord(it), setup, words));
    return kind === "text" ? asText(value) : typeof value === "number" ? `${words.say(label)} ${value}` : [];
  });
  return parts.join(" · ");
}

/** @param {{field: DeclaredKey} & Particulars} props */
export function Entries({ field, starts, fieldsOf, below, editor }) {
  const words = useWords();
  const { t, say } = words;
  const { draft, config, setup, verdict, choices, reveal } = useForm();
  const keys = useEntryKeys();
  const [refused, setRefused] = useState("");
  const path = [field.name];
  const map = asRecord(config[field.name]);
  const names = Object.keys(map);
  const item = field.item ?? field;
  /** @type {(next: Json, did?: string) => void} */
  const set = (next, did) => draft.edit(changed(config, { [field.name]: unlessEmpty(next) }), { did });

  function card(/** @type {string} */ name) {
    const entry = asRecord(map[name]);
    const users = verdict.users[field.name]?.[name] ?? [];
    const more = users.length - NAMED_USERS;
    const usedBy = users.slice(0, NAMED_USERS).join(", ") + (more > 0 ? ` (+${more})` : "");
    /** @type {Holder} */
    const holder = {
      fields: fieldsOf?.(entry) ?? item.members,
      record: entry,
      onChange: (record, did) => set({ ...map, [name]: record }, did),
      path: [...path, name],
    };
    function onRename(/** @type {string} */ to) {
      const row = { source: null, members: setup.keys, item: null };
      const followed = following(row, config, { source: field.name, from: name, to });
      keys.rename(name, to);
      draft.edit({ ...followed, [field.name]: renamed(map, name, to) }, { cards: draft.read().cards });
    }
    function onRemove() {
      setRefused(usedBy && name);
      if (usedBy) return;
      set(changed(map, { [name]: undefined }), t("did.remove", { name }));
      reveal(path, false);
    }
    const hint = usedBy ? t("used.by", { users: usedBy }) : undefined;
    const nameField = h(NameField, { name, taken: names, path: holder.path, hint, onRename });
    const inUse = refused === name && usedBy && h(Note, { tone: "error" }, t("remove.used", { users: usedBy }));
    return h(
      Card,
      {
        key: keys.of(name),
        name,
        path: holder.path,
        line: summary(holder.fields, entry, setup, words),
        actions: h(RemoveButton, { label: t("remove"), onRemove }),
        below: h("div", { className: "sat-below" }, inUse, below?.(entry, name)),
      },
      editor?.(holder, nameField) ??
        h(
          Fragment,
          null,
          h(MappingProblems, { ...holder, fields: [...holder.fields, { ...item, name: "[key]" }] }),
          h(Members, holder, nameField),
        ),
    );
  }

  const route = firstRoute(choices);
  const stem = field.name === "prices" && route.model ? `${route.provider}/${route.model}` : "new";
  const button = (/** @type {NonNullable<Particulars["starts"]>[number]} */ start) => {
    const onClick = () => {
      const name = freeName(start.name, names);
      set({ ...map, [name]: start.entry });
      reveal([...path, name, "[key]"]);
    };
    return h(Button, { key: start.label, icon: "add", onClick }, start.label);
  };
  const buttons = (starts ?? [{ label: t("add"), name: stem, entry: blankOf(item, choices) }]).map(button);
  return h(
    Section,
    { title: say(field.label), hint: say(field.help), path, action: buttons },
    h(OtherProblems, { path, shown: names }),
    h("ul", { className: "sat-items" }, names.map(card)),
  );
}
