"""Turns a patch into numbered lines, in which all that a merge would change can be seen."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby, pairwise
from typing import Literal

from ...core.changes import Change
from .shapes import ChangedFile, Diff, FileType, Hunk, Line

FILES_SHOWN = 300
FILE_BYTES = 200_000
ALL_BYTES = 2_000_000
# Every line of a file's own text begins with a sign or a space, so none can pass for these.
_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(rb"^(?=@@ )", re.MULTILINE)
_STARTS = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_OLD_MODE = re.compile(rb"^(?:old mode|deleted file mode|index \S+) (\d+)$", re.MULTILINE)
_NEW_MODE = re.compile(rb"^(?:new mode|new file mode|index \S+) (\d+)$", re.MULTILINE)
_TYPES: dict[bytes, FileType] = {b"100755": "executable", b"120000": "link", b"160000": "submodule"}
_BLANKS = {" ": "·", "\t": "→"}
_UNSEEN = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
"""Unicode's categories of characters that draw nothing, or that turn the text around them."""
_IGNORABLE = re.compile(r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]")
"""Fillers and variation selectors. They draw nothing either, though their categories are of letters and marks."""


@dataclass
class _Raw:
    old: int | None
    new: int | None
    text: str
    ending: Literal["LF", "CRLF", "none"]

    @property
    def changed(self) -> bool:
        return self.old is None or self.new is None


def diff_of(changes: Sequence[Change], patch: bytes) -> Diff:
    """The patch may have been cut. A file whose lines it lacks is listed without them."""
    # A file that became a link has two sections under one heading.
    sections = groupby(_FILE.split(patch)[1:], key=lambda section: section.partition(b"\n")[0])
    files, room = [], ALL_BYTES
    for change in changes[:FILES_SHOWN]:
        parts = [_HUNK.split(section) for section in next(sections, (b"", ()))[1]]
        head, hunks = b"".join(part[0] for part in parts), [hunk for part in parts for hunk in part[1:]]
        fits = (size := sum(map(len, hunks))) <= min(FILE_BYTES, room)
        room -= size * fits
        files.append(_file(change, head, [list(_numbered(hunk)) for hunk in hunks] if fits else None))
    return Diff(files=files, more=len(changes) - len(files))


def _file(change: Change, head: bytes, hunks: list[list[_Raw]] | None) -> ChangedFile:
    lines = [line for hunk in hunks or () for line in hunk]
    removed, added = [it.text for it in lines if it.new is None], [it.text for it in lines if it.old is None]
    if len(added) < change.added or len(removed) < change.removed:
        hunks = None  # the patch was cut
    was, now = (_TYPES.get(it[1], "file") if (it := mode.search(head)) else None for mode in (_OLD_MODE, _NEW_MODE))
    is_link = "link" in (was, now)  # a link's target never ends a line
    endings = {it.ending for it in lines}
    shows_endings = not is_link and endings != {"LF"} and (endings != {"CRLF"} or change.kind == "added")
    respaced = _respaced(removed, added)

    def shown(line: _Raw) -> Line:
        telling = shows_endings and line.changed and (line.ending != "LF" or "CRLF" in endings)
        parts = _parts(line.text, blanks=line.changed and line.text in respaced)
        return Line(old=line.old, new=line.new, parts=parts, ending=line.ending if telling else None)

    return ChangedFile(
        **asdict(replace(change, path=_name(change.path), old_path=change.old_path and _name(change.old_path))),
        was=was,
        now=now,
        only_endings=bool(hunks and added and not is_link and _ends_alone_differ(hunks)),
        hunks=None if hunks is None else [Hunk(lines=list(map(shown, hunk))) for hunk in hunks],
    )


def _name(path: str) -> str:
    return "".join(_parts(path, blanks=False))


def _ends_alone_differ(hunks: list[list[_Raw]]) -> bool:
    return all([it.text for it in hunk if it.old] == [it.text for it in hunk if it.new] for hunk in hunks)


def _numbered(hunk: bytes) -> Iterator[_Raw]:
    heading, *texts = hunk.decode(errors="surrogateescape").split("\n")
    if not (starts := _STARTS.match(heading)):
        return
    old, new = map(int, starts.groups())
    for text, following in pairwise(texts):  # the last is empty, or was cut
        if (sign := text[:1]) not in (" ", "-", "+"):
            continue
        line = _Raw(None if sign == "+" else old, None if sign == "-" else new, text[1:], "LF")
        if following.startswith("\\"):
            line.ending = "none"
        elif text.endswith("\r"):
            line.text, line.ending = line.text[:-1], "CRLF"
        old, new = old + (sign != "+"), new + (sign != "-")
        yield line


def _respaced(removed: Sequence[str], added: Sequence[str]) -> set[str]:
    """The lines that differ from one on the other side only in their blanks."""

    def bare(text: str) -> str:
        return "".join(text.split())

    gone, came = set(removed) - set(added), set(added) - set(removed)
    shared = set(map(bare, gone)) & set(map(bare, came))
    return {text for text in gone | came if bare(text) in shared}


def _parts(text: str, *, blanks: bool) -> list[str]:
    if not blanks and text.replace("\t", "").isprintable() and not _IGNORABLE.search(text):
        return [text]
    parts = [""]
    for char in text:
        sign = _sign(char, blanks=blanks)
        if (sign is None) != (len(parts) % 2 == 1):
            parts.append("")
        parts[-1] += sign or char
    return parts


def _sign(char: str, *, blanks: bool) -> str | None:
    if char in _BLANKS:
        return _BLANKS[char] if blanks else None
    if "\udc80" <= char <= "\udcff":  # a byte that is not UTF-8
        return f"⟨{ord(char) - 0xDC00:#x}⟩"
    if unicodedata.category(char) in _UNSEEN or _IGNORABLE.match(char) or (blanks and char.isspace()):
        return f"⟨U+{ord(char):04X}⟩"
    return None
