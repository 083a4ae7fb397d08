/**
 * Lets a model request wait for as long as its provider's `timeoutMs` says. Node's `fetch` gives up after five silent
 * minutes whatever DSH is told, and a model on a CPU can take longer to read its prompt.
 */

import { subscribe, unsubscribe } from "node:diagnostics_channel";

const CHANNEL = "undici:request:create";
/** OpenAI's and Anthropic's clients, which DSH uses, put their timeout in this header, in seconds. */
const HEADER = "x-stainless-timeout";
const NODE_SECONDS = 300;

/** @param {any} message */
function allowTime({ request }) {
  /** @type {unknown[]} Names and values in turn. */
  const headers = Array.isArray(request.headers) ? request.headers : [];
  const at = headers.findIndex((name) => String(name).toLowerCase() === HEADER);
  const seconds = at < 0 ? 0 : Number(headers[at + 1]);
  if (seconds > NODE_SECONDS) request.headersTimeout = request.bodyTimeout = seconds * 1000;
}

/** @param {import("./bridge.mjs").Bridge} bridge */
export function mount({ root }) {
  root.effect(() => {
    subscribe(CHANNEL, allowTime);
    return () => unsubscribe(CHANNEL, allowTime);
  });
}
