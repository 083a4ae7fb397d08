/** Tells Python where the user's settings are, and has DSH take in a save at once. */

const ROW = "subagent-templates";

/** @param {Dsh.Patch[]} patches */
const configsIn = (patches) =>
  patches.flatMap((entry) => entry.insert ?? entry).filter((row) => row?.id === ROW && "config" in row);

/**
 * @param {Dsh.Context} root
 * @param {() => Promise<void>} configure Resolves once Python has the row's latest configuration.
 * @returns {Partial<import("./pipe.js").Handlers>}
 */
export function patchMethods(root, configure) {
  const context = () => root.get("profileContext");
  // Only the settings page pays for this import.
  const boot = () => import("@deepseek-ai/dsh-app-boot");
  const patches = async () => (await boot()).readProfilePatches("dsh", context());
  return {
    "patch.locate": async () => ({ file: context().patchPath, overlaid: configsIn(context().overlays).length > 0 }),

    "patch.effective": async () => configsIn(await patches()).at(-1)?.config ?? {},

    "patch.apply": async () => {
      const apply = async () => void (await (await boot()).reconcileProfilePatches(root, await patches(), "dsh"));
      const reloader = root.get("hmr");
      await (reloader ? reloader.runExclusive(apply) : apply());
      await configure();
    },
  };
}
