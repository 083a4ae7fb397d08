"""Runs another agent's program so that it cannot outlive us or see our secrets."""
