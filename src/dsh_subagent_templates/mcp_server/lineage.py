"""Tells whether one of our own agents started this server, which would give that agent more depth and rights."""

import os
from collections.abc import Mapping
from contextlib import suppress

import psutil

from ..core.children.child import CHILD_VARIABLE, ID_PREFIX

REFUSAL = (
    "This server was started below a subagent, or by a DSH that has the plugin, so it offers no tools: work started "
    "here would escape that agent's depth, sandbox and budget. Use the tools that you have, or do the task yourself."
)
_SIDECAR = "dsh_subagent_templates.sidecar"


def is_below_an_agent() -> bool:
    """Checks our environment and the processes above, since Codex passes on almost none of its environment."""
    return _is_marked(os.environ) or any(map(_runs_agents, psutil.Process().parents()))


def _is_marked(env: Mapping[str, str]) -> bool:
    """Whether `env` is an outside agent's, a child shell's or a program's DSH's. A sandbox hides the rest."""
    return CHILD_VARIABLE in env or env.get("DSH_SESSION_ID", "").startswith(ID_PREFIX) or "DSH_SUBAGENTS_SOCKET" in env


def _runs_agents(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        if _is_marked(process.environ()):
            return True
    with suppress(psutil.Error):
        return process.pid != 1 and any(map(_is_sidecar, process.children()))
    return False


def _is_sidecar(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.cmdline()[-2:] == ["-m", _SIDECAR]
    return False
