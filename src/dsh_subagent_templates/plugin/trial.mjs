/** One small request that shows whether a route calls tools and reports usage. It belongs to no session. */

const PROMPT = 'Call the tool `report` with the word "ready". Do not answer in text.';
const TOOL = {
  name: "report",
  description: "Reports a word to the user.",
  parameters: { type: "object", properties: { word: { type: "string" } }, required: ["word"] },
};
/** Enough for a model that thinks first. */
const MAX_TOKENS = 1024;

/**
 * @param {Dsh.Llm} llm
 * @param {import("./protocol.js").Route} route
 * @returns {Promise<import("./protocol.js").Tried>}
 */
export async function tryRoute(llm, route) {
  const config = await llm.resolveCallConfig(route);
  /** @type {Omit<Dsh.Message, "id">[]} */
  const messages = [{ role: "user", content: [{ type: "text", text: PROMPT }] }];
  /** @type {import("./protocol.js").Tried} */
  const tried = { text: "", called: false, hasUsage: false, cutOff: false };
  for await (const chunk of llm.stream({ ...config, messages, tools: [TOOL], maxTokens: MAX_TOKENS })) {
    const block = chunk.type === "block-end" ? chunk.block : undefined;
    if (block?.type === "text") tried.text += block.text;
    if (block?.type === "tool-call" && block.name === TOOL.name) tried.called = true;
    // DSH gives zeros for a server that says nothing.
    if (chunk.type === "usage") tried.hasUsage = chunk.usage.outputTokens > 0;
    if (chunk.type === "finish")
      Object.assign(tried, { cutOff: chunk.reason.kind === "max-tokens", error: chunk.reason.failure?.message });
  }
  return tried;
}
