"""No line that a child or the user has saved is lost, and the user's files hold only what was merged.

Nobody removes a line on purpose, and each is distinct, so every saved version is there if every line is.
"""

import math
import re
from dataclasses import dataclass, field

from tests.audit.turns import turns_of

LINE = re.compile(r"^text \d+$", re.MULTILINE)
"""What a child adds to a file."""
_MERGED = ("Merged ", "Subagent ")
_BESIDE = ".before-merge-"


@dataclass
class Handling:
    """A merge, an undo or a discard of a child's work."""

    kind: str
    """`merge`, `discard`, or `undo` with what is taken back, as in `undo merge`."""
    session: str
    began: float
    ended: float = math.inf
    sure: bool = False
    """It is known to have had its effect."""


@dataclass
class Files:
    """Each set of files has their texts by name."""

    merged: dict
    """The user's."""
    kept: list
    """Those of each checkout, and of each branch of a deleted child."""
    restored: list
    """Those of each removed checkout, once `undo` has brought it back."""
    first: dict = field(default_factory=dict)
    """The user's, before any child or save."""
    saves: list = field(default_factory=list)
    """The name and the new line of each file that the user saved, and whether it surely was in its place then."""
    handlings: list = field(default_factory=list)
    """The user's own."""

    def of(self, child):
        """All that was or may have been done with the work of a child, in any attempt."""
        ids = {other.id for other in child.parent.children if other.name == child.name}
        merges = (call for call in child.called("merge_subagent") if not call.sure or call.text.startswith(_MERGED))
        by_parent = [Handling("merge", child.id, call.began, call.ended, call.sure) for call in merges]
        return by_parent + [it for it in self.handlings if it.session in ids]

    def audit(self, found, tops, rejected, escalating):
        merged, kept, restored = _lines([self.merged]), _lines(self.kept), _lines(self.restored)
        allowed = _lines([self.first]) | {(name, line) for name, line, _ in self.saves}
        owed = _lines([self.first]) | {(name, line) for name, line, sure in self.saves if sure}
        found.add("wrong_files", *(("the user", *line, "is lost") for line in owed - merged))
        for (name, text), (child, write) in _written(tops).items():
            line, since = (name, text), [it for it in self.of(child) if it.ended >= write.began]
            if _may_be_merged(child, write, since, is_own_file=name not in self.first):
                allowed |= {(name, it) for it in _text(write).splitlines()}
            # Work that was dropped, or whose undo was cut, is only where removed checkouts go.
            is_dropped = _may_be_replaced(child, rejected, escalating) or _has_drops(since)
            in_reach = line in kept or (line in restored and is_dropped)
            if write.sure and line not in merged and (_must_be_merged(child, write, since) or not in_reach):
                found.add("wrong_files", (child.name, *line, "is lost"))
        found.add("wrong_files", *((*line, "was never merged, or was undone") for line in merged - allowed))


def _lines(sets):
    """An older version that a rollback has left beside a file counts as part of that file."""
    texts = ((name.partition(_BESIDE)[0], text) for files in sets for name, text in files.items())
    return {(name, line) for name, text in texts for line in text.splitlines()}


def _text(write):
    return write.arguments.get("content") or write.arguments["new_string"]


def _written(tops):
    """The child and the call that first wrote each line."""
    children, written = (child for top in tops for child in top.below()), {}
    writes = [(child, call) for child in children for call in child.calls if call.tool in ("write", "edit")]
    for child, write in sorted(writes, key=lambda pair: pair[1].began):
        for line in LINE.findall(_text(write)):
            written.setdefault((write.arguments["file_path"], line), (child, write))
    return written


def _may_be_replaced(child, rejected, escalating):
    """A delete can come before the next attempt has its prompt, and the logs then show no successor."""
    failed = any(rejected.intersection(turn.answers[-1:]) for turn in turns_of(child))
    escalates = child.template in escalating and not child.earlier
    return bool(child.successor) or (failed and escalates and child.deleted_at < math.inf)


def _has_drops(handlings):
    return any(it.kind != "merge" for it in handlings)


def _must_be_merged(child, write, since):
    if child.successor or any(it.kind == "discard" for it in since):
        return False
    merges = (it for it in since if it.kind == "merge" and it.sure and it.began > write.ended)
    return any(not _has_drops(it for it in since if it.ended >= merge.began) for merge in merges)


def _may_be_merged(child, write, since, *, is_own_file):
    replaced_at = child.successor.events[0]["time"] if child.successor else math.inf
    merges = [it for it in since if it.kind == "merge" and it.began < replaced_at]
    if len(merges) != 1 or child.successor or not is_own_file or any(it.kind == "discard" for it in since):
        return bool(merges)
    return not any(it.kind == "undo merge" and it.sure and it.began > merges[0].ended for it in since)
