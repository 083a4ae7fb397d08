/** Sizes from which Python estimates a request whose provider reported no usage. */

const bytesOf = (/** @type {unknown} */ value) => Buffer.byteLength(JSON.stringify(value));

/** The conversation as it stands now, with its system prompt and tools. @param {Dsh.Session} session */
export const requestBytes = (session) => bytesOf([session.requestHeader(), session.deriveMessages()]);

/** Where a stream has no usage, DSH logs zeros or nothing. @param {{data: unknown}} event */
export const hasUsage = ({ data }) => Object.values(Object(data).usage ?? {}).some(Boolean);

/** Python's estimate for the request behind `web_search`, in bytes. */
const SEARCH = { requestBytes: 60_000, replyBytes: 6000 };

/**
 * If the event is of a request that has no usage of its own, gives a function that measures that request.
 * @param {Dsh.Session} session
 * @param {{type: string, data: unknown}} event
 * @returns {(() => Partial<import("./protocol.js").NativeUsage>) | undefined}
 */
export function uncountedRequest(session, event) {
  const { message, stream = [], body } = Object(event.data);
  if (event.type === "web/deepseek-search-llm-request") {
    return () => ({ ...SEARCH, route: { provider: "deepseek-official", model: body.model } });
  }
  const streamed = event.type === "assistant/attempt" && [...stream].flatMap(({ texts, args }) => texts ?? args ?? []);
  const reply =
    event.type === "assistant/message" ? !hasUsage(event) && message.content : streamed && streamed.join("");
  return reply ? () => ({ requestBytes: requestBytes(session), replyBytes: bytesOf(reply) }) : undefined;
}
