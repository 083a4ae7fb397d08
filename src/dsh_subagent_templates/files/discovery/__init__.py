"""Finds template files, and notices when they change."""
