"""What models read about checkouts, changes, merges and checks."""

import json
import shlex
from collections.abc import Sequence

from .. import commit_text, tool_names
from ..changes import Change, Merge
from ..children.child import Spec
from ..life.reports import Report
from . import check_wording, escalation_wording, hiding_wording, renewal_wording

FILES_SHOWN = 30
_VERDICTS = {"passed": "Its check passed.", "stale": "Its check has not seen its files as they are now."}
_IGNORED_SHOWN = 10
_DEPENDENCIES_SHOWN = 4
_PATH_CHARS = 200
_SUBJECT_CHARS = 72
_PARAGRAPH_CHARS = 4000


def context(spec: Spec, dependencies: Sequence[str] = (), layered: bool = False) -> str:
    """Follows the rest of what a child is told about itself. With `layered`, only commands see `dependencies`."""
    text = ""
    if spec.isolation:
        text += (
            f" You work in {spec.root}, a private Git checkout of your parent's files in {spec.isolation.top}."
            " Where your task names a path there, use the same file in your checkout."
            " Your parent merges what you leave in your files, committed or not."
            " To hand in a file that Git ignores, `git add -f` it."
        )
    if spec.isolation and spec.isolation.start_from:
        text += renewal_wording.context(spec.isolation.start_from)
    if dependencies:
        more = " and more" * (len(dependencies) > _DEPENDENCIES_SHOWN)
        text += (
            f" The checkout has the installed packages in {', '.join(map(_path, dependencies[:_DEPENDENCIES_SHOWN]))}"
            f"{more}. Use those: they run your code, and what you install there is yours alone and is not merged."
        )
        text += " Only shell commands see inside those folders." * layered
    if spec.hiding and spec.hiding.entries:
        shown = ", ".join(map(_path, spec.hiding.entries[:_DEPENDENCIES_SHOWN]))
        text += f" The user has hidden some files from you, such as {shown}. Leave them as they are."
        text += " Git may be hidden too, since it has one of them." * spec.hiding.in_history
    if spec.hiding and spec.hiding.withheld:
        text += f" {hiding_wording.passwords(spec.hiding.withheld)}"
    if spec.template.verify:
        text += f" Your task is done only when {_command(spec.template.verify)} passes, which is run when you finish."
    for further in spec.isolation.terms.also if spec.isolation and spec.isolation.terms else ():
        text += f" {_command(further.verify)} must still pass too."
    if spec.template.verify and spec.isolation:
        text += " It is run on a clean copy of your files, without those that Git ignores."
    if spec.template.escalate:
        text += f" {check_wording.HOW_TO_GIVE_UP}"
    return text


def footer(report: Report) -> list[str]:
    lines = []
    if report.missing_skills:
        lines.append(f"[It lacked skills that were not found: {', '.join(map(_path, report.missing_skills[:10]))}.]")
    if report.check in _VERDICTS:
        lines.append(f"[{_VERDICTS[report.check]}]")
    elif report.check == "edited":
        lines.append(f"[{check_wording.edited(report.edited)} Read those changes before you trust the work.]")
    if report.changes_problem:
        lines.append(f"[Its changes are not known, and may be many. {report.changes_problem}]")
    elif report.changes:
        advice = f" {tool_names.MERGE} applies them." if report.outcome == "completed" else ""
        advice = " Its check failed, so they cannot be merged." if report.check == "failed" else advice
        lines.append(f"[Not merged yet: {totals(report.changes)}.{advice}]")
        lines += _some([f"- {describe(change)}" for change in report.changes[:FILES_SHOWN]], len(report.changes))
    elif report.changes is not None:
        lines.append("[It has no changes to merge.]")
    return lines + ignored(report.ignored) + escalation_wording.footer(report)


def ignored(paths: Sequence[str]) -> list[str]:
    """Follows the changes in a report."""
    if not paths:
        return []
    heading = "[Also in its checkout, but ignored by Git and so not merged. It can hand one in with `git add -f`:]"
    return [heading, *_some([f"- {_path(path)}" for path in paths[:_IGNORED_SHOWN]], len(paths))]


def commit_message(task: str, answer: str) -> str:
    """For the commit of a child's work: the start of its task as the subject, and its answer as the body."""
    task, answer = commit_text.printable(task), commit_text.inert(answer)
    first, _, rest = task.strip().partition("\n")
    first = " ".join(first.split())
    subject = first if len(first) <= _SUBJECT_CHARS else f"{first[: _SUBJECT_CHARS - 3].rstrip()}..."
    paragraphs = [subject, task.strip() if rest or subject != first else "", answer.strip()]
    return "\n\n".join(text[:_PARAGRAPH_CHARS] for text in paragraphs if text)


def totals(changes: Sequence[Change]) -> str:
    added, removed = sum(change.added for change in changes), sum(change.removed for change in changes)
    return f"{_files(len(changes))}, +{added:,} -{removed:,}"


def describe(change: Change) -> str:
    kind = f"renamed from {_path(change.old_path)}" if change.old_path else change.kind
    return f"{_path(change.path)} {kind}, {'binary' if change.binary else f'+{change.added} -{change.removed}'}"


def merged(name: str, merge: Merge) -> str:
    """`name` is quoted already."""
    if merge.status == "nothing":
        return f"Subagent {name} has no changes that your files lack."
    if merge.status == "check-failed":
        return f"Nothing was merged from {name}: {check_wording.failed_merge(merge)}"
    files = _some([f"- {_path(path)}" for path in merge.files[:FILES_SHOWN]], len(merge.files))
    if merge.status == "merged":
        heading = f"Merged {_files(len(merge.files))} from {name}. Nothing was committed."
        return "\n".join([heading, *files, *check_wording.after_merge(merge)])
    remedy = (
        f"The conflicts are marked in its checkout. Tell it with {tool_names.MESSAGE} to resolve them in these files, "
        "and in MERGE_CONFLICTS.txt if that is there. Then merge again."
    )
    return "\n".join([f"Nothing was merged: the changes of {name} conflict with yours in:", *files, remedy])


def hand_back(files: Sequence[str]) -> str:
    """What a child is told when a person returns a conflict to it."""
    listed = _some([f"- {_path(path)}" for path in files[:FILES_SHOWN]], len(files))
    return "\n".join(
        [
            "Your changes conflict with your parent's files, so they were not merged. Resolve the conflicts that are "
            "now marked in these files of your checkout, and any in MERGE_CONFLICTS.txt:",
            *listed,
        ]
    )


def kept(name: str, branches: Sequence[str]) -> str:
    return f"The unmerged work of {name} is kept on the Git branch {', '.join(branches)}."


def _command(command: Sequence[str]) -> str:
    return f"`{shlex.join(command)[:500]}`"


def _path(path: str) -> str:
    """A child chooses its files' names, so each stays on one line, in quotes."""
    return json.dumps(path[-_PATH_CHARS:], ensure_ascii=not path.isprintable())


def _files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"


def _some(lines: list[str], count: int) -> list[str]:
    return [*lines, f"- and {count - len(lines):,} more"] if count > len(lines) else lines
