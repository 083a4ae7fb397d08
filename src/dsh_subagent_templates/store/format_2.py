"""From format 1 to 2: lineage, accounts, usage per request, whole answers, marks and runs.

It works on plain JSON, so that no later change to our models can change what it does.
"""

import json
from collections import defaultdict
from typing import Any

from .connection import Connection

_TALLY = """UPDATE totals SET
    input = input {sign} ({row}.fresh_input + {row}.cache_read + {row}.cache_write),
    output = output {sign} {row}.output,
    cache_read = cache_read {sign} {row}.cache_read,
    cache_write = cache_write {sign} {row}.cache_write,
    dollars = dollars {sign} coalesce({row}.cost, 0),
    unpriced = unpriced {sign}
        {unpriced}
    WHERE template = coalesce(
        (SELECT json_extract(spec, '$.template.id') FROM children WHERE id = {row}.session), '');"""
_UNPRICED = "({row}.cost IS NULL AND {row}.fresh_input + {row}.cache_read + {row}.cache_write + {row}.output > 0)"


def usage_triggers(unpriced: str) -> tuple[str, ...]:
    """They keep `totals` up to date. `unpriced` says whether the price of a row is unknown."""
    tally = _TALLY.replace("{unpriced}", unpriced)
    add, subtract = tally.format(sign="+", row="new"), tally.format(sign="-", row="old")
    return (
        f"CREATE TRIGGER usage_added AFTER INSERT ON usage BEGIN {add} END",
        f"CREATE TRIGGER usage_removed AFTER DELETE ON usage BEGIN {subtract} END",
        f"CREATE TRIGGER usage_changed AFTER UPDATE OF cost ON usage BEGIN {subtract} {add} END",
    )


STATEMENTS = (
    "ALTER TABLE providers ADD COLUMN exhausted_at REAL NOT NULL DEFAULT 0",
    # Format 1 kept only the end of a bar, which now serves as its reset time.
    "UPDATE providers SET exhausted_at = strftime('%s', 'now') WHERE exhausted_until > 0",
    "ALTER TABLE children ADD COLUMN lineage TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE children ADD COLUMN holder TEXT",
    "UPDATE children SET lineage = json_array(parent)",
    """WITH RECURSIVE tree (id, lineage) AS (
        SELECT id, lineage FROM children WHERE parent NOT IN (SELECT id FROM children)
        UNION ALL SELECT c.id, json_insert(t.lineage, '$[#]', t.id) FROM children c JOIN tree t ON c.parent = t.id)
    UPDATE children SET lineage = tree.lineage FROM tree WHERE tree.id = children.id""",
    "CREATE INDEX by_lineage ON children (lineage)",
    """CREATE INDEX unfinished ON children (lineage)
        WHERE state IN ('queued', 'working', 'awaiting-jobs', 'jobs-left', 'stopping', 'deleting')""",
    "CREATE INDEX awaited ON children (parent) WHERE awaited_by IS NOT NULL",
    "CREATE INDEX by_sender ON outbox (sender, position) WHERE state NOT IN ('seen', 'dropped')",
    "CREATE TABLE accounts (session TEXT PRIMARY KEY, account TEXT NOT NULL)",
    """CREATE TABLE usage (
        session TEXT NOT NULL,
        at REAL NOT NULL,
        route TEXT NOT NULL,
        purpose TEXT NOT NULL,
        fresh_input INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cost REAL,
        key TEXT)""",
    "CREATE INDEX usage_by_session ON usage (session)",
    "CREATE UNIQUE INDEX usage_by_key ON usage (key) WHERE key IS NOT NULL",
    "CREATE TABLE marks (session TEXT NOT NULL, kind TEXT NOT NULL, at REAL NOT NULL, note TEXT NOT NULL)",
    "CREATE INDEX marks_by_session ON marks (session)",
    "CREATE TABLE answers (session TEXT PRIMARY KEY, report TEXT NOT NULL, text TEXT NOT NULL, earlier TEXT)",
    """INSERT INTO answers (session, report, text)
        SELECT session, json_remove(json_extract(fold, '$.last'), '$.text'),
        coalesce(json_extract(fold, '$.last.text'), '') FROM cursors WHERE json_extract(fold, '$.last') IS NOT NULL""",
    # A cursor held only the start of an answer. One that still waits is whole.
    """UPDATE answers SET text = json_extract(o.body, '$.text') FROM outbox o
        WHERE o.sender = answers.session AND o.kind = 'result' AND length(answers.text) = 2000
        AND substr(json_extract(o.body, '$.text'), 1, 2000) = answers.text""",
    """CREATE TABLE runs (
        session TEXT PRIMARY KEY,
        kind TEXT NOT NULL,
        task TEXT NOT NULL,
        cwd TEXT NOT NULL,
        started_at REAL NOT NULL,
        ended_at REAL,
        outcome TEXT,
        holder TEXT,
        active_at REAL NOT NULL DEFAULT 0)""",
    "CREATE INDEX runs_by_activity ON runs (active_at)",
    """INSERT INTO runs (session, kind, task, cwd, started_at)
        SELECT parent, CASE WHEN parent LIKE 'python-%' THEN 'program' ELSE 'session' END, '',
        json_extract(spec, '$.root'), min(created_at) FROM children
        WHERE parent NOT IN (SELECT id FROM children) GROUP BY parent""",
    """UPDATE runs SET active_at = latest.at FROM (
        SELECT json_extract(lineage, '$[0]') AS top, max(max(created_at, coalesce(sent.at, 0))) AS at FROM children
        LEFT JOIN (SELECT sender, max(changed_at) AS at FROM outbox GROUP BY sender) sent ON sender = id
        GROUP BY top) latest WHERE top = session""",
    """CREATE INDEX troubles ON answers (session)
        WHERE json_extract(report, '$.outcome') NOT IN ('completed', 'interrupted')""",
    """CREATE TABLE totals (
        template TEXT PRIMARY KEY,
        children INTEGER NOT NULL DEFAULT 0,
        input INTEGER NOT NULL DEFAULT 0,
        output INTEGER NOT NULL DEFAULT 0,
        cache_read INTEGER NOT NULL DEFAULT 0,
        cache_write INTEGER NOT NULL DEFAULT 0,
        dollars REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0)""",
    "INSERT INTO totals (template) VALUES ('')",
    """INSERT INTO totals (template, children)
        SELECT json_extract(spec, '$.template.id'), count(*) FROM children GROUP BY 1""",
    """CREATE TRIGGER child_added AFTER INSERT ON children BEGIN
        INSERT INTO totals (template, children) VALUES (json_extract(new.spec, '$.template.id'), 1)
        ON CONFLICT (template) DO UPDATE SET children = children + 1; END""",
    """CREATE TRIGGER child_removed AFTER DELETE ON children BEGIN
        UPDATE totals SET children = children - 1 WHERE template = json_extract(old.spec, '$.template.id'); END""",
    *usage_triggers(_UNPRICED),
)


