"""From format 2 to 3: a row for each task, a life for each session, and codes in place of sentences.

It works on plain JSON, so that no later change to our models can change what it does.
"""

import json
import re
from typing import Any

from .connection import Connection
from .format_2 import usage_triggers

Json = dict[str, Any]

STATEMENTS = (
    "DROP TRIGGER IF EXISTS child_added_by_format_1",
    *(f"DROP TRIGGER usage_{what}" for what in ("added", "removed", "changed")),
    *usage_triggers("({row}.cost IS NULL)"),  # also with no tokens: an outside agent may report none
    "ALTER TABLE children ADD COLUMN life TEXT",
    "ALTER TABLE runs ADD COLUMN state TEXT NOT NULL DEFAULT 'idle'",
    "ALTER TABLE runs ADD COLUMN life TEXT",
    "ALTER TABLE providers ADD COLUMN hold TEXT",
    "CREATE INDEX estimates ON usage (session) WHERE purpose = 'estimate'",
    "DROP INDEX troubles",
    """CREATE TABLE tasks (
        session TEXT NOT NULL,
        number INTEGER NOT NULL,
        begun INTEGER NOT NULL,
        message TEXT NOT NULL,
        outcome TEXT,
        ended_at REAL,
        task TEXT NOT NULL,
        report TEXT,
        prompt TEXT,
        text TEXT,
        PRIMARY KEY (session, number))""",
    "CREATE INDEX troubles ON tasks (ended_at) WHERE outcome NOT IN ('completed', 'interrupted')",
    "CREATE TABLE backlogs (run TEXT PRIMARY KEY, record TEXT NOT NULL)",
    """CREATE TABLE backlog_tasks (
        run TEXT NOT NULL,
        number INTEGER NOT NULL,
        record TEXT NOT NULL,
        answer TEXT,
        PRIMARY KEY (run, number))""",
)

