/** What the host offers to the pickers. One that it cannot feed stays empty and keeps its saved value. */

import { useEffect, useState } from "react";
import { useApp } from "../app.js";
import { unwrap } from "../connection.js";

/**
 * @typedef {{id: string, name?: string}} Named
 * @typedef {Named & {models: (Named & {reasoning?: {efforts: Named[]}})[]}} Provider
 * @typedef {{providers: Provider[], presets: Named[]}} Choices
 */

/** @param {Named[]} items */
export const namedOptions = (items) => items.map(({ id, name }) => ({ value: id, label: name || id }));

/**
 * @param {string | undefined} ownProvider
 * @returns {Choices}
 */
export function useChoices(ownProvider) {
  const { service } = useApp();
  const [providers, setProviders] = useState([]);
  const [presets, setPresets] = useState([]);

  useEffect(() => {
    const loadModels = async () => setProviders(unwrap(await service("remote.session").modelCatalog()).groups);
    const loadPresets = async () => setPresets(unwrap(await service("remote.agentPresets").list()).presets);
    loadModels().catch(console.warn);
    loadPresets().catch(console.warn);
    return service("remote").$on("llm/adapters-updated", () => void loadModels().catch(console.warn));
  }, [service]);
  return { providers: providers.filter(({ id }) => id !== ownProvider), presets };
}

/**
 * @param {string} preset Empty for the default one.
 * @returns {string[]}
 */
export function useToolNames(preset) {
  const { call } = useApp();
  const [names, setNames] = useState(/** @type {string[]} */ ([]));
  useEffect(() => {
    let current = true;
    call({ action: "tools", preset: preset || null })
      .catch(() => [])
      .then((found) => current && setNames(found));
    return () => void (current = false);
  }, [call, preset]);
  return names;
}
