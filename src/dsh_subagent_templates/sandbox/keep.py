"""Starts one of the programs in `keeper/`. A script: `python -I -S keep.py PROGRAM ARGUMENT...`.

It imports that folder as a package of its own, since the packages above it would slow the start of every command.
"""

import sys

if __name__ == "__main__":
    sys.path.append(__file__.rpartition("/")[0])
    sys.exit(__import__(f"keeper.{sys.argv[1]}", fromlist=["main"]).main(sys.argv[2:]))
