/** Pools: named lists of routes that can stand in for each other. */

import { useState } from "react";
import { h, useApp } from "../app.js";
import { Button, IconButton } from "../ui/controls.js";
import { asList, asRecord } from "./data.js";
import { OtherProblems, useForm } from "./fields.js";
import { ModelFields } from "./route.js";
import { Section } from "./section.js";

const ROUTE_KEYS = ["provider", "model", "reasoningEffort"];

function useNewRoute() {
  const [provider] = useForm().choices.providers;
  return provider ? { provider: provider.id, model: provider.models[0]?.id } : {};
}

/** @param {{name: string}} props */
function Pool({ name }) {
  const { t } = useApp();
  const { config, set } = useForm();
  const path = ["pools", name];
  const routes = asList(config.pools[name]?.routes);
  const setRoutes = (/** @type {unknown[]} */ list) => set([...path, "routes"], list);
  const newRoute = useNewRoute();
  const row = (/** @type {unknown} */ _route, /** @type {number} */ index) =>
    h(
      "div",
      {
        key: index,
        className: "sat-pool-route",
        role: "group",
        "aria-label": t("pools.route", { n: index + 1 }),
      },
      h("div", { className: "sat-grid" }, h(ModelFields, { path: [...path, "routes", index] })),
      h(IconButton, {
        icon: "close",
        label: t("pools.route.remove"),
        onClick: () => setRoutes(routes.toSpliced(index, 1)),
      }),
    );
  const shown = routes.flatMap((_route, index) => ROUTE_KEYS.map((key) => ["routes", index, key]));
  return h(
    "li",
    { className: "sat-item", "aria-label": name },
    h(
      "header",
      null,
      h("strong", null, name),
      h(Button, { tone: "quiet", icon: "add", onClick: () => setRoutes([...routes, newRoute]) }, t("pools.route.add")),
      h(IconButton, { icon: "trash", label: t("pools.remove"), onClick: () => set(path, undefined) }),
    ),
    h("div", { className: "sat-editor" }, h(OtherProblems, { path, shown }), routes.map(row)),
  );
}

export function Pools() {
  const { t } = useApp();
  const { config, set } = useForm();
  const [typed, setTyped] = useState("");
  const names = Object.keys(asRecord(config.pools));
  const name = typed.trim();
  const newRoute = useNewRoute();
  const action = h(
    "form",
    {
      onSubmit(/** @type {import("react").FormEvent} */ event) {
        event.preventDefault();
        set(["pools", name], { routes: [newRoute] });
        setTyped("");
      },
    },
    h("input", {
      className: "sat-input",
      "aria-label": t("pools.name"),
      placeholder: t("pools.name"),
      value: typed,
      onChange: (/** @type {any} */ event) => setTyped(event.target.value),
    }),
    h(Button, { type: "submit", icon: "add", disabled: !name || names.includes(name) }, t("pools.add")),
  );
  return h(
    Section,
    { title: t("pools"), hint: t("pools.hint"), action },
    h(
      "ul",
      { className: "sat-items" },
      names.map((key) => h(Pool, { key, name: key })),
    ),
  );
}
