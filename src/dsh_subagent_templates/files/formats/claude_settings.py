"""The guards in Claude Code's `settings.json`. Those of all files add up."""

from functools import partial
from pathlib import PurePath

from . import abilities, claude_tools, guards, path_guards
from .draft import Draft

_READERS = ("Read", "Grep", "Glob")
_WRITERS = ("Edit", "Write", "MultiEdit")
_WHY = {"deny": "DSH cannot deny part of a tool", "ask": "a template cannot ask first"}


def apply(draft: Draft) -> None:
    files = [draft.beside(settings) for settings in draft.settings]
    for file in files:
        _rules(file.within("permissions"))
        _servers_and_skills(file)
        # An agent's own mode replaces the default, but a project cannot lift what the user has set.
        if "permissionMode" not in draft.fields or (file.definition.trusted and not draft.trusted):
            _default_mode(file.within("permissions"))
        _bounds(file.within("permissions"))
        if not _hooks_are_off(file, files):
            guards.deny_hooked(file, "PreToolUse", partial(claude_tools.withheld, file))
    sandboxes = [file.within("sandbox") for file in files]
    sandboxes = sandboxes if any(it.fields.get("enabled") for it in sandboxes) else []
    for sandbox in sandboxes:
        _sandbox(sandbox)
    for sandbox in sandboxes:
        filesystem = sandbox.within("filesystem")
        path_guards.protect(filesystem, "denyWrite", _sandbox_paths(filesystem, guards.texts(filesystem, "denyWrite")))
    for file in files:
        _protect_written(file.within("permissions"))


def parsed_rules(permissions: Draft, key: str) -> list[tuple[str, str]]:
    """Each rule's tool, and what it says in brackets. That is empty for a rule about the whole tool."""
    split = (rule.removesuffix(")").partition("(") for rule in guards.texts(permissions, key))
    return [(name.strip(), "" if scope.strip() in ("*", "**") else scope.strip()) for name, _, scope in split]


def _rules(permissions: Draft) -> None:
    for key, why in _WHY.items():
        narrowed = []
        for name, scope in parsed_rules(permissions, key):
            if scope and name in _READERS:
                path_guards.hide(permissions, key, _rule_paths(permissions, scope))
            elif scope and name in ("Agent", "Task") and ":" not in scope:
                if abilities.matches(permissions.template["name"], scope):
                    permissions.skip("info", key, f"`{scope}` is not loaded, because it is turned off")
            elif not (scope and name in _WRITERS) and (tools := _ruled(permissions, name)):
                permissions.deny(tools)
                narrowed += [name] if scope or key == "ask" else []
        guards.take_away(permissions, key, narrowed, why, "remove the rule")


def _ruled(draft: Draft, name: str) -> list[str]:
    """In these rules `Edit` stands for every tool that changes a file, and `Read` for every tool that shows one."""
    also = {"Edit": abilities.WRITE.grants, "Read": abilities.GREP.grants}
    return [*claude_tools.withheld(draft, name), *also.get(name, ())]


def _protect_written(permissions: Draft) -> None:
    for key in _WHY:
        scopes = [scope for name, scope in parsed_rules(permissions, key) if scope and name in _WRITERS]
        path_guards.protect(permissions, key, [path for scope in scopes for path in _rule_paths(permissions, scope)])


def _default_mode(permissions: Draft) -> None:
    mode = permissions.fields.get("defaultMode")
    if mode in ("plan", "dontAsk"):
        permissions.confine("read-only")
        remedy = "give an agent that should write its own `permissionMode`"
        permissions.warn("defaultMode", f"`{mode}` runs read-only: {remedy}")
    elif mode == "acceptEdits":
        permissions.confine("workspace-write")


def _bounds(permissions: Draft) -> None:
    if permissions.fields.get("blockWritesOutsideWorkingDirectories"):
        permissions.confine("workspace-write")
    if permissions.fields.get("blockReadsOutsideWorkingDirectories"):
        guards.keep_reading_inside(permissions, "blockReadsOutsideWorkingDirectories")


def _hooks_are_off(file: Draft, files: list[Draft]) -> bool:
    """Whether `disableAllHooks` covers this file's hooks. A project cannot switch off the user's."""
    switches = [it for it in files if "disableAllHooks" in it.fields]
    own = [it for it in switches if it.definition.trusted or not file.definition.trusted]
    return bool(own) and own[-1].fields["disableAllHooks"] is True and switches[-1].fields["disableAllHooks"] is True


def _servers_and_skills(file: Draft) -> None:
    def named(key: str) -> list[str]:
        return [
            str(it["serverName"]) for it in guards.entries(file, key) if isinstance(it, dict) and "serverName" in it
        ]

    guards.deny_servers(file, [*guards.texts(file, "disabledMcpjsonServers"), *named("deniedMcpServers")])
    if "allowedMcpServers" in file.fields:
        guards.only_servers(file, named("allowedMcpServers"))
    if {"off", "user-invocable-only"} & set(map(str, file.within("skillOverrides").fields.values())):
        file.deny(abilities.SKILL.withholds)
        guards.take_away(file, "skillOverrides", ["Skill"], "a template cannot turn off only some skills")


def _sandbox(sandbox: Draft) -> None:
    sandbox.confine("workspace-write")
    filesystem, credentials, network = map(sandbox.within, ("filesystem", "credentials", "network"))
    path_guards.hide(filesystem, "denyRead", _sandbox_paths(filesystem, guards.texts(filesystem, "denyRead")))
    files = [str(it.get("path", "") if isinstance(it, dict) else it) for it in guards.entries(credentials, "files")]
    path_guards.hide(credentials, "files", _sandbox_paths(credentials, files))
    if credentials.fields.get("envVars"):
        guards.keep_variables(credentials, "envVars")
    limits = ("deniedDomains", "strictAllowlist", "httpProxyPort", "socksProxyPort")
    if network.fields.get("allowedDomains", ["*"]) != ["*"] or any(map(network.fields.get, limits)):
        guards.keep_off_network(sandbox, "network")
    elif sandbox.fields.get("enabled"):
        sandbox.warn("enabled", "DSH's sandbox stands in. It limits writing, but does not ask before a new host")


def _base(draft: Draft) -> PurePath:
    return draft.definition.project or draft.path.parent


def _rule_paths(draft: Draft, path: str) -> list[str]:
    """In a rule, `//a` starts from the root, `/a` from the settings' own folder, and `a/**` is any folder `a`."""
    if path.startswith("//"):
        return [path[1:], *([path[2:]] if path.startswith("//**/") else ())]
    if path.startswith("/"):
        return path_guards.below(draft, _base(draft), path[1:])
    name = path.removesuffix("/**").removesuffix("/")
    return [path if "/" in name or name in ("~", ".") else name]


def _sandbox_paths(draft: Draft, paths: list[str]) -> list[str]:
    """Here `/a` starts from the root, and a relative path from the settings' own folder."""
    found = []
    for path in paths:
        if path.startswith(("/", "~")):
            found.append(path[1:] if path.startswith("//") else path)
        else:
            found += [path] if path.startswith("**/") else path_guards.below(draft, _base(draft), path)
    return found
