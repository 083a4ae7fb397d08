/** Pools, with the routes that are skipped now. */

import { h, useApp } from "../app.js";
import { Button, Note, useAction } from "../ui/controls.js";
import { asList } from "./data.js";
import { Entries } from "./entries.js";
import { useForm } from "./form.js";
import { useWords } from "./words.js";

/** @param {{bar: import("../shapes.js").Bar, pool: string}} props */
function Barred({ bar: { provider, until, reason }, pool }) {
  const { call, language } = useApp();
  const { t } = useWords();
  const { reveal } = useForm();
  const { error, run } = useAction();
  const time = until && new Date(until).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
  async function reset() {
    if (await run(() => call({ action: "settings-reset", provider }))) reveal(["pools", pool], false);
  }
  return h(
    Note,
    { tone: error ? "error" : "warning" },
    h("span", null, error || (time ? t("bar.until", { provider, time, reason }) : t("bar.balance", { provider }))),
    h(Button, { onClick: reset }, t("bar.reset")),
  );
}

/** @param {{field: import("../shapes.js").DeclaredKey}} props */
export function Pools({ field }) {
  const { bars } = useForm().setup;
  /** @type {import("./entries.js").Particulars["below"]} */
  const below = ({ routes }, pool) =>
    bars
      .filter(({ provider }) => asList(routes).some((route) => route?.provider === provider))
      .map((bar) => h(Barred, { key: bar.provider, bar, pool }));
  return h(Entries, { field, below });
}
