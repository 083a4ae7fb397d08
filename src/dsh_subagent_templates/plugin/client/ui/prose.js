/** A model's text as Markdown. DSH's renderer shows HTML as text; we also hold images back until they are asked for. */

import { MarkdownText } from "@deepseek-ai/dsh-client-ui-primitives";
import { Children, cloneElement, isValidElement, memo, useEffect, useMemo, useRef, useState } from "react";
import { h, useApp } from "../app.js";

/** @import { ReactNode } from "react" */

/** More than a folded text can show. The rest is not parsed until it is opened. */
const FOLDED_CHARS = 4000;

/** The words that DSH's code blocks need. */
function useBlockLabels() {
  const { t, language } = useApp();
  return useMemo(() => {
    const toolbarLabels = { codeLabel: t("code"), wrapLabel: t("wrap"), unwrapLabel: t("unwrap") };
    return {
      language,
      code: { copyLabel: t("copy"), copiedLabel: t("copied"), toolbarLabels },
      footnotes: t("footnotes"),
    };
  }, [t, language]);
}

/**
 * Puts a caption in each image's place, and adds its address to `found`.
 *
 * @param {ReactNode} tree
 * @param {string[]} found
 * @returns {ReactNode}
 */
const withoutImages = (tree, found) =>
  Children.map(tree, (node) => {
    if (!isValidElement(node)) return node;
    const { destination, alt, children } = node.props;
    if (destination === undefined) return children ? cloneElement(node, {}, withoutImages(children, found)) : node;
    found.push(destination);
    return h("span", { className: "sat-image", title: destination }, alt || destination);
  });

/** @param {string} text */
function fencedIfJson(text) {
  try {
    return typeof JSON.parse(text) === "object" ? `~~~json\n${text}\n~~~` : text;
  } catch {
    return text;
  }
}

const Markdown = memo(function Markdown(/** @type {{text: string}} */ { text }) {
  const { t } = useApp();
  const [allowed, setAllowed] = useState("");
  // It has no option for images, so it is called as a function and they are taken out of what it returns.
  const tree = MarkdownText.type({ text, labels: useBlockLabels(), variant: "compact" });
  /** @type {string[]} */
  const found = [];
  const bare = withoutImages(tree, found);
  const hosts = [...new Set(found.flatMap((address) => URL.parse(address)?.host || []))].join(", ");
  // Leave covers the hosts that the button named, and not those of a later text.
  if (hosts && hosts === allowed) return h("div", { className: "sat-markdown" }, tree);
  const ask = { type: "button", className: "sat-link", onClick: () => setAllowed(hosts) };
  return h("div", { className: "sat-markdown" }, hosts && h("button", ask, t("images.load", { hosts })), bare);
});

/**
 * Folded to about so many lines. `onOpen` fetches the rest of a text that is itself only a start.
 *
 * @param {{text: string, lines: number, onOpen?: () => void}} props
 */
export function Prose({ text, lines, onOpen }) {
  const { t } = useApp();
  const box = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [open, setOpen] = useState(false);
  const [tall, setTall] = useState(false);
  const whole = useMemo(() => fencedIfJson(text), [text]);

  useEffect(() => {
    const element = box.current;
    if (!element?.firstElementChild || open) return undefined;
    // An observer reports after layout, so many texts do not each force one.
    const observer = new ResizeObserver(() => setTall(element.scrollHeight > element.clientHeight + 1));
    observer.observe(element.firstElementChild);
    return () => observer.disconnect();
  }, [open]);

  function show(/** @type {boolean} */ all) {
    setOpen(all);
    if (all) onOpen?.();
  }
  const folds = tall || whole.length > FOLDED_CHARS || Boolean(onOpen) || open;
  const frame = {
    ref: box,
    style: { maxHeight: open ? undefined : `${lines}lh` },
    "data-folded": tall && !open,
    // The keyboard must not reach a link that the fold hides.
    onFocus: (/** @type {any} */ { target }) => tall && !open && target.matches(":focus-visible") && show(true),
  };
  const toggle = { type: "button", className: "sat-link", "aria-expanded": open, onClick: () => show(!open) };
  return h(
    "div",
    { className: "sat-prose" },
    h("div", frame, h(Markdown, { text: open ? whole : whole.slice(0, FOLDED_CHARS) })),
    folds && h("button", toggle, t(open ? "less" : "more")),
  );
}
