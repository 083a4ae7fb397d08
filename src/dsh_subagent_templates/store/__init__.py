"""What we intend, in one SQLite file. What happened is in the host's session logs."""

from .database import Store, data_dir

__all__ = ["Store", "data_dir"]
