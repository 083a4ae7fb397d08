"""The ids of parents that are programs."""

import re
import unicodedata

from ..errors import CallError

PROGRAM_PREFIX = "python-"
NAMED_PREFIX = "named-"
"""Of a program that has a run id, so that a later process can take its place."""
_CHARS = 128
_USUAL_ID = re.compile(r"(?:session-|python-)?([0-9a-f]{8})-[0-9a-f-]{27}")


def short_id(session: str) -> str:
    """As commands print it."""
    return match[1] if (match := _USUAL_ID.fullmatch(session)) else session.removeprefix(NAMED_PREFIX)


def is_named(session: str) -> bool:
    return session.startswith(NAMED_PREFIX)


def named(run_id: object) -> str:
    """The parent's id for a run id, which people will type in commands."""
    text = unicodedata.normalize("NFC", run_id) if isinstance(run_id, str) else ""
    if len(text) > _CHARS or not text.isprintable() or not re.fullmatch(r"[^\s-]\S*", text):
        raise CallError(
            f"A run id is a text of 1 to {_CHARS} characters, with no spaces and no `-` in front, "
            f"such as `reviews-1`. {ascii(run_id)[: _CHARS * 2]} is not one."
        )
    return NAMED_PREFIX + text
