"""Settles a child's equipment at the call, and hands it out whenever the child runs."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...backends import Tool
from ...core import limits, tool_names
from ...core.children.child import Caller, Child, Spec
from ...core.children.equipment import Equipment, Skill
from ...core.children.scope import denies
from ...core.config.catalog import Entry
from ...core.config.equipment import equipment_problems
from ...core.dsh_tools import ESCAPES, NATIVE_DELEGATION, PRESET_TOOLS
from ...core.errors import CallError
from ...core.wording import equipment_wording as wording
from ...equipment.foreign_skills import foreign_skills
from ...equipment.memory import Memory, project_of
from ...files.syntax.document import FileEntry
from ...host import methods
from ...host.client import Host
from ...host.equipment_protocol import SkillQuery
from ...store import Store
from .settings import Settings

_BUILT_IN = frozenset(
    {*tool_names.RESERVED, *ESCAPES, *NATIVE_DELEGATION} | {tool_names.OUTSIDE_ACTIVITY, *tool_names.MCP_RESOURCES}
).union(*PRESET_TOOLS.values())


@dataclass
class Equipping:
    _host: Host
    _store: Store
    _settings: Settings
    _functions: Mapping[str, Tool]
    """Those of the program that started DSH."""
    _briefings: dict[str, str] = field(default_factory=dict)

    async def settle(self, entry: Entry, spec: Spec, caller: Caller, top: str) -> Spec:
        """Refuses what cannot be had, before anything is spent. `top` is the first session of the caller's tree."""
        template = spec.template
        if not template.is_equipped:
            return spec
        for problem in equipment_problems(template, self._settings.config, trusted=True):
            raise CallError(f"Template `{template.id}` cannot be used: {problem}")
        if lack := self.lack(spec) or await self._shadowing(spec):
            raise CallError(f"Template `{template.id}` {lack}")
        # Below a child, the caller's root may be a checkout.
        run = self._store.runs.get(top) if top != caller.id else None
        workspace = run.cwd if run else caller.root
        # Its own checkout is not made yet, and no checkout has the skills that Git ignores.
        folders = [spec.isolation.source if spec.isolation else spec.cwd, caller.root, workspace]
        skills, missing = await self._skills(entry, spec, list(dict.fromkeys(folders)))
        project = str(project_of(Path(workspace))) if template.memory == "project" else None
        spec = spec.model_copy(update={"equipment": Equipment(skills=skills, missing_skills=missing, project=project)})
        if memory := self._memory(spec):
            memory.read()
        return spec

    def lack(self, spec: Spec) -> str | None:
        """Functions belong to a process, and a child may be resumed in another."""
        missing = [name for name in spec.template.functions or () if name not in self._functions]
        return wording.missing_functions(missing, self._functions) if missing else None

    def tools(self, spec: Spec) -> tuple[Tool, ...]:
        if spec.equipment is None:
            return ()
        functions = (self._functions.get(name) for name in dict.fromkeys(spec.template.functions or ()))
        tools = [*functions, memory.tool if (memory := self._memory(spec)) else None]
        return tuple(tool for tool in tools if tool and not denies(spec.template.tool_filter, tool.name))

    async def use(self, session: str, name: str, arguments: str) -> str:
        """Run a child's function or its memory tool, on arguments in JSON."""
        child = self._store.children.get(session)
        tools = self.tools(child.spec) if child and not child.deleted else ()
        if (tool := next((tool for tool in tools if tool.name == name), None)) is None:
            raise CallError(f"This session does not have the tool `{name}`.")
        try:
            return await tool.call(json.loads(arguments))
        except RecursionError:
            raise CallError("Wrong arguments, so nothing was done: they are nested too deeply.") from None

    def briefing(self, child: Child) -> str | None:
        """Its skills and notes. They stay the same until `forget`, or each sibling's note would spoil its cache."""
        if (equipment := child.spec.equipment) is None:
            return None
        if child.id not in self._briefings:
            parts = [wording.skills(equipment.skills), self._notes(child.spec)]
            self._briefings[child.id] = "\n\n".join(filter(None, parts))
        return self._briefings[child.id] or None

    def forget(self, session: str) -> None:
        self._briefings.pop(session, None)

    def _memory(self, spec: Spec) -> Memory | None:
        if not (spec.template.memory and spec.equipment):
            return None
        return Memory.of(self._store.home, spec.template.id, spec.equipment.project)

    def _notes(self, spec: Spec) -> str:
        if (memory := self._memory(spec)) is None:
            return ""
        try:
            text = memory.read()
        except CallError as error:
            return f"# Memory\n\n{error} Say so in your answer."
        writable = not denies(spec.template.tool_filter, tool_names.MEMORY)
        return wording.notes(text, for_project=spec.template.memory == "project", writable=writable)

    async def _shadowing(self, spec: Spec) -> str | None:
        """DSH would let a function replace a tool of the same name, and say nothing."""
        if not (names := spec.template.functions):
            return None
        taken = {*_BUILT_IN, self._settings.config.tool_name, *await self._host.tool_names(spec.preset)}
        if spec.template.memory:
            taken.add(tool_names.MEMORY)
        name = next((name for name in names if name in taken or name.startswith(tool_names.MCP_PREFIX)), None)
        return name and f"cannot have the function `{name}`, as another tool has that name. Rename the function."

    async def _skills(self, entry: Entry, spec: Spec, folders: list[str]) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
        """Those found, and the names of the others."""
        template = spec.template
        if not (names := list(dict.fromkeys(template.skills or ()))):
            return (), ()
        format_ = entry.format if isinstance(entry, FileEntry) else "dsh"
        found: dict[str, Skill] = {}
        if format_ != "dsh":
            at_home = await asyncio.to_thread(foreign_skills, format_, names, [*map(Path, folders)])
            found = {skill.name: skill for skill in at_home}
        if wanted := [name for name in names if name not in found]:
            query = SkillQuery(names=wanted, folders=folders, preset=spec.preset)
            answer = await methods.SKILLS_READ.ask(self._host.call, query)
            found |= {skill.name: skill for skill in answer.found}
            # Another tool's agent runs without them at home, so here it runs too, and its reports say what it lacked.
            if format_ == "dsh" and (missing := [name for name in names if name not in found]):
                raise CallError(f"Template `{template.id}` {wording.unknown_skills(missing, answer.known)}")
        if sum(len(skill.text.encode()) for skill in found.values()) > limits.SKILLS_BYTES:
            limit = limits.SKILLS_BYTES >> 10
            raise CallError(f"The skills of template `{template.id}` are over {limit} KiB together: name fewer.")
        return tuple(found[name] for name in names if name in found), tuple(n for n in names if n not in found)
