"""Whether a configured agent is installed and signed in, asked of the agent itself. No model is called."""

import asyncio
import json
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..sandbox import environment
from .base import Provider
from .builtin import Acp, ClaudeCode, Codex

_SECONDS = 30


@dataclass(frozen=True)
class Readiness:
    installed: bool
    signed_in: bool | None = None
    """None where only running a task would tell."""
    program: str = ""
    sign_in: str = ""
    """The command that signs in."""


async def readiness(provider: Provider) -> Readiness:
    """Asks the agent. A command from the configuration is only looked up, since it may be half typed."""
    return await asyncio.to_thread(_readiness, provider)


def _readiness(provider: Provider) -> Readiness:
    if not isinstance(provider, Acp | ClaudeCode | Codex):
        return Readiness(installed=True)
    env = environment(provider.options.pass_env, provider.options.env)
    if isinstance(provider, Acp):
        program = provider.options.command[0]
        return Readiness(shutil.which(program, path=env.get("PATH")) is not None, program=program)
    return _claude_code(env) if isinstance(provider, ClaudeCode) else _codex(env, provider.options.config)


def _claude_code(env: Mapping[str, str]) -> Readiness:
    from .drivers.claude_code import program

    if not shutil.which(claude := program()):
        return Readiness(installed=False, program=claude)
    done = _ask([claude, "auth", "status", "--json"], {**env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"})
    try:
        signed_in = bool(json.loads(done.stdout)["loggedIn"]) if done else None
    except (ValueError, KeyError):
        signed_in = None
    return Readiness(True, signed_in, claude, f"{claude} auth login")


def _codex(env: Mapping[str, str], config: Mapping[str, object]) -> Readiness:
    from codex_cli_bin import bundled_codex_path  # type: ignore[import-untyped]

    codex = str(bundled_codex_path())
    done = _ask([codex, "login", "status"], env)
    signed_in = done.returncode == 0 if done else None
    if not signed_in and ("model_provider" in config or any(name.endswith("_API_KEY") for name in env)):
        signed_in = None  # Codex may need no login
    return Readiness(True, signed_in, codex, f"{codex} login")


def _ask(command: Sequence[str], env: Mapping[str, str]) -> subprocess.CompletedProcess[bytes] | None:
    try:
        # Not in a project, whose settings could name a program to run.
        return subprocess.run(
            command, env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
