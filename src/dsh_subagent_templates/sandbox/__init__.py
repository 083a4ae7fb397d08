"""What a command may see and write, how its processes end, and what this machine can hold."""

from . import views
from .environment import environment
from .keeper.tree import kill_tree
from .keeper.view import View
from .machine import Machine, this_machine
from .policy import Access, Policy
from .processes import Kept, keeper_command, kept

__all__ = [
    "Access",
    "Kept",
    "Machine",
    "Policy",
    "View",
    "environment",
    "keeper_command",
    "kept",
    "kill_tree",
    "this_machine",
    "views",
]
