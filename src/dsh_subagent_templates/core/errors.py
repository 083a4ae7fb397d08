"""Errors, split by who can mend them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Problem:
    """One finding about the configuration or a template file. The message includes the remedy."""

    message: str
    severity: Literal["error", "warning", "info"] = "error"
    path: tuple[str | int, ...] = ()
    file: str | None = None
    line: int | None = None
    code: str = field(default="", kw_only=True, compare=False)
    """Names the kind of problem, for programs and translations. A rare one may have none."""
    values: Mapping[str, str] = field(default_factory=dict, kw_only=True, compare=False)
    """What the message was filled in with."""

    @property
    def key(self) -> str:
        """The path as users write it, such as `templates[0].toolFilter`."""
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).lstrip(".")

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (place, self.key, self.message) if part)


class SubagentError(Exception):
    """Base of this package's errors. The message is written for whoever has to act on it."""


class ConfigError(SubagentError):
    """The configuration is wrong."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


class CallError(SubagentError):
    """A call was refused, and changed nothing."""

    def __init__(self, *args: object, code: str = "", subject: str = "") -> None:
        """As with a `Problem`, `code` names the kind for translations, and `subject` is what they fill in."""
        super().__init__(*args)
        self.code, self.subject = code, subject


class HostError(SubagentError):
    """DSH refused a request, failed to start or went away."""


HALF_WRITTEN_PROFILE = "config file must be a top-level array"
"""DSH rewrites a file of its profile at each start, so a second one that starts just then may find it empty."""


class StoreError(SubagentError):
    """The database cannot be used."""
