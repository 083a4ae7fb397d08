"""Kills DSH, Python, a batch and a backlog at random under a mixed load, then audits logs and files: `make soak`."""
