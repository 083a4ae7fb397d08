"""The Python that knows DSH's events."""
