/** The review list: all work of the project that waits, whichever session or run it came from. */

import { Fragment, useCallback, useMemo, useRef, useState } from "react";
import { h, useApp } from "../app.js";
import { List } from "../panel/list.js";
import { Scroller, useLingering } from "../panel/scroller.js";
import { Button, Note, Question, useAction } from "../ui/controls.js";
import { Refusal } from "../ui/explained.js";
import { Icon } from "../ui/icons.js";
import { BacklogBox } from "./backlog.js";
import { PieceRow } from "./piece.js";
import { snapshotOnScreen } from "./steady.js";

/** @import { Listing } from "../app.js" */
/** @typedef {Record<string, string>} ById */

/** @param {{work: Listing, onRefused: (errors: ById) => void}} props */
function Summary({ work, onRefused }) {
  const { t, call } = useApp();
  // What is merged is what was listed when the question was asked.
  const [snapshots, setSnapshots] = useState(/** @type {ById | null} */ (null));
  const [result, setResult] = useState(/** @type {{count: number, merged: number} | null} */ (null));
  const { busy, error, run, clear } = useAction();
  const bar = useRef(/** @type {HTMLDivElement | null} */ (null));
  const count = Object.keys(snapshots ?? {}).length;

  function ask() {
    const ready = work.order.map((id) => work.pieces[id]).filter((piece) => piece.ready);
    setSnapshots(Object.fromEntries(ready.map((piece) => [piece.id, snapshotOnScreen(piece)])));
  }
  function onNo() {
    setSnapshots(null);
    bar.current?.querySelector("button")?.focus();
  }
  const onYes = () =>
    run(async () => {
      onNo();
      setResult(null);
      const refused = await call({ action: "merge-all", snapshots: snapshots ?? {} });
      onRefused(Object.fromEntries(refused.map(({ child, error }) => [child, error])));
      setResult({ count, merged: count - refused.length });
    });
  const all = { icon: /** @type {const} */ ("merge"), off: busy || !work.ready, onClick: ask };
  const counts = [t("work.count", { count: work.waiting }), work.reading && t("work.more", { count: work.reading })];

  return h(
    "div",
    { className: "sat-tally" },
    h(
      "div",
      { ref: bar },
      h("span", { role: "status" }, counts.filter(Boolean).join(" · ")),
      h(Button, { ...all, tone: "primary" }, t("work.merge-all", { count: work.ready })),
    ),
    snapshots && h(Question, { verb: t("checkout.merge"), busy, onYes, onNo }, t("ask.all", { count })),
    busy && h(Note, null, t("work.merging")),
    result && h(Note, null, t(result.merged < result.count ? "work.some" : "work.all", result)),
    error && h(Refusal, { error, onClose: clear }),
  );
}

/** @param {{work: Listing}} props */
export function ReviewList({ work }) {
  const { t } = useApp();
  const [refusals, setRefusals] = useState(/** @type {ById} */ ({}));
  const onRead = useCallback((/** @type {string} */ id) => setRefusals((all) => ({ ...all, [id]: "" })), []);
  const shared = useMemo(() => ({ refusals, onRead }), [refusals, onRead]);
  // While the list is open a row keeps its place, so a merged one has its Undo where its Merge was.
  const wanted = work.order.filter((id) => work.pieces[id].waits || work.pieces[id].undo);
  const rows = [...useLingering(wanted, true)].flatMap((id) => work.pieces[id] ?? []);
  const empty = h(
    "div",
    { className: "sat-empty" },
    h(Icon, { name: "merge", size: 32 }),
    h("strong", null, t("work.empty")),
    h("p", null, t("work.empty.body")),
  );
  const list = { session: "review", rows, Item: PieceRow, label: t("view.review"), shared };
  const backlogs = work.backlogs.map((backlog, age) => h(BacklogBox, { key: backlog.id, backlog, latest: age === 0 }));
  return h(
    Fragment,
    null,
    h(Summary, { work, onRefused: setRefusals }),
    h(Scroller, null, backlogs, rows.length ? h(List, list) : backlogs.length === 0 && empty),
  );
}
