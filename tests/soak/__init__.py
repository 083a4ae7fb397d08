"""Kills either process at random under a mixed load, then audits the logs and the files: `make soak`."""
