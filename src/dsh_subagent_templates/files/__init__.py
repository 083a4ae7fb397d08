"""Templates kept as files, in our own format and in those of other agent tools."""

from .library import Library

__all__ = ["Library"]
