"""What `run` prints for programs, and its closing line."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...api.answers import Answer
from ...api.events import Event
from ...api.totals import Totals
from ...core.children.approvals import Approval
from ...core.children.usage import about, money
from ...service.views import short_id


def result_json(answer: Answer[Any], totals: Totals, children: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "id": _id(totals),
        **_answer_json(answer),
        "totalUsage": totals.usage.dump(),
        "cost": totals.cost,
        "estimated": totals.estimated,
        "denied": [_denied_json(approval) for approval in totals.denied],
        "children": children,
    }


def event_json(event: Event, totals: Totals) -> dict[str, Any]:
    fields = {
        "kind": event.kind,
        "id": _id(totals),
        "time": round(event.time, 3),
        "name": event.name,
        "path": event.path,
        "template": event.template,
        "sessionId": event.session_id,
        "text": event.text,
        "arguments": event.arguments,
        "result": event.result,
        "answer": event.answer and {**_answer_json(event.answer), "cost": event.answer.cost},
    }
    return {key: value for key, value in fields.items() if value is not None}


def spending(totals: Totals) -> str:
    return f"{about(totals.estimated)}{totals.usage.total:,} tokens, {money(totals.cost)}"


def total_line(answer: Answer[Any], totals: Totals, children: int, home: Path | None) -> str:
    """`home` is the one that the command line named, which `log` then needs too."""
    facts = [f"{children} subagent{'s' * (children != 1)}", spending(totals), f"{answer.seconds:g} s"]
    if totals.denied:
        facts.append(f"{len(totals.denied)} denied")
    command = ["dsh-subagents", "log", "--run", short_id(totals.run_ids[0]), *(["--home", str(home)] if home else [])]
    return f"Total: {', '.join(facts)}. Log: {shlex.join(command)}"


def _id(totals: Totals) -> str | None:
    return next(iter(totals.run_ids), None)


def _answer_json(answer: Answer[Any]) -> dict[str, Any]:
    return {
        "outcome": answer.outcome,
        "text": answer.text,
        "value": answer.value if answer.ok else None,
        "cause": answer.cause,
        "causeCode": answer.cause_code,
        "questions": answer.questions,
        "route": answer.route,
        "usage": answer.usage.dump(),
        "seconds": answer.seconds,
        "changes": None if answer.changes is None else [asdict(change) for change in answer.changes],
        "ignored": answer.ignored,
        "verified": answer.verified,
        "check": answer.check,
        "edited": answer.edited,
        "toolCalls": answer.tool_calls,
        "jobs": answer.jobs,
        "attempts": [{"template": it.template, "outcome": it.outcome, "cost": it.cost} for it in answer.attempts],
    }


def _denied_json(approval: Approval) -> dict[str, Any]:
    return {
        "kind": approval.kind,
        "name": approval.name,
        "path": approval.path,
        "sessionId": approval.session_id,
        "text": approval.text,
        "tool": approval.tool,
        "arguments": approval.arguments,
        "sandbox": approval.sandbox,
    }
