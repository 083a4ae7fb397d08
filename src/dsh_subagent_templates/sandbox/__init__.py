"""What a command may see and write, how its processes end, and what this machine can hold."""

from . import secrets, spills, views
from .environment import PROXIES, environment, withheld
from .keeper.hidden import Found, Hidden
from .keeper.tree import kill_tree
from .keeper.view import View
from .machine import Machine, has_namespaces, this_machine
from .policy import Access, Policy
from .processes import Kept, keeper_command, kept

__all__ = [
    "PROXIES",
    "Access",
    "Found",
    "Hidden",
    "Kept",
    "Machine",
    "Policy",
    "View",
    "environment",
    "has_namespaces",
    "keeper_command",
    "kept",
    "kill_tree",
    "secrets",
    "spills",
    "this_machine",
    "views",
    "withheld",
]
