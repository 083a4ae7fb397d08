/** Tells the views that the connection is back, so that no error of an outage outlasts it. */

import { useEffect, useRef } from "react";

const events = new EventTarget();

export const announceRecovery = () => void events.dispatchEvent(new Event("back"));

/** @param {() => void} listener */
export function useRecovery(listener) {
  const latest = useRef(listener);
  useEffect(() => void (latest.current = listener));
  useEffect(() => {
    const call = () => latest.current();
    events.addEventListener("back", call);
    return () => events.removeEventListener("back", call);
  }, []);
}
