"""What is said about the attempts at a task: to the subagent that takes it over, and to the parent."""

import textwrap
from collections.abc import Sequence

from ..children.usage import money
from ..life.causes import CauseCode
from ..life.reports import Attempt, Report
from .causes import cause_text

_RECALLED = 3
_START_CHARS, _END_CHARS, _SAID_CHARS = 400, 1200, 600
FAILURES: dict[CauseCode, str] = {
    "check": "failed its check",
    "gave-up": "gave up",
    "loop": "went round in circles",
    "schema": "gave no answer that fits the schema",
    "text-call": "wrote a tool call as text",
    "max-tokens": "ran out of tokens",
    "context": "filled its context window",
    "start": "could not be started",
    **dict.fromkeys(("budget.step", "budget.time", "budget.token", "budget.cost"), "spent its budget"),
}
_OUTCOMES = {None: "is at work", "budget": "was stopped by a budget", "restart": "was stopped by a restart"}


def whole_task(prompts: Sequence[str]) -> str:
    """The first prompt, with the messages that the parent has sent since."""
    return "\n\nA later message about this task:\n".join(prompts)


def taking_over(task: str, failures: Sequence[Report]) -> str:
    """The prompt of a later attempt. `failures` are the reports of the earlier ones, oldest first."""
    lines = [task, "", "---", "This task was tried before. None of that work is in your files. What went wrong:"]
    for number, report in list(enumerate(failures, 1))[-_RECALLED:]:
        lines.append(f"- Attempt {number} {FAILURES.get(report.code or 'failed', 'failed')}.")
        details = [_shortened(cause_text(report.cause))] if report.code in ("check", "schema") else []
        details += [f"It last said: {report.text[:_SAID_CHARS]}"] if report.text.strip() else []
        lines += [textwrap.indent(detail.strip(), "  > ") for detail in details]
    return "\n".join(lines)


def how_it_ended(attempt: Attempt) -> str:
    if attempt.cause_code in FAILURES:
        return FAILURES[attempt.cause_code]
    return _OUTCOMES.get(attempt.outcome) or str(attempt.outcome)


def footer(report: Report) -> list[str]:
    if not report.attempts:
        return []
    each = "; ".join(f"{it.template} {how_it_ended(it)} ({money(it.cost)})" for it in report.attempts)
    return [f"[{len(report.attempts)} attempts, {money(report.cost)} in all: {each}. Only the last one's work counts.]"]


def _shortened(text: str) -> str:
    """A check's command stands at the start, and what it found at the end."""
    fits = len(text) <= _START_CHARS + _END_CHARS
    return text if fits else f"{text[:_START_CHARS]}\n[...]\n{text[-_END_CHARS:]}"
