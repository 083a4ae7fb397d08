/** Sizes from which Python estimates a request whose provider reported no usage. */

export const bytesOf = (/** @type {unknown} */ value) => Buffer.byteLength(JSON.stringify(value));

/** The conversation as it stands now, with its system prompt and tools. @param {Dsh.Session} session */
export const requestBytes = (session) => bytesOf([session.requestHeader(), session.deriveMessages()]);

/** Where a stream has no usage, DSH logs zeros or nothing. @param {{data: unknown}} event */
export const hasUsage = ({ data }) => Object.values(Object(data).usage ?? {}).some(Boolean);
