"""The part of the user's own Claude Code settings that a child gets: how to log in, and what is forbidden.

Claude Code would load a file whole, with hooks, permissions and exemptions that reach past the sandbox.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...sandbox import Found
from ..base import BackendError, Request

Json = dict[str, Any]

_LOGIN = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("forceLoginMethod", "forceLoginOrgUUID", "modelOverrides"),
)
_LOGIN_VARIABLE = re.compile(
    r"(ANTHROPIC|AWS|AZURE|GOOGLE|GCLOUD|CLOUD_ML|VERTEX)_\w+|API_TIMEOUT_MS"
    r"|CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE)|SKIP_\w+_AUTH|(OAUTH|CLIENT|API_KEY)_\w+)"
)
# The way to the network, and switches that keep data at home or suit a gateway.
_OTHER_VARIABLE = re.compile(
    r"(?i:(HTTPS?|ALL|NO)_PROXY)|NODE_EXTRA_CA_CERTS|DISABLE_(TELEMETRY|ERROR_REPORTING|PROMPT_CACHING)"
    r"|CLAUDE_CODE_DISABLE_(NONESSENTIAL_TRAFFIC|EXPERIMENTAL_BETAS)"
)
_ENDPOINT = re.compile(r"ANTHROPIC_\w*BASE_URL|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE)")


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))


def for_child(request: Request, env: Mapping[str, str], hidden: Found) -> tuple[Json, dict[str, str]]:
    """The settings to start Claude Code with, and the variables to put under `env`."""
    home = home_of(env)
    user = _read(home / "settings.json")
    # Settings, each with the base of its relative paths. A project may forbid, but has no say in the login.
    sources = [(user, home.resolve())] + [
        (_read(folder / ".claude" / name), folder)
        for folder in dict.fromkeys([request.writable_root.resolve(), request.cwd.resolve()])
        for name in ("settings.json", "settings.local.json")
    ]
    root = request.writable_root.resolve()
    if request.project:  # the child can edit the copy in its checkout
        sources.append((_read(request.project / ".claude" / "settings.json"), root))
    for top in filter(None, [request.project, _main_checkout(request.project or root)]):
        local = _read(top / ".claude" / "settings.local.json")
        sources += [(local, top), (local, root)]
    rules = {
        kind: [_rule(rule, base) for found, base in sources for rule in _texts(found, "permissions", kind)]
        for kind in ("deny", "ask")
    }
    rules["deny"] += _bans(hidden)
    rules["deny"] += [_rule("Edit(/**)", Path(path)) for path in hidden.guarded_in([str(root)])]
    settings: Json = {"permissions": rules}
    if request.sandbox != "danger-full-access":
        settings["sandbox"] = hiding(_sandbox(request, sources), request, hidden)
    # The login is for the user's own endpoint, and must not be sent to one that the backend names.
    own_login = not any(_ENDPOINT.fullmatch(name) for name in env)
    if own_login:
        settings |= {key: user[key] for key in _LOGIN if key in user}
    variables = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in (_at(user, "env") or {}).items()
        if _OTHER_VARIABLE.fullmatch(name) or (own_login and _LOGIN_VARIABLE.fullmatch(name))
    }
    return settings, variables


def hiding(sandbox: Json, request: Request, hidden: Found) -> Json:
    """The settings of a sandbox that is like `sandbox`, and also keeps commands from `hidden`."""
    added, roots = {"denyRead": hidden.without_exceptions()}, [str(request.writable_root.resolve())]
    if request.sandbox == "workspace-write":  # each writable folder becomes a mount point, which cannot be renamed
        added |= {"allowWrite": hidden.movable(roots), "denyWrite": hidden.guarded_in(roots)}
    lists = sandbox["filesystem"]
    longer = {key: list(dict.fromkeys([*lists.get(key, ()), *paths])) for key, paths in added.items()}
    return sandbox | {"filesystem": lists | longer}


def _main_checkout(folder: Path) -> Path | None:
    """Where Claude Code keeps the local settings of `folder`, if that is a linked worktree."""
    try:
        own = folder / (folder / ".git").read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        common = (own / (own / "commondir").read_text(encoding="utf-8").strip()).resolve()
    except (OSError, ValueError):
        return None
    return common.parent if common.name == ".git" else None


def _sandbox(request: Request, sources: list[tuple[Json, Path]]) -> Json:
    def listed(*keys: str) -> list[tuple[str, Path]]:
        return [(text, base) for found, base in sources for text in _texts(found, "sandbox", *keys)]

    def paths(key: str) -> list[str]:
        return [path if path.startswith("~") else str(base / path) for path, base in listed("filesystem", key)]

    filesystem = {"denyRead": paths("denyRead"), "denyWrite": paths("denyWrite")}
    if request.sandbox == "read-only":
        filesystem["denyWrite"].append(str(request.cwd.resolve()))
    # A DSH child's commands reach every host, so only a list of the user's own narrows that.
    lists = (_at(found, "sandbox", "network", "allowedDomains") for found, _ in sources)
    network = {
        "allowedDomains": next((hosts for hosts in lists if isinstance(hosts, list)), ["*"]),
        "deniedDomains": [host for host, _ in listed("network", "deniedDomains")],
    }
    strict = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
    return {**strict, "filesystem": filesystem, "network": network}


def _bans(hidden: Found) -> list[str]:
    """The rules that keep Claude Code's file tools from the hidden files, and from the variables of other programs."""
    paths = map(Path, hidden.without_exceptions())
    patterns = [_rule("Read(/)", path).replace("/)", "/**)" if path.is_dir() else ")") for path in paths]
    return [*patterns, *(rule.replace("Read", "Edit", 1) for rule in patterns), "Read(//proc/**)"]


def _rule(rule: str, base: Path) -> str:
    """In a rule, `/a` starts from the folder that the settings belong to, and `//a` from the root."""
    if not re.match(r"(Read|Edit|Write)\(/(?!/)", rule):
        return rule
    pattern = re.sub(r"[\\*]", r"\\\g<0>", str(base)).replace("[", "[[]")
    return rule.replace("(", "(/" + re.sub(r"[\\()]", r"\\\g<0>", pattern), 1)


def _read(path: Path) -> Json:
    """A file that cannot be understood stops the child, which would otherwise run without its bans."""
    try:
        settings = json.loads(path.read_text(encoding="utf-8-sig").strip() or "{}")
        if not isinstance(settings, dict) or not isinstance(settings.get("env") or {}, dict):
            raise ValueError("it, and its `env`, must be objects")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise BackendError(f"{path} cannot be read ({error}): mend or remove it") from error
    return settings


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _texts(settings: Json, *keys: str) -> list[str]:
    value = _at(settings, *keys)
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
