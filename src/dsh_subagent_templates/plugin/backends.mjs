/** Mounts outside backends as a model route. */

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount(bridge) {
  void bridge;
}
