/** The page's own words, and Python's, in the page's language. */

import { useApp } from "../app.js";
import chineseProblems from "./problems.zh.json";
import en from "./words.en.json";
import zh from "./words.zh.json";

/** @import { ShownProblem, Words } from "../shapes.js" */
/** @import { Json } from "../types.js" */
/** @typedef {ReturnType<typeof wordsIn>} Wording */

/** @type {(text: string, values: Json) => string} */
const filled = (text, values) => text.replace(/\{(\w+)\}/g, (_whole, name) => values[name]);

/** @type {(language: "en" | "zh", own: Record<string, string>, problems: Record<string, string>) => {
 *   t(key: keyof typeof en, values?: Json): string, say(words: Words): string, tell(problem: ShownProblem): string}} */
const wordsIn = (language, own, problems) => ({
  t: (key, values = {}) => filled((values.count === 1 && own[`${key}.one`]) || own[key], values),
  say: (words) => words[language] || words.en,
  /** Where the usual advice speaks of YAML, the page has its own. A problem with no code stays in English. */
  tell({ code, values, message }) {
    const wording = own[`problem.${code}`] ?? problems[code];
    return wording ? filled(wording, values) : message;
  },
});

const ENGLISH = wordsIn("en", en, {});
const CHINESE = wordsIn("zh", zh, chineseProblems);

export const useWords = () => (useApp().language === "zh" ? CHINESE : ENGLISH);
