"""Talking to the bridge inside DSH."""
