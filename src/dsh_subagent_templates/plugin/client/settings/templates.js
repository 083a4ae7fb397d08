/** The list of the row's own templates. */

import { useState } from "react";
import { h, useApp } from "../app.js";
import { Button, IconButton, Note, Tag, worst } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { asList, asRecord, asText, within } from "./data.js";
import { useForm } from "./fields.js";
import { routeSummary } from "./route.js";
import { Section, useShortList } from "./section.js";
import { TemplateFields } from "./template.js";

/** @import { Json } from "../types.js" */

/** @param {{template: Json, tag?: import("react").ReactNode}} props */
export function TemplateSummary({ template, tag }) {
  const { t } = useApp();
  const { setup } = useForm();
  return h(
    "span",
    { className: "sat-summary" },
    h("span", null, h("strong", null, asText(template.name)), h(Tag, null, asText(template.id)), tag),
    h("span", null, [routeSummary(template, setup, t), asText(template.description)].filter(Boolean).join(" · ")),
  );
}

/** @param {{starters: boolean}} props Whether the list still shows the starters. */
export function Templates({ starters }) {
  const { t } = useApp();
  const { config, problems, set } = useForm();
  const templates = asList(config.templates);
  const { limit, more, showAll } = useShortList(templates.length);
  // An id changes as it is typed and may repeat, so cards have keys of their own that move with them.
  const [order, setOrder] = useState(/** @type {number[]} */ ([]));
  const keys = order.length === templates.length ? order : [...templates.keys()];
  const [open, setOpen] = useState(-1);

  /** @type {(change: (list: any[]) => any[], changeKeys?: (keys: number[]) => number[]) => void} */
  const rearrange = (change, changeKeys = change) => {
    setOrder(changeKeys(keys));
    set(["templates"], change(templates));
  };
  /** @type {(index: number, template: Json, stem: string) => void} */
  const insert = (index, template, stem) => {
    const taken = new Set(templates.map((other) => other?.id));
    let id = stem;
    for (let count = 2; taken.has(id); count += 1) id = `${stem}-${count}`;
    const key = Math.max(-1, ...keys) + 1;
    rearrange(
      (list) => list.toSpliced(index, 0, { ...template, id }),
      (list) => list.toSpliced(index, 0, key),
    );
    setOpen(key);
    if (index >= limit) showAll();
  };

  /** @type {(raw: unknown, index: number) => import("react").ReactNode} */
  const card = (raw, index) => {
    const template = asRecord(raw);
    const name = asText(template.name);
    const key = keys[index];
    const path = ["templates", index];
    const tone = worst(problems.filter((problem) => within(problem.path, path)));
    const tag = tone && h(Tag, { tone }, t(`severity.${tone}`));
    const move = (/** @type {number} */ to) =>
      rearrange((list) => list.toSpliced(index, 1).toSpliced(to, 0, list[index]));
    const copy = () =>
      insert(index + 1, { ...template, name: t("copy.name", { name }) }, `${asText(template.id)}-copy`);
    return h(
      "li",
      { key, className: "sat-item", "aria-label": name },
      h(
        "header",
        null,
        h(
          "button",
          { type: "button", "aria-expanded": open === key, onClick: () => setOpen(open === key ? -1 : key) },
          h(Icon, { name: "chevron" }),
          h(TemplateSummary, { template, tag }),
        ),
        h(IconButton, { icon: "up", label: t("move.up"), off: index === 0, onClick: () => move(index - 1) }),
        h(IconButton, {
          icon: "down",
          label: t("move.down"),
          off: index === templates.length - 1,
          onClick: () => move(index + 1),
        }),
        h(IconButton, { icon: "copy", label: t("duplicate"), onClick: copy }),
        h(IconButton, {
          icon: "trash",
          label: t("remove"),
          onClick: () => rearrange((list) => list.toSpliced(index, 1)),
        }),
      ),
      open === key && h(TemplateFields, { path }),
    );
  };

  const blank = { id: "", name: t("new.name"), description: "", inheritRoute: true };
  const add = () => insert(templates.length, blank, "new-template");
  return h(
    Section,
    {
      title: t("templates"),
      hint: t(starters ? "templates.starters" : "templates.hint"),
      action: h(Button, { icon: "add", onClick: add }, t("templates.add")),
    },
    templates.length === 0 && h(Note, null, t("templates.none")),
    h("ul", { className: "sat-items" }, templates.slice(0, limit).map(card)),
    more,
  );
}
