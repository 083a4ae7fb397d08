"""Reads the tasks of a backlog from Markdown, from YAML, or from plain lines."""

from .reading import commands_in, parse_tasks, read_tasks

__all__ = ["commands_in", "parse_tasks", "read_tasks"]
