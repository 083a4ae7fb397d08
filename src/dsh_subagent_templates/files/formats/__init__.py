"""Turns the keys of each tool's agent files into a template."""
