/** Shared by the rows that we add to the chat. DSH runs their definitions unguarded: none may throw. */

/**
 * @param {any} context
 * @param {number} anchorSeq Where the row stands among the session's events.
 * @param {"input" | "turn"} groupTree Either one keeps the row in sight when its turn folds.
 */
export const chatNode = (context, anchorSeq, groupTree) => ({
  key: context.key,
  kind: context.kind,
  id: context.id,
  target: "chat",
  location: context.start?.location ?? { kind: "unresolved" },
  visibility: "visible",
  data: context.state,
  anchorSeq,
  groupTree,
});

/** @param {unknown} content */
export const textOf = (content) =>
  (Array.isArray(content) ? content : []).flatMap((block) => (block?.type === "text" ? [block.text] : [])).join("\n");
