"""What the children of a backlog are told, and what a person is told about it."""

import shlex
from collections.abc import Mapping, Sequence

from .causes import quote

ANSWER_CHARS = 4000
_ALL_ANSWERS_CHARS = 100_000
_FILES_SHOWN = 20

NOBODY_ANSWERS = "Nobody is here to answer questions. Decide by yourself, finish the task, and say what you assumed."
NOT_LANDED = "Your work did not land:"
FAILS_IN_COMBINATION = (
    f"{NOT_LANDED} other tasks have landed meanwhile, and the check fails when yours is combined with them. "
    "Your checkout now has their work too. Mend yours so that the check passes, and keep what they did."
)
UNCOMMITTED = "You have uncommitted work. It stays out: the tasks start from the last commit."
DISCARDED = "its work was discarded, or merged somewhere else"

UNDONE = "passes only because all the changes have been taken back"
"""Follows the command of a check."""


def prompt(task: str, answers: Mapping[str, str]) -> str:
    """`answers` are those of the tasks in its `after`, by their ids."""
    if not answers:
        return task
    chars = min(ANSWER_CHARS, _ALL_ANSWERS_CHARS // len(answers))
    told = [f"The task {quote(id_)} answered:\n{answer[:chars] or '(nothing)'}" for id_, answer in answers.items()]
    return "\n\n".join([task, "The tasks that this one builds on are done, and their work is in your files.", *told])


def conflict(files: Sequence[str]) -> str:
    return (
        f"{NOT_LANDED} it conflicts with tasks that have landed meanwhile, in {listed(files)}. Your "
        "checkout now has their work too. Resolve the conflicts that are marked there, and any in MERGE_CONFLICTS.txt, "
        "so that both their changes and yours stay."
    )


def listed(names: Sequence[str], most: int = _FILES_SHOWN) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quote(name[-200:]) for name in names[:most]) + more


def no_check(count: int, of: int) -> str:
    which = "The tasks have" if count == of else f"{count:,} of the tasks {'has' if count == 1 else 'have'}"
    return f"{which} no check, so the work lands untested. `dsh-subagents init` sets one up."


def begun_without(ids: Sequence[str]) -> str:
    return f"These tasks start anew, since they were begun without the check that now holds: {listed(ids, 5)}."


def no_key(template: str, variable: str) -> str:
    return f"Template `{template}` has no API key, so the backlog will stop when a task gets to it. Set {variable}."


def fails_at_start(verify: Sequence[str], commit: str, ending: str) -> str:
    return f"the check `{shlex.join(verify)[:500]}` {ending} on the starting commit {commit[:12]}"


def mend_the_start(cause: str, output: str) -> str:
    said = f"{cause[0].upper()}{cause[1:]}, so only tasks with a `verify` of their own can start. Mend that first."
    return said + (f" The end of its output:\n{output}" if output else "")


def checks_alone(reason: str) -> str:
    return f"Checks run one at a time from here on, since {reason}. `--checks N` lets N run at once all the same."


def moved(branch: str, tip: str) -> str:
    name, other = shlex.quote(branch), shlex.quote(f"{branch}-2")
    return (
        f"someone else has moved the branch {branch}, so it may hold commits that were never checked. Put it back with "
        f"`git branch -f {name} {tip[:12]}`, or go on from where it is: `git branch {other} {name}`, "
        f"then `--branch {other}`."
    )


def gone(branch: str, tip: str, ids: Sequence[str]) -> str:
    return (
        f"the branch {branch} is gone, and your HEAD lacks the commits of {listed(ids, 5)}. Bring it back with "
        f"`git branch {shlex.quote(branch)} {tip[:12]}`, tick or remove those tasks, or give --retry to do them again."
    )
