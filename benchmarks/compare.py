"""Measures ours beside DSH's native subagents, for docs/performance.md: `make benchmark`."""

import argparse
from collections.abc import Callable

from benchmarks.delays import boot, fan_out, first_latency, idle, latency, plain_turn, trickle
from benchmarks.growth import aging, parent_log, past_children, stopping
from benchmarks.prompts import sizes, starters
from benchmarks.sampling import Rows, samples

PROFILES = ("web", "sdk")
TABLES: dict[str, tuple[Callable[[str], Rows], ...]] = {
    "Native | Ours": (latency, first_latency, fan_out, trickle, boot, plain_turn, idle, sizes),
    "`worker` | `explorer`": (starters,),
    "Small | Large": (stopping, past_children, parent_log, aging),
}


def main() -> None:
    names = [measure.__name__ for measures in TABLES.values() for measure in measures]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--profile", nargs="+", choices=PROFILES, default=PROFILES)
    args = parser.parse_args()
    for columns, measures in TABLES.items():
        chosen = [measure for measure in measures if measure.__name__ in args.only]
        for profile in args.profile if chosen else ():
            print(f"\n| In `{profile}` | {columns} | Ratio |\n|---|---|---|---|")
            for row in (row for measure in chosen for row in measure(profile)):
                print(row, flush=True)
    print(f"\n{samples['taken again']} of {samples['taken']} samples were taken again.")


if __name__ == "__main__":
    main()