_ADD_TASK = """INSERT INTO tasks (session, number, begun, message, task, prompt, outcome, ended_at, report, text)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_BUSY_BELOW = """SELECT 1 FROM children
    WHERE state IN ('queued', 'working', 'awaiting-jobs', 'stopping') AND instr(lineage, ?)"""
_CAUSES = {
    **{f"{unit} budget": f"budget.{unit}" for unit in ("step", "time", "token", "cost")},
    r"the \w+ budget.*`treeBudget`": "budget.tree",
    r"the \w+ budget": "budget.shared",
    "the check `": "check",
    "its answer does not match": "schema",
    "it could not be started": "start",
    "its session is gone": "gone",
    "Template `[^`]*` has no usable route": "pool",
    "CONTEXT_WINDOW": "context",
    "QUOTA|.{0,20}402": "quota",
    "RATE_LIMIT|.{0,20}429": "rate-limit",
    "AUTH|MISSING_CREDENTIAL": "key",
    "SERVER": "server",
    "TRANSPORT|TIMEOUT": "network",
    r"[A-Z_]+:? 4\d\d": "rejected",
}
_REASONS = {
    "it waits briefly": "batch",
    "its recipient is archived": "archived",
    "the child was archived": "ended",
    "its recipient was deleted": "deleted",
    "a stop discarded it": "discarded",
    "it was removed": "removed",
}


def convert(sql: Connection) -> None:
    silent = "json_extract(spec, '$.route.provider') = 'subagent-backend' AND id NOT IN (SELECT session FROM usage)"
    for id_, lineage, at in sql.all(
        f"SELECT id, lineage, created_at FROM children JOIN cursors ON session = id WHERE {silent}"
    ):
        _book_unknown(sql, id_, json.loads(lineage), at)
    for session, state, at in sql.all(
        "SELECT id, state, created_at FROM children UNION ALL SELECT session, NULL, started_at FROM runs"
    ):
        account = json.loads(sql.value("SELECT account FROM accounts WHERE session = ?", session) or "{}")
        fold = json.loads(sql.value("SELECT fold FROM cursors WHERE session = ?", session) or "{}")
        _write_life(sql, session, state, account, fold)
        _write_tasks(sql, session, at, account, fold)
    for id_, body, reason in sql.all("SELECT id, body, reason FROM outbox WHERE state <> 'seen'"):
        if isinstance(report := json.loads(body or "null"), dict):
            body = json.dumps(_report(report))
        coded = reason and {"code": _code(reason, _REASONS, "failed"), "cause": _cause(reason, "failed")}
        sql.all("UPDATE outbox SET body = ?, reason = ? WHERE id = ?", body, coded and json.dumps(coded), id_)
    sql.all("UPDATE outbox SET reason = NULL WHERE state = 'seen'")
    sql.all("DROP TABLE answers")


def _book_unknown(sql: Connection, session: str, ancestors: list[str], at: float) -> None:
    """An outside agent that reported no usage has not worked for free."""
    sql.all("INSERT INTO usage VALUES (?, ?, 'unknown', 'outside', 0, 0, 0, 0, NULL, NULL)", session, at)
    for id_, part in ((session, "own"), *((ancestor, "below") for ancestor in ancestors)):
        account = json.loads(sql.value("SELECT account FROM accounts WHERE session = ?", id_) or "{}")
        for key in (part, f"{part}_before_task", "reported", "report_from"):
            account[key] = {**account.get(key, {}), "unpriced": account.get(key, {}).get("unpriced", 0) + 1}
        sql.all("INSERT OR REPLACE INTO accounts VALUES (?, ?)", id_, json.dumps(account))


def _write_life(sql: Connection, session: str, state: str | None, account: Json, fold: Json) -> None:
    """`state` is None for a top session, which had none."""
    stop, turn = account.get("stop"), fold.get("turn") or {}
    table, key = ("children", "id") if state else ("runs", "session")
    state = state or ("idle" if stop is None else "stopped" if stop.get("done") else "stopping")
    life = {"stops": account.get("stops", 0), "ended_jobs": fold.get("killed_jobs", [])}
    life |= {"untold": fold.get("was_stopped", False), "stopped_turn": turn["number"] if turn.get("given_up") else None}
    if state in ("stopping", "stopped") or (state == "ended" and stop is not None):
        stop = stop or {}
        cause = _cause(stop.get("cause"), stop.get("outcome", "failed"))
        life["stop"] = {**stop, "cause": cause, "pauses": stop.get("paused", False)}
        state = "paused" if state == "stopped" and stop.get("paused") else state
    life["resumed"] = state in ("queued", "working") and not fold.get("stopped")
    sql.all(f"UPDATE {table} SET state = ?, life = ? WHERE {key} = ?", state, json.dumps(life), session)


def _write_tasks(sql: Connection, session: str, at: float, account: Json, fold: Json) -> None:
    """Format 2 had the marks of one task and the last answer. A prompt that is still unread becomes a later task."""
    answer = next(iter(sql.all("SELECT report, text, earlier FROM answers WHERE session = ?", session)), None)
    report: Json = _report(json.loads(answer["report"])) | ({} if answer["text"] else {"text": ""}) if answer else {}
    unreported = (
        0 if fold.get("reported") else fold.get("active_at", 0) - fold.get("began_at", fold.get("active_at", 0))
    )
    in_budget = account.get("watch", {}).get("elapsed", 0)
    seconds = max(_seconds_marked(sql, session, fold), in_budget, unreported + report.get("seconds", 0))

    def tally(total: Json, seconds: float) -> Json:
        """Format 2 marked only a total. Whatever is not of those below now counts as the session's own."""
        below = {key: min(count, total.get(key, 0)) for key, count in account.get("below_before_task", {}).items()}
        return {
            "own": {key: count - below.get(key, 0) for key, count in total.items()},
            "below": below,
            "seconds": seconds,
        }

    turn = fold.get("turn") or {}
    given = {"own": account.get("own_before_task", {}), "below": account.get("below_before_task", {})}
    first = {"number": 1, "begun": 1, "message": account.get("renewed_by", ""), "given_at": at}
    first |= {"given": {**given, "seconds": seconds - in_budget}, "said": fold.get("said", "")}
    first["counted_from"] = tally(account.get("report_from", {}), seconds - unreported)
    first["counted_to"] = tally(account.get("reported", {}), seconds) if fold.get("reported") else None
    first["check"] = turn.get("check") and {**turn["check"], "turn": turn["number"]}
    first["repairs"] = {
        code: n for code, key in (("schema", "repairs"), ("check", "failed_checks")) if (n := fold.get(key))
    }
    first["put_off"] = {"code": "schema"} if fold.get("put_off_repair") else None
    if report.get("outcome") == "completed" and report["cause"] and sql.value(_BUSY_BELOW, json.dumps(session)):
        first["put_off"] = report["cause"]
    first |= {"restarts": fold.get("restarts", 0), "stalled_turn": turn["number"] if turn.get("stalled") else None}
    waiting = (
        "recipient = ? AND kind = 'prompt' AND state <> 'seen' AND id NOT LIKE '%/repair' AND id NOT LIKE '%/resume'"
    )
    unread = {
        id_: json.loads(body)
        for id_, body in sql.all(f"SELECT id, body FROM outbox WHERE {waiting} ORDER BY position", session)
    }
    prompt = unread.pop(f"{session}/prompt", None)
    if prompt is not None or first["message"] in unread:
        first["message"] = f"{session}/prompt"
    ended = (
        (report["outcome"], fold.get("active_at", at), json.dumps(report), answer["text"] or answer["earlier"])
        if answer
        else (None,) * 4
    )
    sql.all(_ADD_TASK, session, 1, 1, first["message"], json.dumps(first), prompt, *ended)
    for number, (message, prompt) in enumerate(unread.items(), 2):
        later = {"number": number, "message": message, "given_at": at, "given": first["given"]}
        sql.all(_ADD_TASK, session, number, 0, message, json.dumps(later), prompt, *(None,) * 4)
    sums = {"own": account.get("own", {}), "below": account.get("below", {}), "watch": {"elapsed": seconds}}
    sql.all("INSERT OR REPLACE INTO accounts VALUES (?, ?)", session, json.dumps(sums))


def _seconds_marked(sql: Connection, session: str, fold: Json) -> float:
    """The time from each mark of a state of work to the next mark of a state or of a crash."""
    marks = sql.all(
        "SELECT at, note FROM marks WHERE session = ? AND (kind = 'state' OR note = 'down') ORDER BY at", session
    )
    ends = [*(mark["at"] for mark in marks[1:]), fold.get("active_at", 0)]
    return sum(
        max(end - at, 0) for (at, note), end in zip(marks, ends, strict=False) if note in ("working", "awaiting-jobs")
    )


def _report(report: Json) -> Json:
    """Format 2 reported a task as completed while its check was put off."""
    unchecked = {"code": "check-put-off"} if report.get("check_put_off") or report.get("checkPutOff") else None
    return {**report, "cause": _cause(report.get("cause"), report["outcome"]) or unchecked}


def _cause(sentence: str | None, outcome: str) -> Json | None:
    otherwise = {"budget": "budget.shared", "completed": "failed"}.get(outcome, outcome)
    return {"code": _code(sentence, _CAUSES, otherwise), "values": {"said": sentence}} if sentence else None


def _code(sentence: str, codes: dict[str, str], otherwise: str) -> str:
    return next((code for start, code in codes.items() if re.match(start, sentence)), otherwise)
