"""Gives the page the code of a refusal, by which it finds a sentence in its own language."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core import wording
from ..core.errors import CallError


def coded_text(error: CallError) -> str:
    """The code ends the message, since DSH logs only text for a command and the chat is drawn from that log."""
    if not error.code:
        return str(error)
    subject = f" {wording.quote(error.subject)}" if error.subject else ""
    return f"{error} [{error.code}{subject}]"


@contextmanager
def coded() -> Iterator[None]:
    try:
        yield
    except CallError as error:
        if not error.code:
            raise
        raise CallError(coded_text(error)) from None
