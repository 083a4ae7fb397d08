"""An agent that its tool builds from several definitions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from .definition import Definition
from .draft import Draft

_MAX_AGENTS = 500


@dataclass(frozen=True)
class MergedAgent:
    main: Definition
    """The definition that counts as the agent's source."""
    files: list[str]
    read: Callable[[Draft], None]
    """Fills in a draft of `main`."""


def refused(definition: Definition, message: str) -> MergedAgent:
    return MergedAgent(definition, [definition.file], partial(Draft.refuse, key=(), message=message))


def declared(settings: Definition, key: str) -> Iterator[tuple[str, Definition] | MergedAgent]:
    """The agents in a table of a settings file, by name, or a refusal."""
    table = settings.table(key)
    if not isinstance(settings.fields.get(key, {}), dict):
        yield refused(table, "must map each agent's name to its settings")
    elif len(table.fields) > _MAX_AGENTS:
        yield refused(table, f"has more than {_MAX_AGENTS} agents: move some to files of their own")
    else:
        yield from ((name, table.table(name)) for name, value in table.fields.items() if isinstance(value, dict))
