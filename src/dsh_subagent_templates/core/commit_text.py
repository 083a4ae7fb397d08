"""Keeps what a model wrote from being more than text in a commit message."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MEANS_MORE = re.compile(
    r"^(?=[ \t]*[a-z]+(-[a-z]+)*-(by|id)[ \t]*:|---|diff -|Index: |From [0-9a-f]{40} )", re.I | re.M
)


def printable(text: str) -> str:
    """Without control codes, which `git log` would hand to the terminal."""
    return _CONTROLS.sub("", text)


def inert(text: str) -> str:
    """With `> ` before a trailer such as `Reviewed-by:`, and before a line at which `git am` would start a patch."""
    return _MEANS_MORE.sub("> ", printable(text))
