/** The keys that together choose a model: a backend, and for DSH's own loop one of the forms of a route. */

import { Fragment, useRef, useState } from "react";
import { h } from "../app.js";
import { Segments } from "../ui/controls.js";
import { firstRoute, isOutside, modelsOf } from "./choices.js";
import { asRecord, asText, changed } from "./data.js";
import { useForm } from "./form.js";
import { useWords } from "./words.js";

/** @import { DeclaredKey, Setup } from "../shapes.js" */
/** @import { Json } from "../types.js" */
/** @typedef {"inherit" | "model" | "pool" | "outside"} RouteForm */

/** @type {Record<RouteForm, string[]>} */
const FORM_KEYS = {
  inherit: ["reasoningEffort"],
  model: ["provider", "model", "reasoningEffort"],
  pool: ["pool", "reasoningEffort"],
  outside: ["provider", "model", "reasoningEffort"],
};
const NO_ROUTE = { provider: undefined, model: undefined, pool: undefined, inheritRoute: undefined };

/** @type {(fields: DeclaredKey[]) => boolean} */
export const hasRoute = (fields) => fields.some(({ source }) => source === "models");

/** @type {(field: DeclaredKey) => boolean} */
export const isRouteKey = ({ name }) => name in NO_ROUTE || name === "reasoningEffort" || name === "backend";

/**
 * @param {Json} record
 * @param {Setup} setup
 * @param {import("./words.js").Wording} words
 */
export function routeSummary({ backend, provider, model, pool, inheritRoute }, setup, { t }) {
  if (isOutside(backend, setup)) return [backend, model].filter(Boolean).map(asText).join("/");
  if (pool) return t("route.pool.named", { name: asText(pool) });
  return inheritRoute ? t("route.inherit") : [provider, model].filter(Boolean).map(asText).join("/");
}

/**
 * @param {{fields: DeclaredKey[], record: Json, onChange: (record: Json) => void,
 *   draw: (field: DeclaredKey, onChange?: (value: any) => void) => import("react").ReactNode}} props
 */
export function RouteFields({ fields, record, onChange, draw }) {
  const { t } = useWords();
  const { config, choices, setup } = useForm();
  const key = (/** @type {string} */ name) => fields.find((field) => field.name === name);
  // A form whose fields are blank leaves no trace in the draft.
  const [last, setLast] = useState(/** @type {RouteForm} */ ("model"));
  /** @type {RouteForm} */
  let form = record.inheritRoute ? "inherit" : record.pool ? "pool" : record.provider || record.model ? "model" : last;
  if (isOutside(record.backend, setup)) form = "outside";
  if (form !== last && form !== "inherit" && form !== "outside") setLast(form);
  // What each form held, so that a look at another one loses nothing.
  const shelf = useRef(/** @type {Record<string, Json>} */ ({}));
  const { provider, model, pool, inheritRoute } = record;
  const held = { provider, model, pool, inheritRoute };
  const shelfOf = (/** @type {unknown} */ backend) => (isOutside(backend, setup) ? `on ${backend}` : "own");

  function switchForm(/** @type {string} */ next) {
    shelf.current[form] = Object.fromEntries(FORM_KEYS[form].map((name) => [name, record[name]]));
    /** @type {Record<string, Json>} */
    const starts = { model: firstRoute(choices), pool: { pool: Object.keys(asRecord(config.pools))[0] } };
    const route = next === "inherit" ? { inheritRoute: true } : (shelf.current[next] ?? starts[next]);
    if (next !== "inherit") setLast(/** @type {RouteForm} */ (next));
    onChange(changed(record, { ...NO_ROUTE, ...route, reasoningEffort: record.reasoningEffort }));
  }
  // A model of DSH means nothing to an outside agent, and the other way round.
  function switchBackend(/** @type {string | undefined} */ picked) {
    shelf.current[shelfOf(record.backend)] = held;
    const route = shelf.current[shelfOf(picked)] ?? {
      ...NO_ROUTE,
      inheritRoute: !isOutside(picked, setup) || undefined,
    };
    onChange(changed(record, { ...route, backend: picked === setup.defaultBackend ? undefined : picked }));
  }
  function switchProvider(/** @type {string | undefined} */ picked) {
    const models = form === "model" ? modelsOf(choices, picked).map(({ id }) => id) : [];
    const fitting = models.length === 0 || models.includes(model) ? model : models[0];
    onChange(changed(record, { provider: picked, model: fitting }));
  }

  const backend = key("backend");
  const inherits = setup.sessionBackends[record.backend]?.inheritsContext;
  const about = t(form === "outside" ? "backend.outside" : inherits ? "backend.history" : "backend.fresh");
  const forms = /** @type {const} */ (["inherit", "model", "pool"]).filter(
    (it) => it !== "inherit" || key("inheritRoute"),
  );
  const options = forms.map((value) => ({ value, label: t(`route.${value}`) }));
  // A key of another form shows too if it is set, since it is then a mistake to be mended.
  const shown = fields.filter(
    ({ name }) =>
      FORM_KEYS[form].includes(name) ||
      (name in held && record[name] != null && (name !== "inheritRoute" || form === "outside")),
  );
  return h(
    Fragment,
    null,
    backend && draw({ ...backend, default: setup.defaultBackend, help: { en: about, zh: about } }, switchBackend),
    key("pool") &&
      form !== "outside" &&
      h("div", { "data-wide": true }, h(Segments, { label: t("route"), value: form, options, onChange: switchForm })),
    shown.map((field) => {
      const required = field.required || (form !== "outside" && field.name !== "reasoningEffort");
      return draw({ ...field, required }, field.name === "provider" ? switchProvider : undefined);
    }),
  );
}
