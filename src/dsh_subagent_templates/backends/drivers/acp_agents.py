"""What the protocol leaves open, for the ACP agents that we know. Above all, ACP cannot turn off delegation."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from ...sandbox import Access
from . import dsh_patch

_WRAPPERS = ("env", "node", "npx", "bunx")


class AnyAgent:
    no_server = "let it use the MCP servers of its client"
    """The remedy when the agent does not connect to the server of `ask_parent`."""
    counts_thoughts_apart = False

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env

    def arguments(self, folder: Path) -> list[str]:
        """Arguments to add to the agent's command. Files that the arguments name go in `folder`."""
        return []

    def guarded(self, writable: Sequence[Path]) -> dict[Path, Access]:
        """Sandbox rules that protect the agent's settings, since the user's next run may have no sandbox."""
        return {}

    def login(self, methods: Sequence[str]) -> str | None:
        """The way to log in that needs no person: a method named after a key that the agent was given."""
        return next((method for method in methods if self.env.get(method.upper().replace("-", "_"))), None)


class Gemini(AnyAgent):
    no_server = "Gemini CLI uses no MCP server in a folder that it does not trust, so run `gemini` there and trust it"
    counts_thoughts_apart = True
    _SESSIONS = ("tmp", "history")
    _LOGINS = ("oauth_creds.json", "gemini-credentials.json", "google_accounts.json", "mcp-oauth-tokens.json")

    @property
    def _home(self) -> Path:
        return Path(self.env.get("GEMINI_CLI_HOME") or self.env.get("HOME") or Path.home(), ".gemini").resolve()

    def arguments(self, folder: Path) -> list[str]:
        policy = folder / "no-delegation.toml"
        policy.write_text('[[rule]]\ntoolName = "invoke_agent"\ndecision = "deny"\npriority = 999\n', encoding="utf-8")
        return ["--admin-policy", str(policy)]

    def guarded(self, writable: Sequence[Path]) -> dict[Path, Access]:
        home = self._home
        if not any(home.is_relative_to(folder.resolve()) for folder in writable):
            return {}
        programs = home / "tmp" / "bin"
        for folder in (programs, *(home / name for name in self._SESSIONS)):
            folder.mkdir(parents=True, exist_ok=True)
        # Gemini CLI replaces its project index at each start, which a mount would prevent. It rebuilds it from `tmp`.
        kept = [path for path in home.iterdir() if path.exists() and not path.name.startswith("projects.json")]
        places: dict[Path, Access] = {home: "private", programs: "read"}
        for path in kept:
            places[path] = "write" if path.name in (*self._SESSIONS, *self._LOGINS) else "read"
        return places

    def login(self, methods: Sequence[str]) -> str | None:
        # Asked for another method than the user chose, Gemini CLI deletes the stored login.
        settings = self._home / "settings.json"
        return None if settings.is_file() and b'"selectedType"' in settings.read_bytes() else super().login(methods)


class Qwen(AnyAgent):
    def arguments(self, folder: Path) -> list[str]:
        return ["--exclude-tools", "agent,task,workflow,cron_create"]


class Dsh(AnyAgent):
    def arguments(self, folder: Path) -> list[str]:
        patch = folder / "patch.yml"
        patch.write_text(json.dumps(dsh_patch.rows(None, "dsh_tools.mjs", dsh_patch.limits(None))), encoding="utf-8")
        return ["--patch", str(patch)]


_PROGRAMS = {"gemini(-cli)?": Gemini, "qwen(-code)?": Qwen, "dsh|deepseek-harness-sdk-runtime-.*": Dsh}


def recognise(command: Sequence[str], env: Mapping[str, str]) -> AnyAgent:
    """Tells the agent by the name of its program, or of its package after `npx`."""
    names = (PurePath(word).name for word in command if not re.match(r"-|\w+=", word))
    program = next((name for name in names if name not in _WRAPPERS), "").partition("@")[0]
    return next((kind for name, kind in _PROGRAMS.items() if re.fullmatch(name, program)), AnyAgent)(env)
