/** The browser half's entry. */

export function apply() {}
