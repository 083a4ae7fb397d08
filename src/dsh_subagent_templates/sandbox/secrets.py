"""Where keys, logins and the transcripts of other sessions are kept, which no child may read."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ..core.hiding import literal
from . import spills, ssh_config
from .keeper.hidden import SSH_AGENT, Hidden
from .tool_settings import TOOLS, Settings, Tool

Variables = tuple[tuple[str, str], ...]

# A place starts with the variable that names its folder.
_DEFAULTS = {
    "XDG_CONFIG_HOME": "HOME/.config",
    "XDG_DATA_HOME": "HOME/.local/share",
    "DSH_HOME": "HOME/.dsh",
    "CLAUDE_CONFIG_DIR": "HOME/.claude",
    "CODEX_HOME": "HOME/.codex",
    "GEMINI_CLI_HOME": "HOME",
    "CLOUDSDK_CONFIG": "XDG_CONFIG_HOME/gcloud",
    "AZURE_CONFIG_DIR": "HOME/.azure",
    "DOCKER_CONFIG": "HOME/.docker",
    "GH_CONFIG_DIR": "XDG_CONFIG_HOME/gh",
    "GNUPGHOME": "HOME/.gnupg",
    "XDG_CACHE_HOME": "HOME/.cache",
    "HF_HOME": "XDG_CACHE_HOME/huggingface",
    "CARGO_HOME": "HOME/.cargo",
    "COMPOSER_HOME": "HOME/.composer",
    "GRADLE_USER_HOME": "HOME/.gradle",
}
_LOGINS = {
    "dsh|deepseek-harness": """
        DSH_HOME/.credentials.yaml* DSH_HOME/.env DSH_HOME/cordis.patch.yml DSH_HOME/profiles/*/cordis.patch.yml
        DSH_HOME/subagent-templates DSH_HOME/subagent-backends/*/home/.credentials.yaml
        DSH_HOME/sessions DSH_HOME/storages
        DSH_HOME/subagent-backends/*/home/sessions DSH_HOME/subagent-backends/*/home/storages
        DSH_HOME/subagent-backends/*/home/subagent-templates
    """,
    "claude": """
        CLAUDE_CONFIG_DIR/.credentials.json CLAUDE_CONFIG_DIR/settings.json CLAUDE_CONFIG_DIR/.claude.json*
        CLAUDE_CONFIG_DIR/backups HOME/.claude.json*
        CLAUDE_CONFIG_DIR/projects CLAUDE_CONFIG_DIR/history.jsonl CLAUDE_CONFIG_DIR/file-history
        CLAUDE_CONFIG_DIR/paste-cache CLAUDE_CONFIG_DIR/debug
    """,
    "codex": """
        CODEX_HOME/auth.json CODEX_HOME/.credentials.json CODEX_HOME/config.toml CODEX_HOME/secrets
        CODEX_HOME/sessions CODEX_HOME/archived_sessions CODEX_HOME/*.jsonl CODEX_HOME/*.sqlite* CODEX_HOME/log
        CODEX_HOME/memories
    """,
    "gemini": """
        GEMINI_CLI_HOME/.gemini/*cred*.json GEMINI_CLI_HOME/.gemini/*-tokens*.json GEMINI_CLI_HOME/.gemini/.env
        GEMINI_CLI_HOME/.gemini/tmp GEMINI_CLI_HOME/.gemini/history
    """,
    "qwen": """
        HOME/.qwen/*cred*.json HOME/.qwen/*-tokens*.json HOME/.qwen/settings.json HOME/.qwen/.env
        HOME/.qwen/tmp HOME/.qwen/projects
    """,
    "opencode": """
        XDG_DATA_HOME/opencode/*auth.json XDG_DATA_HOME/opencode/*.db* XDG_DATA_HOME/opencode/storage
        XDG_DATA_HOME/opencode/tool-output XDG_DATA_HOME/opencode/snapshot XDG_DATA_HOME/opencode/log
    """,
    "copilot": """
        XDG_CONFIG_HOME/github-copilot HOME/.copilot/config.json
        HOME/.copilot/*session-state HOME/.copilot/*.db* HOME/.copilot/logs
    """,
    "cursor": "XDG_CONFIG_HOME/cursor/auth.json HOME/.cursor/mcp.json HOME/.cursor/chats HOME/.cursor/projects",
}
"""By a pattern for the name of the agent's program."""
_KEYS = """
    HOME/.ssh GNUPGHOME/private-keys-v1.d HOME/.git-credentials XDG_CONFIG_HOME/git/credentials GH_CONFIG_DIR/hosts.yml
    HOME/.aws AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS
    AZURE_CONFIG_DIR HOME/.kube KUBECONFIG DOCKER_CONFIG/config.json HOME/.oci HOME/.aliyun HOME/.tccli HOME/.boto
    HOME/.s3cfg XDG_CONFIG_HOME/doctl XDG_CONFIG_HOME/rclone HOME/.terraform.d/credentials.tfrc.json HOME/.vault-token
    HOME/.pypirc HOME/.pgpass HOME/.gem/credentials XDG_DATA_HOME/gem/credentials XDG_CONFIG_HOME/hub
    XDG_CONFIG_HOME/glab-cli XDG_CONFIG_HOME/containers/auth.json XDG_RUNTIME_DIR/containers/auth.json
    XDG_CONFIG_HOME/helm/registry/config.json XDG_CONFIG_HOME/dart/pub-credentials.json HOME/.hex/hex.config
    XDG_DATA_HOME/python_keyring HOME/.m2/settings-security.xml HOME/.ivy2/.credentials HOME/.sbt/.credentials
"""
_SERVICES = """
    ROOT/run/docker.sock XDG_RUNTIME_DIR/docker.sock HOME/.docker/run/docker.sock HOME/.docker/desktop/docker.sock
    ROOT/run/podman/podman.sock XDG_RUNTIME_DIR/podman/podman.sock ROOT/run/containerd/containerd.sock
    XDG_RUNTIME_DIR/bus XDG_RUNTIME_DIR/systemd/private ROOT/run/dbus/system_bus_socket ROOT/run/systemd/private
"""
"""Through these sockets a command could start a container or a unit outside the sandbox, or open the keyring."""
_SERVICE_ADDRESSES = ("DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS")
_PUBLIC = "HOME/.ssh/config HOME/.ssh/known_hosts HOME/.ssh/allowed_signers HOME/.ssh/*.pub HOME/.ssh/agent"
_PLACES = " ".join([*_LOGINS.values(), _KEYS])
_SETTINGS = " ".join(f"{tool.places} {tool.variable}" for tool in TOOLS)
LOCATING = frozenset({*_DEFAULTS, *(place.partition("/")[0] for place in f"{_PLACES} {_SETTINGS}".split())})
"""The variables that say where a secret is."""


def secrets(*homes: Mapping[str, str], folder: str | None = None, copies: Path | None = None) -> Hidden:
    """The usual places, those that our variables name, and those that the variables of each of `homes` name.

    A relative path in a variable counts from `folder`, where the user works. `copies` is the folder for the settings
    files that a child gets without their credentials.
    """
    hidden, ours = Hidden(), {"HOME": str(Path.home()), **os.environ}
    envs = [ours, {"HOME": ours["HOME"]}, *({**ours, **home} for home in homes)]
    locating = tuple(tuple(item for item in env.items() if item[0] in LOCATING) for env in envs)
    keys, settings = list(_secret_places(locating, folder)), list[str]()
    for home in _unique(env["HOME"] for env in envs):
        included, identities = ssh_config.files(home)
        keys += map(literal, identities)
        settings += [*_patterns(_PUBLIC, {"HOME": home}), *map(literal, included)]
    for tool, paths, is_in_use in _settings_places(locating, folder):
        files = Settings.read(tool, paths, is_in_use=is_in_use)
        keys += map(literal, files.secret)
        # No login writes to `/etc`, and a command must see the files that are replaced there.
        hidden.settings |= {it: tool.empty for it in (*paths, *files.texts) if not it.startswith("/etc/")}
        with suppress(OSError):  # on a full disk the file is hidden all the same
            hidden.stand_ins += files.stand_ins(copies) if copies else []
    if socket := ours.get(SSH_AGENT):
        hidden.ssh_agents = [(socket, f"{ours['HOME']}/.ssh")]
    hidden.services = _service_sockets(ours)
    hidden.secrets, hidden.public = _unique([*keys, *map(literal, spills.of_others())]), settings
    return hidden


def own_login(command: Iterable[str], env: Mapping[str, str]) -> list[str]:
    """The patterns of what the agent that `command` starts with `env` must read to log in and to resume."""
    names = [Path(word).name for word in command]
    own = [places for agent, places in _LOGINS.items() if any(re.match(agent, name) for name in names)]
    return _patterns(" ".join(own), {"HOME": str(Path.home()), **env})


def _service_sockets(env: Mapping[str, str]) -> list[str]:
    usual = (start + rest for start, rest in _places(_SERVICES, {**env, "ROOT": "/."}, None))
    named = (re.match(r"unix:(?://|path=)(/[^,;]+)", env.get(variable, "")) for variable in _SERVICE_ADDRESSES)
    return _unique(map(os.path.normpath, [*usual, *(address[1] for address in named if address)]))


@lru_cache(maxsize=32)
def _secret_places(envs: tuple[Variables, ...], folder: str | None) -> tuple[str, ...]:
    return tuple(path for env in envs for path in _patterns(_PLACES, dict(env), folder))


@lru_cache(maxsize=32)
def _settings_places(envs: tuple[Variables, ...], folder: str | None) -> list[tuple[Tool, tuple[str, ...], bool]]:
    """Each tool's files, and whether it reads them: by the first of `envs`, its variable's file or the usual ones."""
    found: dict[tuple[Tool, tuple[str, ...]], bool] = {}
    for number, env in enumerate(map(dict, envs)):
        env.update(ROOT="/.", MAC=f"{env['HOME']}/Library/Application Support")
        for tool in TOOLS:
            for places, is_in_use in ((tool.variable, True), (tool.places, not env.get(tool.variable))):
                if paths := tuple(os.path.normpath(start + rest) for start, rest in _places(places, env, folder)):
                    found.setdefault((tool, paths), is_in_use and number == 0)
    return [(tool, paths, is_in_use) for (tool, paths), is_in_use in found.items()]


def _patterns(places: str, env: Mapping[str, str], folder: str | None = None) -> list[str]:
    return [f"{literal(start)}{rest}" for start, rest in _places(places, env, folder)]


def _places(places: str, env: Mapping[str, str], folder: str | None) -> list[tuple[str, str]]:
    """Each as the path in a variable, and the pattern that follows it."""
    found = []
    for variable, slash, rest in (place.partition("/") for place in places.split()):
        if value := env.get(variable):
            named = filter(None, value.split(os.pathsep)) if variable == "KUBECONFIG" else [value]
            paths = (str(Path(folder or "", os.path.expanduser(it))) for it in named)  # noqa: PTH111
            found += [(path, f"{slash}{rest}") for path in paths if path.startswith("/")]
        elif variable in _DEFAULTS:
            found += [(start, f"{it}{slash}{rest}") for start, it in _places(_DEFAULTS[variable], env, folder)]
    return found


def _unique(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(paths))
