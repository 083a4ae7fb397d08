"""Reuses what a template's `setup` made in a check's clean copy, while the files that decided it are unchanged.

Which files those are is observed and never guessed. The kernel tells which files the command opened or changed, and
their contents count. It does not tell which names the command looked for, so the names of all files count too. A
child's file can thus shape a result only for a checkout that has that very file.
"""

from .results import SetUps
from .site import Site

__all__ = ["SetUps", "Site"]
