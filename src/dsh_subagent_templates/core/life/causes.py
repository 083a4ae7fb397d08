"""Why work did not complete, as a code with values. `wording.cause_text` and the page put it into words."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ..children.refusals import read_refusal

CauseCode = Literal[
    # An outcome that needs no further cause
    "interrupted", "restart", "max-tokens", "failed",
    # Budgets: a task's own, `treeBudget`, and that of a child above or of the run
    "budget.step", "budget.time", "budget.token", "budget.cost", "budget.tree", "budget.shared", "no-price",
    # The answer
    "check", "check-put-off", "gave-up", "schema", "text-call", "loop", "stalled",
    # The session
    "start", "gone", "blocked", "unfollowed", "restarts", "lost-jobs", "stop-all",
    # The provider
    "pool", "context", "quota", "rate-limit", "key", "no-key", "server", "network", "rejected",
]  # fmt: skip

POOL_FAILED = "SUBAGENT_POOL"
"""The code under which the bridge fails a request when no route of its pool is left."""
REQUEST_FAILED = "SUBAGENT_REQUEST"
"""The same when the provider works, and this one request keeps failing."""
PROVIDER_TROUBLE: frozenset[CauseCode] = frozenset(
    {"pool", "quota", "rate-limit", "key", "no-key", "server", "network"}
)
"""Causes that are no fault of the task, and that would take the next task too."""
TASK_FAILURES: frozenset[CauseCode] = frozenset(
    {"check", "gave-up", "loop", "schema", "text-call", "max-tokens", "context",
     "budget.step", "budget.time", "budget.token", "budget.cost"}
)  # fmt: skip
"""Causes that lie with the subagent itself, so that another one may do better."""

UNEXPLAINED = "unexplained"
"""The value that marks a 403 which may be about this one request, as a firewall's is, or about all of them."""

_ABOUT_THE_KEY = re.compile(r"api[ _-]?key|密钥", re.IGNORECASE)
_MODERATED = re.compile("moderat|flagged|content.(policy|filter)", re.IGNORECASE)
_BY_DSH_CODE: dict[str, CauseCode] = {
    POOL_FAILED: "pool",
    REQUEST_FAILED: "rejected",
    "CONTEXT_WINDOW_EXCEEDED": "context",
    "MISSING_CREDENTIAL": "no-key",
}


@dataclass(frozen=True)
class Cause:
    code: CauseCode
    values: dict[str, str] = field(default_factory=dict)
    """What the sentence is filled in with. `said` is a whole sentence that came from elsewhere, such as a provider."""

    @classmethod
    def said(cls, code: CauseCode, sentence: str) -> "Cause":
        return cls(code, {"said": sentence})


def of_request_error(code: str | None, status: int | None, message: str) -> Cause:
    """For a turn that DSH ended with this error."""
    refusal = read_refusal(code, status, message, None, 0)
    label = " ".join(
        str(part) for part in (code, status) if part and part not in ("UNKNOWN", POOL_FAILED, REQUEST_FAILED)
    )
    is_refused = (code == "AUTH" or refusal.status in (401, 403)) and not _MODERATED.search(message)
    is_unexplained = is_refused and refusal.status == 403 and not _ABOUT_THE_KEY.search(message[:2000])
    tests: dict[CauseCode, object] = {
        "quota": refusal.kind == "spent",
        "rate-limit": refusal.kind == "rate-limit",
        "key": is_refused and not is_unexplained,
        "server": code == "SERVER" or (refusal.status or 0) >= 500,
        "network": code in ("TRANSPORT", "TIMEOUT", "STREAM_CLOSED"),
        "rejected": refusal.status,
    }
    kind = _BY_DSH_CODE.get(code or "") or next((kind for kind, holds in tests.items() if holds), "failed")
    cause = Cause.said(kind, ": ".join(filter(None, (label, message[:2000]))))
    return Cause(kind, {**cause.values, UNEXPLAINED: "403"}) if is_unexplained and kind == "rejected" else cause
