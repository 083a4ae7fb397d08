/** Shortens a result of one of DSH's tools in a way that lets the model get the rest. */

import { PAGE_FRAME_BYTES, filePageOf } from "./internals.mjs";

/**
 * @param {Dsh.Context} root
 * @param {Dsh.Call} exec The call.
 * @param {Dsh.Result} result
 * @param {number} bytes
 * @returns {Promise<Partial<Dsh.Result> | undefined>} Nothing if the result fits.
 */
export async function cutResult(root, exec, result, bytes) {
  const text = result.content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  if (Buffer.byteLength(text) <= bytes) return undefined;
  const page = filePageOf(exec, result);
  if (page) return { value: firstLines(page, bytes) };
  const saved = await root
    .get("spillStore")
    ?.saveText({
      owner: { sessionId: exec.agent.id },
      source: { kind: "tool", toolName: exec.name, callId: exec.callId, label: "result" },
      suggestedName: `${exec.name}.txt`,
      content: text,
    })
    .catch(() => undefined); // a full disk is no reason to send more than fits
  const rest = saved ? `The whole result is in ${saved.locator}` : "Ask for less to see it";
  const gap = `\n[The middle is left out, since the context window is small. ${rest}]\n`;
  const others = result.content.filter((block) => block.type !== "text");
  return { content: [{ type: "text", text: bothEnds(text, gap, bytes) }, ...others] };
}

/**
 * Keeps the lines that fit. DSH's `read` ends a short page with the offset at which to go on.
 * @param {import("./internals.mjs").FilePage} page
 * @param {number} bytes
 */
function firstLines(page, bytes) {
  let left = bytes - PAGE_FRAME_BYTES - Buffer.byteLength(page.path);
  const fits = page.lines.filter(({ number, text }) => (left -= Buffer.byteLength(`${number}: ${text}\n`)) >= 0);
  return { ...page, lines: page.lines.slice(0, Math.max(fits.length, 1)) };
}

/**
 * A command's verdict is at the end of its output, so the end stays too.
 * @param {string} text
 * @param {string} gap
 * @param {number} bytes
 */
function bothEnds(text, gap, bytes) {
  const whole = Buffer.from(text);
  const half = Math.max(Math.floor((bytes - Buffer.byteLength(gap)) / 2), 0);
  const [start, end] = [whole.subarray(0, half).toString(), whole.subarray(whole.length - half).toString()];
  // A character that was cut in two decodes as U+FFFD.
  return start.replace(/\uFFFD$/, "") + gap + end.replace(/^\uFFFD+/, "");
}
