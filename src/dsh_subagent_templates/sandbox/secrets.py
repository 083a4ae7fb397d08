"""Where keys and logins are kept, which no child may read."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..core.hiding import literal
from . import ssh_config
from .keeper.hidden import Hidden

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
}
_LOGINS = {
    "dsh|deepseek-harness": """
        DSH_HOME/.credentials.yaml* DSH_HOME/.env DSH_HOME/cordis.patch.yml DSH_HOME/profiles/*/cordis.patch.yml
        DSH_HOME/subagent-templates DSH_HOME/subagent-backends/*/home/.credentials.yaml
        DSH_HOME/sessions DSH_HOME/storages
        DSH_HOME/subagent-backends/*/home/sessions DSH_HOME/subagent-backends/*/home/storages
    """,
    "claude": """
        CLAUDE_CONFIG_DIR/.credentials.json CLAUDE_CONFIG_DIR/settings.json CLAUDE_CONFIG_DIR/.claude.json*
        CLAUDE_CONFIG_DIR/backups HOME/.claude.json*
    """,
    "codex": "CODEX_HOME/auth.json CODEX_HOME/.credentials.json CODEX_HOME/config.toml CODEX_HOME/secrets",
    "gemini": """
        GEMINI_CLI_HOME/.gemini/*cred*.json GEMINI_CLI_HOME/.gemini/*-tokens*.json GEMINI_CLI_HOME/.gemini/.env
    """,
    "qwen": "HOME/.qwen/*cred*.json HOME/.qwen/*-tokens*.json HOME/.qwen/settings.json HOME/.qwen/.env",
    "opencode": "XDG_DATA_HOME/opencode/*auth.json",
    "copilot": "XDG_CONFIG_HOME/github-copilot HOME/.copilot/config.json",
    "cursor": "XDG_CONFIG_HOME/cursor/auth.json HOME/.cursor/mcp.json",
}
"""By a pattern for the name of the agent's program."""
_KEYS = """
    HOME/.ssh GNUPGHOME/private-keys-v1.d HOME/.git-credentials XDG_CONFIG_HOME/git/credentials GH_CONFIG_DIR/hosts.yml
    HOME/.aws AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS
    AZURE_CONFIG_DIR HOME/.kube KUBECONFIG DOCKER_CONFIG/config.json HOME/.oci HOME/.aliyun HOME/.tccli HOME/.boto
    HOME/.s3cfg XDG_CONFIG_HOME/doctl XDG_CONFIG_HOME/rclone HOME/.terraform.d/credentials.tfrc.json HOME/.vault-token
    HOME/.pypirc HOME/.pgpass
"""
_PUBLIC = "HOME/.ssh/config HOME/.ssh/known_hosts HOME/.ssh/allowed_signers HOME/.ssh/*.pub HOME/.ssh/agent"
_PLACES = " ".join([*_LOGINS.values(), _KEYS])
LOCATING = frozenset({*_DEFAULTS, *(place.partition("/")[0] for place in _PLACES.split())})
"""The variables that say where a secret is."""


def secrets(*homes: Mapping[str, str], folder: str | None = None) -> Hidden:
    """The usual places, those that our variables name, and those that the variables of each of `homes` name.

    A relative path in a variable counts from `folder`, where the user works.
    """
    hidden, ours = Hidden(), {"HOME": str(Path.home()), **os.environ}
    envs = [{"HOME": ours["HOME"]}, ours, *({**ours, **home} for home in homes)]
    keys, settings = [path for env in envs for path in _patterns(_PLACES, env, folder)], list[str]()
    for home in _unique(env["HOME"] for env in envs):
        included, identities = ssh_config.files(home)
        keys += map(literal, identities)
        settings += [*_patterns(_PUBLIC, {"HOME": home}), *map(literal, included)]
    hidden.secrets, hidden.public = _unique(keys), settings
    return hidden


def own_login(command: Iterable[str], env: Mapping[str, str]) -> list[str]:
    """The patterns of what the agent that `command` starts with `env` must read to log in."""
    names = [Path(word).name for word in command]
    own = [places for agent, places in _LOGINS.items() if any(re.match(agent, name) for name in names)]
    return _patterns(" ".join(own), {"HOME": str(Path.home()), **env})


def _patterns(places: str, env: Mapping[str, str], folder: str | None = None) -> list[str]:
    found = []
    for variable, slash, rest in (place.partition("/") for place in places.split()):
        if value := env.get(variable):
            named = filter(None, value.split(os.pathsep)) if variable == "KUBECONFIG" else [value]
            paths = (str(Path(folder or "", os.path.expanduser(it))) for it in named)  # noqa: PTH111
            found += [f"{literal(path)}{slash}{rest}" for path in paths if path.startswith("/")]
        elif variable in _DEFAULTS:
            found += [f"{it}{slash}{rest}" for it in _patterns(_DEFAULTS[variable], env, folder)]
    return found


def _unique(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(paths))
