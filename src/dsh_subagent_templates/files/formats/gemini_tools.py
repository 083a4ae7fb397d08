"""What Gemini CLI's tool names mean in DSH."""

from . import abilities
from .abilities import Ability

EXAMPLE = "read_file, grep_search"
TOOLS = {
    "read_file": abilities.READ,
    "read_many_files": abilities.READ,
    "write_file": abilities.WRITE,
    "replace": abilities.EDIT,
    "glob": abilities.GLOB,
    "list_directory": abilities.GLOB,
    "grep_search": abilities.GREP,
    "search_file_content": abilities.GREP,
    "run_shell_command": abilities.BASH,
    "web_fetch": abilities.FETCH,
    "google_web_search": abilities.SEARCH,
    "write_todos": abilities.TODO,
    "activate_skill": abilities.SKILL,
    "ask_user": abilities.QUESTION,
    "exit_plan_mode": Ability(("exit_plan_mode",)),
    "list_mcp_resources": Ability(("list_mcp_resources",), ("list_mcp_resource_templates",)),
    "read_mcp_resource": Ability(("read_mcp_resource",)),
    "complete_task": Ability(()),
}
# Settings may call a tool by these names too.
_CLASS_NAMES = {
    "ReadFileTool": "read_file",
    "ReadManyFilesTool": "read_many_files",
    "WriteFileTool": "write_file",
    "EditTool": "replace",
    "GlobTool": "glob",
    "LSTool": "list_directory",
    "GrepTool": "grep_search",
    "ShellTool": "run_shell_command",
    "WebFetchTool": "web_fetch",
    "WebSearchTool": "google_web_search",
}


def ability(name: str) -> Ability | None:
    if name.startswith("mcp__"):
        return Ability((name,))
    if name.startswith("mcp_"):
        return Ability(abilities.mcp_tools(name.removeprefix("mcp_")) or (f"mcp__{name[4:]}__*",))
    if "__" in name:
        return Ability((f"mcp__{name}",))
    return TOOLS.get(_CLASS_NAMES.get(name, name.casefold()))


def withheld(name: str) -> list[str]:
    """The tools to deny for a name, which may hold `*`."""
    if name == "*":
        return [name]
    if found := ability(name):
        return list(found.withholds)
    return [tool for known, it in TOOLS.items() if abilities.matches(known, name) for tool in it.withholds]
