"""What we lay over the user's own Codex settings, so that they can narrow a child and never widen it."""

import copy
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...sandbox import Found
from ..base import Request

Json = dict[str, Any]

# Each of these features would run turns that we do not see. A model's metadata outranks `features.multi_agent` alone.
_DELEGATION = ("multi_agent", "multi_agent_v2", "goals", "memories")
# What these features start or reach is outside Codex's sandbox.
_UNCONFINED = ("hooks", "plugins", "apps", "browser_use", "computer_use", "skill_mcp_dependency_install")
# Unless they are granted, Codex keeps these paths read-only, and leaves an empty folder for each.
_PROTECTED = (".git", ".agents", ".aws", ".codex")
_DENIALS = ("deny", "none")


def fixed(request: Request) -> Json:
    """Overrides for the command line."""
    settings: Json = {"agents.enabled": False, "check_for_update_on_startup": False}
    # A login shell would set PATH anew, and lose the programs that the user's own shell has.
    settings["allow_login_shell"] = False
    if request.provider:
        # Codex refuses a turn in a thread whose provider is not that of its process.
        settings["model_provider"] = request.provider
    off: tuple[str, ...] = _DELEGATION
    if request.sandbox != "danger-full-access":
        off, settings["notify"] = (*off, *_UNCONFINED), []
    return settings | {f"features.{name}": False for name in off}


def variables(env: dict[str, str]) -> Json:
    """The overrides that give variables to the child's commands, and not to Codex, which is outside the sandbox."""
    return {f"shell_environment_policy.set.{name}": value for name, value in env.items()}


def without_own_git(request: Request, env: dict[str, str]) -> tuple[dict[str, str], Json]:
    """A variable that stops Git, and the override that takes it back for the child's commands.

    Codex runs `git status` outside its sandbox at each turn, and so any filter that the child has set up.
    """
    if request.sandbox == "danger-full-access":
        return {}, {}
    name = "GIT_CONFIG_COUNT"
    return {name: "none"}, variables({name: env.get(name, "0")})


def servers(request: Request, config: Json, given: Json) -> Json:
    """MCP servers run outside the sandbox, so a confined child keeps only those of its backend's `config`."""
    if request.sandbox == "danger-full-access":
        return {}
    # This table replaces the one on the command line, so it must repeat the servers named there.
    named: Json = {}
    for key, value in copy.deepcopy(given).items():
        *parents, last = key.split(".")
        if key.startswith("mcp_servers"):
            functools.reduce(lambda table, name: table.setdefault(name, {}), parents, named)[last] = value
    off = {name: {"enabled": False} for name in config.get("mcp_servers") or {}}
    return {"mcp_servers": off | named.get("mcp_servers", {})}


def permissions(request: Request, config: Json, origins: Json, unreadable: Path, found: Found) -> Json | None:
    """The child's permission profile, or None if nothing limits it. `unreadable` is any folder to deny."""
    profiles = list(_lineage(config))
    denied = _denied(profiles)
    if request.sandbox == "danger-full-access" and not (denied or found.marks):
        return None
    # A command that a saved rule allows runs outside the sandbox, unless that would lift a ban on reading.
    filesystem = {**_granted(request), **_hiding(request, found), **denied, str(unreadable): "deny"}
    online = request.sandbox == "danger-full-access" or not _offline(config, origins, profiles)
    return {"filesystem": filesystem, "network": {"enabled": online}}


def guarded(request: Request) -> list[Path]:
    """The folders in which a child could save settings that Codex would load. Codex makes any that is missing."""
    root, cwd = request.writable_root.resolve(), request.cwd.resolve()
    folders = (folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root))
    return [folder / ".codex" for folder in folders if request.sandbox == "workspace-write"]


def _granted(request: Request) -> Json:
    if request.sandbox == "read-only":
        return {":root": "read"}
    if request.sandbox == "danger-full-access":
        return dict.fromkeys([":root", *(f"/{name}" for name in _PROTECTED)], "write")
    root = request.writable_root.resolve()
    # A link may lead out of the workspace.
    opened = [root / name for name in _PROTECTED if not (root / name).is_symlink()]
    written = dict.fromkeys([":tmpdir", *map(str, [root, *opened])], "write")
    return {":root": "read", **written, **dict.fromkeys(map(str, guarded(request)), "read")}


def _hiding(request: Request, found: Found) -> Json:
    """Each folder above a hidden file is granted by itself, which makes it a mount point that cannot be renamed."""
    writable = [str(request.writable_root.resolve())] if request.sandbox == "workspace-write" else []
    pinned = dict.fromkeys(found.movable(writable), "write") | dict.fromkeys(found.guarded_in(writable), "read")
    sockets = found.shut_sockets(full_access=request.sandbox == "danger-full-access")
    return pinned | dict.fromkeys([*found.without_exceptions(), *(it for it in sockets if not found.hides(it))], "deny")


def _lineage(config: Json) -> Iterator[Json]:
    """The user's own permission profile, then those that it extends."""
    profiles, name = dict(config.get("permissions") or {}), config.get("default_permissions")
    while profile := profiles.pop(name, None):
        yield profile
        name = profile.get("extends")


def _denied(profiles: list[Json]) -> Json:
    denied: Json = {}
    for profile in reversed(profiles):
        for path, access in (profile.get("filesystem") or {}).items():
            if isinstance(access, dict):
                inner = {name: "deny" for name in access if access[name] in _DENIALS}
                if inner and denied.get(path) != "deny":
                    denied[path] = denied.get(path, {}) | inner
            # A profile that denies the root lists what it needs instead, and those grants are not taken over.
            elif access in _DENIALS and path not in (":root", "/"):
                denied[path] = "deny"
    return denied


def _offline(config: Json, origins: Json, profiles: list[Json]) -> bool:
    """Whether the user has limited the network, which is not the same as leaving Codex's default."""
    if "sandbox_workspace_write.network_access" in origins and not config["sandbox_workspace_write"]["network_access"]:
        return True
    networks = [profile.get("network") or {} for profile in profiles]
    return any(network.get("enabled") is False or network.get("domains") for network in networks)
