/** Puts what Python sends into the page's language. */

import chinese from "./problems.zh.json";

/** @import { ShownProblem, Words } from "../shapes.js" */

/** @type {(words: Words, language: string) => string} */
export const inLanguage = (words, language) => (language === "zh" && words.zh) || words.en;

/**
 * A problem whose code has no translation keeps its English message.
 *
 * @param {ShownProblem[]} problems
 * @param {string} language
 * @returns {ShownProblem[]}
 */
export function translated(problems, language) {
  if (language !== "zh") return problems;
  return problems.map((problem) => {
    const wording = /** @type {Record<string, string>} */ (chinese)[problem.code];
    if (!wording) return problem;
    return { ...problem, message: wording.replace(/\{(\w+)\}/g, (_whole, name) => problem.values[name]) };
  });
}
