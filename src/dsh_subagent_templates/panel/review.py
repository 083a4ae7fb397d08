"""An isolated child's patch, in the pieces that DSH's diff view takes."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby

from ..core.changes import Change
from .shapes import ChangedFile, Hunk, Review

FILES_SHOWN = 300
FILE_BYTES = 200_000
ALL_BYTES = 2_000_000
# Every line of a file's own text begins with a sign or a space, so none can pass for these.
_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(rb"^@@.*\n", re.MULTILINE)


def review(changes: Sequence[Change], patch: bytes) -> Review:
    # A file that became a link has two sections under one heading.
    sections = groupby(_FILE.split(patch)[1:], key=lambda section: section.partition(b"\n")[0])
    files, room = [], ALL_BYTES
    for change, (_, same) in zip(changes[:FILES_SHOWN], sections, strict=False):
        hunks = [hunk for section in same for hunk in _HUNK.split(section)[1:]]
        if fits := (size := sum(map(len, hunks))) <= min(FILE_BYTES, room):
            room -= size
        files.append(ChangedFile(**asdict(change), hunks=list(map(_sides, hunks)) if fits else None))
    return Review(files=files, more=len(changes) - len(files))


def _sides(hunk: bytes) -> Hunk:
    lines = hunk.decode(errors="backslashreplace").split("\n")
    old, new = ("".join(f"{line[1:]}\n" for line in lines if line[:1] in (" ", sign)) for sign in "-+")
    return Hunk(old=old, new=new)
