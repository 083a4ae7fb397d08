"""What a child's turn came to."""

from typing import Literal, Self

from ..config.models import Model

Outcome = Literal["completed", "max-tokens", "failed", "budget", "restart"]


class Usage(Model):
    """Tokens. `input` includes those read from or written to a cache."""

    input: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: Self) -> "Usage":
        return Usage(input=self.input + other.input, output=self.output + other.output)


class Report(Model):
    """One result. Only with the outcome `completed` is `text` a whole answer."""

    outcome: Outcome
    text: str = ""
    cause: str | None = None
    structured: bool = False
    """Whether the whole text is JSON that matches the template's schema."""
    route: str | None = None
    moved_from: tuple[str, ...] = ()
    """Routes of the pool that this turn left because their quota was spent."""
    usage: Usage = Usage()
    seconds: float = 0
    whole_text_file: str | None = None
    """Set when `text` was cut for its size."""
