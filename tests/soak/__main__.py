import argparse
import math
import pickle
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from dsh_subagent_templates.checkouts import delete_tree
from tests import soak as package
from tests.soak.running import WEIGHTS, soak
from tests.soak.summary import Summary

_KILLS_PER_HOME = 80
"""A home gets slower as it fills, and a new one costs about as much as ten kills."""


def main():
    parser = argparse.ArgumentParser(description=package.__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="of the first home; each further home has the next")
    parser.add_argument("--jobs", type=int, default=1, help="how many homes run side by side")
    parser.add_argument("--per-home", type=int, default=_KILLS_PER_HOME, help="the kills before a fresh home")
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no home after so long")
    parser.add_argument("--only", choices=WEIGHTS, help="with kill-python, DSH lives long enough to unload children")
    parser.add_argument("--without", choices=["resending", "deduplication"], help="show that the audit then fails")
    parser.add_argument("--keep", action="store_true", help="also keep the homes that pass")
    args, summary, began = parser.parse_args(), Summary(), time.time()
    if min(args.kills, args.jobs, args.per_home) < 1:
        parser.error("--kills, --jobs and --per-home must be at least 1")
    shares = [min(args.per_home, args.kills - done) for done in range(0, args.kills, args.per_home)]
    with ProcessPoolExecutor(args.jobs) as pool:
        deadline = began + args.minutes * 60
        homes = [pool.submit(one_home, args, seed, kills, deadline) for seed, kills in enumerate(shares, args.seed)]
        try:
            for home in (it.result() for it in as_completed(homes)):
                summary.add(home)
                progress = f"{summary.kills.total():,} kills after {time.time() - began:,.0f} s"
                print(*[progress] * home.homes, *home.failed, sep="\n", end="\n" * home.homes, file=sys.stderr)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            print(*summary.lines(), sep="\n")
    if missing := summary.missing(all_kills=not args.only):
        print(f"Never seen: {'; '.join(missing)}")
    sys.exit(bool(summary.failed or missing))


def one_home(args, seed, kills, deadline):
    if time.time() > deadline:
        return Summary()
    # DSH's sandbox hides /tmp, so checkouts there would be made in another way than a user's.
    root, summary = Path(tempfile.mkdtemp(prefix=f"soak-{seed}-", dir="/var/tmp")).resolve(), Summary(homes=1)
    try:
        evidence = soak(root, kills, seed, args.without, args.only)
        (root / "evidence.pickle").write_bytes(pickle.dumps(evidence))
        summary.kills, summary.found = Counter(kill.kind for kill in evidence.kills), evidence.audit()
        trouble = summary.found.faults
    except Exception:
        trouble = traceback.format_exc()
    if trouble:
        (root / "trouble.txt").write_text(f"{trouble}\n")
        summary.failed.append(f"--seed {seed} --kills {kills} failed, and its home is in {root}: {trouble}")
    elif args.keep:
        print(f"The home of seed {seed} is in {root}", file=sys.stderr)
    else:
        delete_tree(root)
    return summary


if __name__ == "__main__":
    main()
