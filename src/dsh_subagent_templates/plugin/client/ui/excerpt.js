/** Text from a model, cut to a few lines until it is asked for. */

import { useEffect, useRef, useState } from "react";
import { h, useApp } from "../app.js";

/** @param {{text: string, lines: number}} props */
export function Excerpt({ text, lines }) {
  const { t } = useApp();
  const box = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [open, setOpen] = useState(false);
  const [cut, setCut] = useState(false);

  useEffect(() => {
    const element = box.current;
    if (!element || open) return undefined;
    // An observer reports after layout, so hundreds of rows do not each force one.
    const observer = new ResizeObserver(() => setCut(element.scrollHeight > element.clientHeight + 1));
    observer.observe(element);
    return () => observer.disconnect();
  }, [text, open]);

  const toggle = { type: "button", className: "sat-link", "aria-expanded": open };
  return h(
    "div",
    { className: "sat-excerpt" },
    h("div", { ref: box, style: { WebkitLineClamp: open ? "unset" : lines } }, text),
    cut && h("button", { ...toggle, onClick: () => setOpen(!open) }, t(open ? "less" : "more")),
  );
}