def open_accounts(sql: Connection) -> None:
    """Format 1 knew each child's tokens, but not which were cached, so their cost is unknown."""
    accounts: dict[str, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(int)))
    for row in sql.all("SELECT id, lineage, created_at, fold FROM children JOIN cursors ON session = id"):
        fold = json.loads(row["fold"])
        used, turn = _spend(fold.get("usage")), fold.get("turn") or {}
        if not used["unpriced"]:
            continue
        sql.all(
            "INSERT INTO usage VALUES (?, ?, ?, 'step', ?, 0, 0, ?, NULL, NULL)",
            *(row["id"], row["created_at"], fold.get("ran_on") or "unknown", used["input"], used["output"]),
        )
        # Only an open turn counts against a budget, and only what no report has covered goes into the next.
        in_turn = _spend(turn.get("usage"))
        unreported = _spend(turn.get("usage"), fold.get("unreported"))
        account = accounts[row["id"]]
        account["own"]["steps"] = turn.get("steps", 0)
        for key, count in used.items():
            account["own"][key] = count
            account["own_before_task"][key] = count - in_turn[key]
            for mark in ("reported", "report_from"):
                account[mark][key] += count - unreported[key]
            for ancestor in json.loads(row["lineage"]):
                for mark in ("below", "below_before_task", "reported", "report_from"):
                    accounts[ancestor][mark][key] += count
    for session, account in accounts.items():
        sql.all("INSERT INTO accounts VALUES (?, ?)", session, json.dumps(account))


def _spend(*usages: dict[str, Any] | None) -> dict[str, int]:
    counts = {key: sum(usage.get(key, 0) for usage in usages if usage) for key in ("input", "output")}
    return {**counts, "unpriced": int(any(counts.values()))}
