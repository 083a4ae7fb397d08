/** What the pickers offer. A picker for which the host has no choices takes typed text. */

import { useEffect, useState } from "react";
import { useAnswer } from "../answer.js";
import { useApp } from "../app.js";
import { unwrap } from "../connection.js";
import { asList, asRecord, asText, hasStarters, plainOptions } from "./data.js";
import { useForm } from "./form.js";

/** @import { Setup } from "../shapes.js" */
/** @import { Json, Option } from "../types.js" */
/**
 * @typedef {{id: string, name?: string}} Named
 * @typedef {Named & {models: (Named & {reasoning?: {efforts: Named[]}})[]}} Provider
 * @typedef {{provider: string, model: string}} Route
 * @typedef {{providers: Provider[], presets: Named[], route: Route | null}} Choices `route` is a new session's route.
 */

/** @param {Named[]} items */
const namedOptions = (items) => [
  ...new Map(items.map(({ id, name }) => [id, { value: id, label: name || id }])).values(),
];

/** @type {(backend: unknown, setup: Setup) => boolean} */
export const isOutside = (backend, setup) => Boolean(backend) && !Object.hasOwn(setup.sessionBackends, asText(backend));

/** @type {(choices: Choices, provider: unknown) => Provider["models"]} */
export const modelsOf = ({ providers }, provider) => providers.find(({ id }) => id === provider)?.models ?? [];

/** @type {(choices: Choices) => Json} What a new route starts as. */
export const firstRoute = ({ providers: [first], route }) =>
  route ?? (first ? { provider: first.id, model: first.models[0]?.id ?? "" } : {});

/**
 * @param {string | undefined} ownProvider
 * @returns {Choices}
 */
export function useChoices(ownProvider) {
  const { service } = useApp();
  const [catalog, setCatalog] = useState(/** @type {{groups: Provider[], default?: Route}} */ ({ groups: [] }));
  const [presets, setPresets] = useState([]);

  useEffect(() => {
    const loadModels = async () => setCatalog(unwrap(await service("remote.session").modelCatalog()));
    const loadPresets = async () => setPresets(unwrap(await service("remote.agentPresets").list()).presets);
    loadModels().catch(console.warn);
    loadPresets().catch(console.warn);
    return service("remote").$on("llm/adapters-updated", () => void loadModels().catch(console.warn));
  }, [service]);
  const route = catalog.default ? { provider: catalog.default.provider, model: catalog.default.model } : null;
  return { providers: catalog.groups.filter(({ id }) => id !== ownProvider), presets, route };
}

/**
 * @param {import("../shapes.js").DeclaredKey["source"]} source
 * @param {Json} owner The mapping whose other keys narrow the choice.
 * @returns {Option[]}
 */
export function useOptions(source, owner) {
  const { choices, config, setup } = useForm();
  const tools = useAnswer(source === "tools" ? { action: "tools", preset: asText(owner.preset) || null } : null);
  const ours = isOutside(owner.backend, setup) ? [] : choices.providers;
  const models = ours.find(({ id }) => id === owner.provider)?.models ?? [];
  switch (source) {
    case null:
      return [];
    case "providers":
      return namedOptions(ours);
    case "models":
      return namedOptions(models);
    case "efforts": {
      const possible = owner.model ? models.filter(({ id }) => id === owner.model) : ours.flatMap((it) => it.models);
      return namedOptions(possible.flatMap(({ reasoning }) => reasoning?.efforts ?? []));
    }
    case "presets":
      return namedOptions(choices.presets);
    case "tools":
      return plainOptions(tools.error ? [] : (tools.value ?? []));
    case "backends":
      return plainOptions([...new Set([...setup.backends, ...Object.keys(asRecord(config.backends))])]);
    case "templates": {
      const all = [...asList(config.templates), ...(hasStarters(config) ? setup.starters : [])];
      return plainOptions([...new Set(all.map((it) => it?.id))].filter((id) => id && id !== owner.id));
    }
    default:
      return plainOptions(Object.keys(asRecord(config[source])));
  }
}
