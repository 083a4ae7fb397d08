"""DSH's patch files: read as DSH reads them, and edited so that every other line stays as it is."""

from ...core.config.raw import Expression
from .document import Patch
from .saving import editing

__all__ = ["Expression", "Patch", "editing"]
