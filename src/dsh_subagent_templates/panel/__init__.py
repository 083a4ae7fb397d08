"""The Python side of the web page: what it shows, and what its controls do."""

from .handlers import Panel

__all__ = ["Panel"]
