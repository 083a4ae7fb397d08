"""Starts one of the programs in `keeper/`. A script: `python -I -S keep.py PROGRAM ARGUMENT...`.

It imports that folder as a package of its own, since the packages above it would slow the start of every command.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(__file__.rpartition("/")[0])
    program = __import__(f"keeper.{sys.argv[1]}", fromlist=["main"])
    os._exit(program.main(sys.argv[2:]))  # the caller would also wait for Python's own tidying up
