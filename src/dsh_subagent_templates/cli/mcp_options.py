"""Reads the values of the options that only `mcp` has."""

import os
from contextlib import suppress
from pathlib import Path
from typing import cast, get_args

from ..core.children import run_ids
from ..core.children.child import Sandbox
from ..core.errors import CallError
from .run_options import WrongOption

_SHORTEST_CALL, _LONGEST_CALL = 1, 86_400


def read_cwd(text: str | None) -> Path | None:
    if text is None:
        return None
    # A client's settings are no shell, so `~` arrives as it was typed.
    if not os.path.isdir(folder := os.path.expanduser(text)):  # noqa: PTH111, PTH112 - these cannot raise
        raise WrongOption(f"--cwd takes a folder that exists, not {text!r}.")
    return Path(folder).resolve()


def read_sandbox(text: str) -> Sandbox:
    if text not in (modes := get_args(Sandbox)):
        raise WrongOption(f"--sandbox takes one of {', '.join(modes)}, not {text!r}.")
    return cast(Sandbox, text)


def read_run_id(text: str | None) -> str | None:
    try:
        if text is not None:
            run_ids.named(text)
    except CallError as error:
        raise WrongOption(f"--run-id: {error}") from None
    return text


def read_call_seconds(text: str) -> float:
    with suppress(ValueError):
        if _SHORTEST_CALL <= (seconds := float(text)) <= _LONGEST_CALL:
            return seconds
    raise WrongOption(f"--call-seconds takes {_SHORTEST_CALL} to {_LONGEST_CALL} seconds, not {text!r}.")
