/** The values that were changed both in the draft and in the file, each with the choice between the two. */

import { h } from "../app.js";
import { Button, Note } from "../ui/controls.js";
import { asText, isComputed, isSecret } from "./data.js";
import { anchor, breadcrumb, useForm } from "./form.js";
import { useWords } from "./words.js";

const CONTEXT_CHARS = 40;

/** @type {(value: unknown) => string[]} The value's characters, with no stand-in spelled out. */
const charactersOf = (value) => {
  const plain = (/** @type {string} */ _key, /** @type {unknown} */ it) =>
    isSecret(it) || isComputed(it) ? asText(it) : it;
  return [...(typeof value === "object" && plain("", value) === value ? JSON.stringify(value, plain) : asText(value))];
};

/**
 * A value with the part marked in which it differs from `other`. Of what both share, only a little is shown.
 *
 * @param {{value: unknown, other: unknown}} props
 */
function Difference({ value, other }) {
  const [own, others] = [charactersOf(value), charactersOf(other)];
  const most = Math.min(own.length, others.length);
  let [head, tail] = [0, 0];
  while (head < most && own[head] === others[head]) head += 1;
  while (head + tail < most && own.at(-tail - 1) === others.at(-tail - 1)) tail += 1;
  // A mark that begins or ends inside a word is hard to read.
  const inWord = (/** @type {number} */ at) => /^\w\w$/.test(`${own[at - 1] ?? ""}${own[at] ?? ""}`);
  let end = own.length - tail;
  while (inWord(head)) head -= 1;
  while (inWord(end)) end += 1;
  const [first, last] = [Math.max(head - CONTEXT_CHARS, 0), end + CONTEXT_CHARS];
  return h(
    "span",
    null,
    first > 0 && "…",
    own.slice(first, head).join(""),
    h("mark", null, own.slice(head, end).join("")),
    own.slice(end, last).join(""),
    last < own.length && "…",
  );
}

/** @param {{clash: import("../shapes.js").ShownClash, onSettled: () => void}} props */
function Clash({ clash, onSettled }) {
  const words = useWords();
  const { t } = words;
  const form = useForm();
  const place = breadcrumb(clash.place, form, words);
  /** @type {(whose: "mine" | "theirs", other: unknown) => import("react").ReactNode} */
  const side = (whose, other) =>
    h(
      "div",
      { className: "sat-line" },
      h(Button, { onClick: () => form.draft.settle(clash.name, whose).then(onSettled) }, t(`clash.${whose}`)),
      // Against a removal, what counts is how the value was edited.
      clash[whose] === null
        ? h("span", null, t("clash.removed"))
        : h(Difference, { value: clash[whose], other: other ?? clash.was ?? "" }),
    );
  return h(
    "div",
    { role: "group", "aria-label": place },
    h("strong", null, place),
    clash.was === null &&
      clash.place.length === 2 &&
      typeof clash.mine === "object" &&
      h("p", { className: "sat-hint" }, t("clash.namesakes")),
    side("mine", clash.theirs),
    side("theirs", clash.mine),
  );
}

/** @param {{onSettled: () => void}} props */
export function Clashes({ onSettled }) {
  const { t } = useWords();
  const { clashes } = useForm().verdict;
  if (clashes.length === 0) return null;
  return h(
    "div",
    { className: "sat-clashes", ...anchor(["[clashes]"]) },
    h(Note, { tone: "error" }, t("clash")),
    clashes.map((clash) => h(Clash, { key: clash.name, clash, onSettled })),
  );
}
