"""A tool call and its answer."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from ..core.children.child import Caller
from ..core.config.models import Model
from ..core.config.validation import parse
from ..core.errors import CallError, ConfigError

A = TypeVar("A", bound="Arguments")


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)


class Call(Model):
    key: str
    """Minted by the bridge, and the same when it repeats the call after our crash."""
    action: str
    arguments: Any = None
    caller: Caller

    def parsed(self, shape: type[A]) -> A:
        """The host does not validate arguments."""
        try:
            return parse(shape, self.arguments or {})
        except ConfigError as error:
            found = "; ".join(str(problem)[:300] for problem in error.problems[:8])
            takes = ", ".join(shape.model_fields) or "nothing"
            raise CallError(f"Wrong arguments, so nothing was done. {found}. This tool takes: {takes}.") from None


@dataclass(frozen=True)
class Answer:
    value: Any
    text: str
    """What the model reads."""
    meta: dict[str, Any] = field(default_factory=dict)
    """Logged with the result, and never shown to the model."""
