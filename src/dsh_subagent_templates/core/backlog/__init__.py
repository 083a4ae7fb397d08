"""A backlog: its tasks, and what is kept of how each went."""
