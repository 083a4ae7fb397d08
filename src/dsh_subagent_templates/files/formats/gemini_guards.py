"""The guards in Gemini CLI's `settings.json`, policy files and `.geminiignore`. Those of all files add up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import abilities, gemini_tools, guards, path_guards, tool_list
from .draft import Draft
from .gemini_tools import EXAMPLE, TOOLS

_UNCONDITIONAL = frozenset({"toolName", "mcpName", "decision", "priority", "name", "subagent", "allowRedirection"})


@dataclass(frozen=True)
class _Rule:
    source: Draft
    name: str
    """One tool, or a pattern."""
    fields: dict[str, Any]

    @property
    def is_whole(self) -> bool:
        return self.fields.keys() <= _UNCONDITIONAL | {"deny_message", "denyMessage"}

    @property
    def priority(self) -> float:
        priority = self.fields.get("priority")
        return priority if isinstance(priority, int | float) else 0


def apply(draft: Draft) -> None:
    files = [draft.beside(settings) for settings in draft.settings]
    for file in files:
        _tools(file.within("tools"), "exclude", "core")
        _tools(file, "excludeTools", "coreTools")  # as the older, flat settings have them
        _sandbox(file)
        _servers_and_skills(file)
        if file.within("hooksConfig").fields.get("enabled") is not False:
            guards.deny_hooked(file, "BeforeTool", gemini_tools.withheld)
        path_guards.hide_ignored(file)
    _policies([rule for file in files if file.path.suffix == ".toml" for rule in _rules(file)])


def _tools(tools: Draft, excluding: str, listing: str) -> None:
    for key, why in ((excluding, "DSH cannot deny part of a tool"), ("confirmationRequired", "a template cannot ask")):
        rules = [rule for rule in tool_list.rules_of(tools, key, EXAMPLE) or [] if gemini_tools.withheld(rule[0])]
        tools.deny(tool for name, _ in rules for tool in gemini_tools.withheld(name))
        guards.take_away(tools, key, [name for name, scope in rules if scope or key != excluding], why)
    if (core := tool_list.rules_of(tools, listing, EXAMPLE)) is not None:
        whole = {gemini_tools.ability(name) for name, scope in core if not scope}
        kept = {tool for ability in whole if ability for tool in ability.grants}
        tools.deny(tool for it in TOOLS.values() if it not in whole for tool in it.withholds if tool not in kept)
        tools.say("info", listing, "the other tools, and those allowed only in part, are denied")


def _sandbox(file: Draft) -> None:
    general, tools, security = map(file.within, ("general", "tools", "security"))
    if general.fields.get("defaultApprovalMode") == "plan":
        file.confine("read-only")
        general.warn("defaultApprovalMode", f"`plan` runs read-only: remove that, {guards.OWN_TEMPLATE}")
    sandbox = tools.fields.get("sandbox", file.fields.get("sandbox"))
    options = sandbox if isinstance(sandbox, dict) else {"enabled": sandbox}
    if options.get("enabled", True) or security.fields.get("toolSandboxing"):
        file.confine("workspace-write")
        if False in (tools.fields.get("sandboxNetworkAccess"), options.get("networkAccess")):
            guards.keep_off_network(file, "tools")
    redaction = security.within("environmentVariableRedaction")
    if redaction.fields.get("blocked") or security.fields.get("blockedEnvironmentVariables"):
        guards.keep_variables(file, "security")


def _servers_and_skills(file: Draft) -> None:
    mcp, skills = file.within("mcp"), file.within("skills")
    guards.deny_servers(file, guards.texts(mcp, "excluded"))
    if allowed := guards.texts(mcp, "allowed"):
        guards.only_servers(file, allowed)
    for name in file.within("mcpServers").fields:
        server = file.within("mcpServers", name)
        file.deny(f"mcp__{name}__{tool}" for tool in guards.texts(server, "excludeTools"))
        guards.deny_servers(file, [name] if "includeTools" in server.fields else [])
    if skills.fields.get("enabled") is False or skills.fields.get("disabled"):
        file.deny(abilities.SKILL.withholds)
        file.say("info", "skills", "all skills are denied")


def _rules(file: Draft) -> Iterator[_Rule]:
    """The rules that can apply to this agent. A safety checker counts as a rule that denies."""
    for fields in (it for key in ("rule", "safety_checker") for it in guards.entries(file, key)):
        if not isinstance(fields, dict):
            file.refuse("rule", "must be tables, each written [[rule]]")
        elif fields.get("modes") != ["plan"] and fields.get("subagent") in (None, file.template["name"]):
            is_command = fields.keys() & {"commandPrefix", "commandRegex"}
            named = fields.get("toolName") or ("run_shell_command" if is_command else "*")
            server = fields.get("mcpName")
            for name in named if isinstance(named, list) else [named]:
                yield _Rule(file, f"mcp__{server}__{name}" if server else str(name), fields)


def _policies(rules: list[_Rule]) -> None:
    """Denies each tool that a rule forbids or asks about, unless a rule of higher priority allows all of that tool."""
    allowing = [rule for rule in rules if rule.fields.get("decision") == "allow" and rule.is_whole]
    narrowed: dict[str, list[_Rule]] = {}
    for rule in (rule for rule in rules if rule.fields.get("decision") != "allow"):
        # The user's rules and the project's do not lift each other.
        peers = [it for it in allowing if it.source.definition.trusted == rule.source.definition.trusted]
        lifted = {it.name for it in peers if it.priority > rule.priority}
        if lifted & {"*", rule.name}:
            continue
        if rule.name == "*" and lifted:
            rule.source.keep_only(tool for name in lifted if (it := gemini_tools.ability(name)) for tool in it.grants)
        else:
            rule.source.deny(gemini_tools.withheld(rule.name))
        if gemini_tools.withheld(rule.name) and not (rule.is_whole and rule.fields.get("decision") == "deny"):
            narrowed.setdefault(rule.source.file, []).append(rule)
    for found in narrowed.values():
        why = "a template cannot ask first, nor deny part of a tool"
        guards.take_away(found[0].source, "rule", [rule.name for rule in found], why, "remove the rule")
