"""GitHub Copilot's custom agents, as GitHub, Copilot CLI and VS Code read them."""

import re
from functools import partial
from pathlib import PurePath

from ..syntax.document import Document
from . import abilities, equipment, tool_list
from .abilities import Ability, together
from .draft import Draft, quoted

_EFFORT_KEYS = ("reasoning-effort", "reasoningEffort")
_KEYS = (
    "name",
    "description",
    "tools",
    "agents",
    "model",
    "infer",
    "disable-model-invocation",
    "hooks",
    "skills",
    "mcp-servers",
    *_EFFORT_KEYS,
)
_IGNORED = ("argument-hint", "handoffs", "target", "metadata", "user-invocable", "user-invokable")
_SUFFIX = re.compile(r"\.(?:agent|chatmode)$", re.IGNORECASE)

_EDITING = together(abilities.WRITE, abilities.EDIT)
_SEARCHING = together(abilities.GLOB, abilities.GREP)
# GitHub's aliases, which stand for a whole group, and then the single tools of VS Code and Copilot CLI.
_NAMES: dict[Ability, tuple[str, ...]] = {
    abilities.BASH: ("execute", "shell", "bash", "powershell", "runcommands", "runinterminal"),
    abilities.READ: ("read", "notebookread", "view", "readfile"),
    _EDITING: ("edit", "multiedit", "write", "notebookedit", "editfiles", "apply_patch"),
    _SEARCHING: ("search", "grep", "glob"),
    together(abilities.FETCH, abilities.SEARCH): ("web", "websearch", "webfetch"),
    abilities.TODO: ("todo", "todowrite", "todos"),
    # `codebase` hands the model the code that it finds.
    together(abilities.READ, _SEARCHING): ("codebase",),
    abilities.WRITE: ("create", "createfile"),
    abilities.GLOB: ("filesearch", "listdirectory"),
    abilities.GREP: ("textsearch", "rg"),
    abilities.FETCH: ("fetch", "web_fetch"),
    abilities.SEARCH: ("web_search",),
    abilities.JOB_OUTPUT: ("getterminaloutput", "awaitterminal"),
    abilities.JOB_KILL: ("killterminal",),
    abilities.QUESTION: ("askquestions", "ask_user"),
    abilities.SKILL: ("skill",),
    Ability(("read_image",)): ("viewimage",),
}
_TOOLS = {name: ability for ability, names in _NAMES.items() for name in names}
_DELEGATION = ("agent", "custom-agent", "task", "runsubagent")
# Before a `/`, these name a group of VS Code's own tools. Anything else there is an MCP server.
_GROUPS = ("read", "edit", "search", "execute", "web", "agent", "vscode", "browser", "runcommands", "runtasks")


def recognises(path: PurePath, document: Document) -> bool:
    own_keys = {"infer", "disable-model-invocation", "mcp-servers", "handoffs", "target"}
    return _SUFFIX.search(path.stem) is not None or bool(document.fields.keys() & own_keys)


def read(draft: Draft) -> None:
    if _is_manual(draft):
        return
    draft.report_unused_keys(_KEYS, _IGNORED)
    name = _SUFFIX.sub("", draft.path.stem)
    draft.identify(name, draft.document.body, id_=name, description=draft.description_or_opening())
    for key in _EFFORT_KEYS:
        draft.take_effort(key)
    draft.take_model(*_models(draft))
    servers: dict[str, None] = {}
    tool_list.allow(draft, "tools", partial(_ability, draft, servers), "read, search")
    if missing := [server for server in servers if server not in draft.template.get("mcpServers", ())]:
        draft.warn("tools", f"has the tools of {quoted(missing)} only if DSH has an MCP server of that name")
    _read_to_edit(draft)
    _subagents(draft)
    for source in (draft, *map(draft.beside, draft.settings)):
        _hooks(source)
    equipment.take_skills(draft, "skills")
    equipment.take_servers(draft, "mcp-servers")


def _is_manual(draft: Draft) -> bool:
    if "disable-model-invocation" in draft.fields:
        key, manual = "disable-model-invocation", draft.flag("disable-model-invocation")
    else:
        key, manual = "infer", "infer" in draft.fields and not draft.flag("infer")
    if manual:
        draft.skip("warning", key, "not a subagent, because only a person may start it: remove this key to use it")
    return manual


def _models(draft: Draft) -> list[str]:
    """The model names, in order of preference. `GPT-5 (copilot)` names its vendor, and is `gpt-5` outside VS Code."""
    value = draft.fields.get("model")
    listed = value if isinstance(value, list) else [draft.text("model")]
    names = [name.strip() for name in listed[:20] if isinstance(name, str) and name.strip()]
    return [
        form for name in names for bare in [name.partition(" (")[0]] for form in (name, bare, bare.replace(" ", "-"))
    ]


def _ability(draft: Draft, servers: dict[str, None], name: str) -> Ability | None:
    """What a tool's name means in DSH. An MCP server in the name is added to `servers`."""
    group, slash, tool = name.rpartition("/")
    if slash and group.casefold() not in _GROUPS:
        # A group with a dot in its name is an extension of VS Code.
        if not re.fullmatch(r"[\w-]+", group):
            return None
        servers[group] = None
        return Ability((f"mcp__{group}__{tool}",))
    tool = (group if tool == "*" else tool).casefold()
    return abilities.delegation(draft.config) if tool in _DELEGATION else _TOOLS.get(tool)


def _read_to_edit(draft: Draft) -> None:
    """Adds `read`, which DSH needs before an edit, if the agent can see any file's text through `grep` anyway."""
    allowed = draft.template.get("toolFilter", {}).get("allow", [])
    if "edit" not in allowed or "read" in allowed:
        return
    if "grep" in allowed:
        draft.allow_only([*allowed, "read"])
        draft.say("info", "tools", "`read` is added, because DSH edits only a file that the agent has read")
    else:
        draft.warn("tools", "it cannot change a file, because DSH edits only one that the agent has read: add `read`")


def _subagents(draft: Draft) -> None:
    allowed = draft.fields.get("agents", "*")
    if allowed != "*" and not (isinstance(allowed, list) and "*" in allowed):
        draft.deny(abilities.delegation(draft.config).withholds)
        if allowed:
            draft.warn("agents", "it cannot delegate, because a template cannot allow only some subagents")


def _hooks(draft: Draft) -> None:
    hooks = draft.fields.get("hooks")
    if hooks and (not isinstance(hooks, dict) or any(event.casefold() == "pretooluse" for event in hooks)):
        draft.refuse("hooks", "a hook that guards every tool cannot run here: remove it to load the agent")
    elif hooks and draft.definition not in draft.settings:
        draft.warn("hooks", "ignored, because a file cannot run a command")
