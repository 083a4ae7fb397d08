/** Where a template's children run: a backend, and for DSH's own loop one of the three route forms. */

import { Fragment, useState } from "react";
import { h, useApp } from "../app.js";
import { Segments } from "../ui/controls.js";
import { namedOptions } from "./choices.js";
import { asRecord, asText, getIn, plainOptions } from "./data.js";
import { SelectField, TextField, useForm } from "./fields.js";

/** @import { Setup } from "../shapes.js" */
/** @import { Json, Path, Translate } from "../types.js" */

const NO_ROUTE = { provider: undefined, model: undefined, pool: undefined, inheritRoute: undefined };

/** @type {(backend: unknown, setup: Setup) => boolean} */
export const isOutside = (backend, setup) => Boolean(backend) && !Object.hasOwn(setup.sessionBackends, asText(backend));

/**
 * @param {Json} template
 * @param {Setup} setup
 * @param {Translate} t
 */
export function routeSummary({ backend, provider, model, pool, inheritRoute }, setup, t) {
  if (isOutside(backend, setup)) return [backend, model].filter(Boolean).map(asText).join("/");
  if (pool) return t("route.pool.named", { name: asText(pool) });
  return inheritRoute ? t("route.inherit") : [provider, model].filter(Boolean).map(asText).join("/");
}

/**
 * The mapping at `path`, and a way to change several of its keys at once.
 *
 * @param {Path} path
 * @returns {[Json, (changes: Json) => void]}
 */
export function useRecord(path) {
  const { config, set } = useForm();
  const record = asRecord(getIn(config, path));
  return [record, (changes) => set(path, JSON.parse(JSON.stringify({ ...record, ...changes })))];
}

/** @param {{path: Path}} props */
export function ModelFields({ path }) {
  const { t } = useApp();
  const { providers } = useForm().choices;
  const [route, update] = useRecord(path);
  const modelsOf = (/** @type {unknown} */ provider) => providers.find(({ id }) => id === provider)?.models ?? [];
  const efforts = modelsOf(route.provider).find(({ id }) => id === route.model)?.reasoning?.efforts ?? [];
  return h(
    Fragment,
    null,
    h(SelectField, {
      path: [...path, "provider"],
      label: t("field.provider"),
      options: namedOptions(providers),
      blank: route.provider ? undefined : t("choose"),
      onPick: (provider) => update({ provider, model: modelsOf(provider)[0]?.id, reasoningEffort: undefined }),
    }),
    h(SelectField, {
      path: [...path, "model"],
      label: t("field.model"),
      options: namedOptions(modelsOf(route.provider)),
      blank: route.model ? undefined : t("choose"),
    }),
    h(EffortField, { path, efforts }),
  );
}

/** @param {{path: Path, efforts: import("./choices.js").Named[]}} props */
function EffortField({ path, efforts }) {
  const { t } = useApp();
  const options = namedOptions([...new Map(efforts.map((effort) => [effort.id, effort])).values()]);
  const field = { path: [...path, "reasoningEffort"], label: t("field.reasoningEffort") };
  return h(SelectField, { ...field, options, blank: t("default") });
}

/** @param {{path: Path}} props */
function RouteForms({ path }) {
  const { t } = useApp();
  const { config, choices } = useForm();
  const [template, update] = useRecord(path);
  // A form whose fields are still blank leaves no trace in the draft.
  const [picked, setPicked] = useState(template.pool ? "pool" : "model");
  let form = picked;
  if (template.inheritRoute) form = "inherit";
  else if (template.pool) form = "pool";
  else if (template.provider || template.model) form = "model";

  const pools = Object.keys(asRecord(config.pools));
  const [provider] = choices.providers;
  /** @type {Record<string, Json>} */
  const starts = {
    inherit: { inheritRoute: true },
    model: { provider: provider?.id, model: provider?.models[0]?.id },
    pool: { pool: pools[0] },
  };
  const efforts = choices.providers.flatMap(({ models }) => models.flatMap((m) => m.reasoning?.efforts ?? []));
  const switcher = h(Segments, {
    label: t("route"),
    value: form,
    options: /** @type {const} */ (["inherit", "model", "pool"]).map((value) => ({
      value,
      label: t(`route.${value}`),
    })),
    onChange(value) {
      if (value !== "inherit") setPicked(value);
      update({ ...NO_ROUTE, ...starts[value] });
    },
  });
  return h(
    Fragment,
    null,
    h("div", { "data-wide": true }, switcher),
    form === "model" && h(ModelFields, { path }),
    form === "pool" && h(TextField, { path: [...path, "pool"], label: t("field.pool"), suggestions: pools }),
    form !== "model" && h(EffortField, { path, efforts }),
  );
}

/** @param {{path: Path}} props */
export function RouteFields({ path }) {
  const { t } = useApp();
  const { setup } = useForm();
  const [template, update] = useRecord(path);
  const outside = isOutside(template.backend, setup);
  const inherits = setup.sessionBackends[template.backend]?.inheritsContext;
  const text = (/** @type {"model" | "reasoningEffort"} */ key) =>
    h(TextField, { path: [...path, key], label: t(`field.${key}`), placeholder: t("default") });

  function onPick(/** @type {string} */ picked) {
    const backend = picked === setup.defaultBackend ? undefined : picked;
    // A model of DSH means nothing to an outside agent, and the other way round.
    const route = isOutside(picked, setup) ? NO_ROUTE : { ...NO_ROUTE, inheritRoute: true };
    update({ ...((outside || isOutside(picked, setup)) && route), backend });
  }
  return h(
    Fragment,
    null,
    h(SelectField, {
      path: [...path, "backend"],
      label: t("field.backend"),
      hint: t(outside ? "backend.outside" : inherits ? "backend.history" : "backend.fresh"),
      options: plainOptions(setup.backends),
      fallback: setup.defaultBackend,
      onPick,
    }),
    outside ? h(Fragment, null, text("model"), text("reasoningEffort")) : h(RouteForms, { path }),
  );
}
