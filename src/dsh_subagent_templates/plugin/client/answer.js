/** Asks Python on behalf of a view. */

import { useEffect, useState } from "react";
import { useApp } from "./app.js";
import { messageOf } from "./connection.js";
import { useRecovery } from "./recovery.js";

/** @import { Actions } from "./shapes.js" */

/**
 * Asks again when the request or `revision` changes, and after an outage. The last answer stays until the next is in,
 * also beside an error.
 *
 * @template {keyof Actions} A
 * @param {({action: A} & Actions[A]["params"]) | null} request With null, nothing is asked.
 * @param {string | number} [revision]
 */
export function useAnswer(request, revision) {
  const { call } = useApp();
  const [state, setState] = useState({ value: /** @type {Actions[A]["result"] | null} */ (null), error: "" });
  const [round, setRound] = useState(0);
  const text = request && JSON.stringify(request);
  useEffect(() => {
    if (!text) return undefined;
    let wanted = true;
    call(JSON.parse(text)).then(
      (/** @type {any} */ value) => wanted && setState({ value, error: "" }),
      (cause) => wanted && setState(({ value }) => ({ value, error: messageOf(cause) })),
    );
    return () => void (wanted = false);
  }, [call, text, revision, round]);
  const again = () => setRound(round + 1);
  useRecovery(again);
  return { ...state, again };
}
