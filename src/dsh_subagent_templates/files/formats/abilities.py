"""What other tools' tool names mean in DSH.

Allowing a name gives only the closest tool. Denying it also takes away every other tool that can do the same.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from ...core.config.models import Config
from ...core.tool_names import LIST_TEMPLATES


@dataclass(frozen=True)
class Ability:
    grants: tuple[str, ...]
    lookalikes: tuple[str, ...] = ()

    @property
    def withholds(self) -> tuple[str, ...]:
        return (*self.grants, *self.lookalikes)


READ = Ability(("read", "read_image"), ("str_replace_editor",))
WRITE = Ability(("write",), ("str_replace_editor",))
EDIT = Ability(("edit",), ("str_replace_editor",))
GLOB = Ability(("glob",))
GREP = Ability(("grep",))
BASH = Ability(("bash",), ("pwsh", "terminal_*", "run_code"))
POWERSHELL = Ability(("pwsh",))
FETCH = Ability(("web_fetch",))
SEARCH = Ability(("web_search",))
TODO = Ability(("todo_write",))
SKILL = Ability(("skill",))
QUESTION = Ability(("ask_user_question",))
JOB_OUTPUT = Ability(("job_output", "job_list"))
JOB_KILL = Ability(("job_kill",))


def together(*parts: Ability) -> Ability:
    return Ability(
        tuple(tool for part in parts for tool in part.grants), tuple(tool for part in parts for tool in part.lookalikes)
    )


def delegation(config: Config) -> Ability:
    return Ability((config.tool_name, LIST_TEMPLATES), ("workflow",))


def mcp_tools(joined: str) -> tuple[str, ...]:
    """What `server_tool` can be in DSH, given that either half may hold underscores."""
    cuts = [index for index, char in enumerate(joined) if char == "_"][:8]
    if joined.endswith("*") and not cuts:
        return (f"mcp__{joined}",)
    return tuple(f"mcp__{joined[:cut]}__{joined[cut + 1 :]}" for cut in cuts)


def matches(name: str, pattern: str) -> bool:
    """Whether `name` fits a pattern with `*` and `?`, where brackets mean only themselves."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))
