// How the bridge uses the tables of `protocol.d.ts`.

import type { BridgeMethods, PythonMethods, PythonNotifications, PythonStreams } from "./protocol.js";

export type Params<M extends keyof PythonMethods> = PythonMethods[M]["params"];
export type Result<M extends keyof PythonMethods> = PythonMethods[M]["result"];
export type Notice<M extends keyof PythonNotifications> = PythonNotifications[M]["params"];
export type StreamParams<M extends keyof PythonStreams> = PythonStreams[M]["params"];
export type Item<M extends keyof PythonStreams> = PythonStreams[M]["result"];

export type Ask = <M extends keyof PythonMethods>(method: M, params: Params<M>) => Promise<Result<M>>;

/** Returning nothing is sent as null. */
type Answer<R> = null extends R ? R | void : R;

export type Handlers = {
  [M in keyof BridgeMethods]: (
    params: BridgeMethods[M]["params"],
  ) => Answer<BridgeMethods[M]["result"]> | Promise<Answer<BridgeMethods[M]["result"]>>;
};
