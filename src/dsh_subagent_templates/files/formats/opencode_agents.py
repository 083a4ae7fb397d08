"""Gathers the definitions of each OpenCode agent: its Markdown files, and its tables in `opencode.json`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from . import opencode
from .definition import Definition, Include
from .merged_agent import MergedAgent, declared, refused


def agents(
    files: Sequence[Definition], broken: Sequence[str], settings: Sequence[Definition], include: Include
) -> Iterator[MergedAgent]:
    """Each agent with all its definitions. `broken` are the agent files that could not be parsed."""
    by_name: dict[str, list[Definition]] = {}
    for file in files:
        by_name.setdefault(opencode.name_of(file), []).append(file)
    for found in (it for file in settings for key in ("agent", "agents") for it in declared(file, key)):
        if isinstance(found, MergedAgent):
            yield found
        else:
            by_name.setdefault(found[0], []).append(found[1])
    unknown = {opencode.name_from_path(PurePath(file)): file for file in broken}
    for name, definitions in by_name.items():
        definitions.sort(key=lambda definition: definition.rank)
        main = next((it for it in reversed(definitions) if not it.at), definitions[-1])
        involved = list(dict.fromkeys(definition.file for definition in definitions))
        if name in unknown:
            message = f"not loaded, because {unknown[name]} also defines this agent and may restrict it: mend that file"
            yield replace(refused(main, message), files=involved)
        else:
            yield MergedAgent(main, involved, partial(opencode.read, definitions=definitions, include=include))
