/** What went wrong, as a sentence in the page's language, with the original text behind it. */

import { h, useApp } from "../app.js";
import { IconButton } from "./controls.js";
import { focusAround } from "./focus.js";

/** @import { ReactNode } from "react" */
/** @import { Trouble } from "../shapes.js" */

/** Python ends a refusal with its code, and with what the sentence for that code needs. */
const CODE = / \[([a-z.-]+)(?: ("(?:[^"\\]|\\.)*"))?\]$/;
const STOPS = /^(interrupted|never-ran|renewed|stop-all|budget)/;

/** @typedef {{onClose?: () => void, children?: ReactNode}} Extras */

/** @param {{sentence: string, raw?: string, open?: boolean, tone?: string, role?: string} & Extras} props */
export function Explained({ sentence, raw, open, tone, role, onClose, children }) {
  const { t } = useApp();
  function close(/** @type {import("react").MouseEvent} */ event) {
    focusAround(event.currentTarget);
    onClose?.();
  }
  return h(
    "div",
    { className: "sat-explained", "data-tone": tone },
    h("p", { role }, sentence),
    raw && h("details", { open }, h("summary", null, t("raw")), h("pre", { lang: "en", tabIndex: 0 }, raw)),
    children,
    onClose && h(IconButton, { icon: "close", label: t("close"), onClick: close }),
  );
}

/** @param {{error: string, past?: boolean} & Extras} props `past` is one that is read from a log. */
export function Refusal({ error, past, onClose, children }) {
  const { t } = useApp();
  const [, code, quoted] = CODE.exec(error) ?? [];
  const subject = quoted && JSON.parse(quoted);
  const key = /** @type {"refused"} */ (`refused.${code}${code === "no-template" && !subject ? ".bare" : ""}`);
  const worded = t(key, { subject });
  const sentence = worded === key ? t("refused") : worded;
  const role = past ? undefined : "alert";
  return h(Explained, { sentence, raw: error.replace(CODE, ""), tone: "error", role, onClose }, children);
}

/** @param {Trouble["code"]} code */
export const toneOf = (code) => (STOPS.test(code) ? undefined : "error");

/** @param {{trouble: Trouble}} props */
export function TroubleNote({ trouble: { code, raw } }) {
  return h(Explained, { sentence: useApp().t(`trouble.${code}`), raw, tone: toneOf(code) });
}
