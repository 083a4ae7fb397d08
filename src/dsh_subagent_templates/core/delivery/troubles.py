"""Why work did not complete, as a code that the page words for a person in either language."""

import re
from typing import Literal

from ..children.refusals import read_refusal
from .reports import Report

TroubleCode = Literal[
    "interrupted",
    "restart",
    "max-tokens",
    "budget.step",
    "budget.time",
    "budget.token",
    "budget.cost",
    "budget.tree",
    "budget.shared",
    "check",
    "schema",
    "start",
    "gone",
    "pool",
    "context",
    "quota",
    "rate-limit",
    "key",
    "server",
    "network",
    "rejected",
    "failed",
]

_BUDGETS: dict[str, TroubleCode] = {
    "step": "budget.step",
    "time": "budget.time",
    "token": "budget.token",
    "cost": "budget.cost",
}
_OURS: dict[str, TroubleCode] = {
    "its answer does not match the output schema": "schema",
    "it could not be started": "start",
    "its session is gone": "gone",
}
_NO_ROUTE_LEFT = re.compile(r"Template `[^`]*` has no usable route in pool")
# DSH's code and the status come first. Most routes give the status only at the start of their message.
_LABELS = re.compile(r"(?:(?P<code>[A-Z][A-Z_]+)\b)?:? ?(?:(?P<status>[45]\d\d)\b)?")


def trouble(report: Report) -> TroubleCode | None:
    cause = report.cause or ""
    match report.outcome:
        case "completed":
            return None
        case "budget":
            return _BUDGETS.get(cause.partition(" ")[0], "budget.tree" if "`treeBudget`" in cause else "budget.shared")
        case "failed":
            ours = next((code for start, code in _OURS.items() if cause.startswith(start)), None)
            return "check" if report.verified is False else ours or _of_provider(cause)
        case outcome:
            return outcome


def _of_provider(cause: str) -> TroubleCode:
    labels = _LABELS.match(cause)
    code, status = (labels["code"], int(labels["status"] or 0)) if labels else (None, 0)
    refusal = read_refusal(code, status or None, cause, None, 0).kind
    tests: dict[TroubleCode, object] = {
        "pool": _NO_ROUTE_LEFT.match(cause),
        "context": code == "CONTEXT_WINDOW_EXCEEDED",
        "quota": refusal == "spent",
        "rate-limit": refusal == "rate-limit",
        "key": code in ("AUTH", "MISSING_CREDENTIAL") or status in (401, 403),
        "server": code == "SERVER" or status >= 500,
        "network": code in ("TRANSPORT", "TIMEOUT"),
        "rejected": status,
    }
    return next((found for found, holds in tests.items() if holds), "failed")
