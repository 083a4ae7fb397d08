"""What `compare` prints."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from ...api.comparison.comparison import ComparisonResult
from ...api.totals import Totals
from ...core.children.usage import money
from ...core.comparison import CheaperFirst, Difference, Score
from ...core.wording.escalation_wording import FAILURES
from ..ages import duration
from .lines import say_columns
from .output import say, say_json, warn
from .problems import counted

_HEADERS = ("TEMPLATE", "PASSED", "RATE", "95% INTERVAL", "COST", "PER PASS", "MEDIAN TIME")
_CAUSES: dict[str, str] = {
    **{str(code): words for code, words in FAILURES.items()},
    "unchanged": "changed nothing",
    "edited": "passed only with its own edits to the tests",
    "stale": "changed files after its check",
}


def say_comparison(result: ComparisonResult, totals: Totals, home: Path | None, *, as_json: bool) -> None:
    if as_json:
        say_json(_json(result))
    else:
        say_columns(_HEADERS, map(_row, result.findings.scores), _HEADERS[1:])
        say("\n".join(["", *_sentences(result)]))
    command = ["dsh-subagents", "log", "--run", result.run_id, *(["--home", str(home)] if home else [])]
    warn(f"From commit {result.commit[:12]}. Spent: {money(totals.cost)}. Log: {shlex.join(command)}")


def _row(score: Score) -> tuple[str, ...]:
    if not score.attempts:
        return score.id, "0/0", *["-"] * (len(_HEADERS) - 2)
    return (
        score.id,
        f"{score.passed:,}/{score.attempts:,}",
        f"{score.passed / score.attempts:.0%}",
        "{:.0%} to {:.0%}".format(*score.interval),
        "unknown" if score.cost is None else money(score.cost),
        "-" if score.cost_per_pass is None else money(score.cost_per_pass),
        duration(score.seconds or 0),
    )


def _sentences(result: ComparisonResult) -> Iterator[str]:
    findings = result.findings
    for score in findings.scores:
        causes = Counter(
            _CAUSES.get(it.cause, it.cause) for it in result.trials if it.template == score.id and it.cause
        )
        if causes:
            yield f"Where {score.id} did not pass: {', '.join(f'{why} ({n:,})' for why, n in causes.most_common())}."
    yield from map(_difference, findings.differences)
    yield from map(_cheaper_first, findings.cheaper_first)
    if unpriced := [score.id for score in findings.scores if score.cost is None]:
        yield f"The price of {', '.join(unpriced)} is not known. Add its route under `prices` to compare costs."
    if result.pending:
        yield f"Not finished, and not counted: {counted(result.pending, 'attempt')}."


def _difference(it: Difference) -> str:
    if not it.lead:
        return f"{it.better} and {it.worse} passed equally often."
    p_value = "p < 0.001" if it.p_value < 0.001 else f"p = {it.p_value:.2g}"
    verdict = "may be chance" if it.may_be_chance else "is unlikely to be chance"
    advice = " More tasks would tell." * it.may_be_chance
    return f"{it.better} passed {it.lead:,} more than {it.worse}. That {verdict} ({p_value}).{advice}"


def _cheaper_first(it: CheaperFirst) -> str:
    return (
        f"Trying {it.first} first, with `escalate: [{it.then}]`, would have cost {money(it.cost)} and passed "
        f"{it.passed:,} of {it.attempts:,}. {it.then} alone cost {money(it.cost_alone)} and passed {it.passed_alone:,}."
    )


def _json(result: ComparisonResult) -> dict[str, Any]:
    findings = result.findings
    return {
        "id": result.run_id,
        "commit": result.commit,
        "pending": result.pending,
        "templates": [{**_fields(it), "costPerPass": it.cost_per_pass} for it in findings.scores],
        "differences": [*map(_fields, findings.differences)],
        "cheaperFirst": [*map(_fields, findings.cheaper_first)],
        "trials": [{**_fields(it), "passed": it.passed} for it in result.trials],
    }


def _fields(record: object) -> dict[str, Any]:
    return {to_camel(name): value for name, value in vars(record).items()}
