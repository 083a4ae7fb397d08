import argparse
import pickle
import sys
import tempfile
from pathlib import Path

from tests import soak as package
from tests.audit import FAULTS
from tests.soak.running import WEIGHTS, soak


def main():
    parser = argparse.ArgumentParser(description=package.__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=WEIGHTS, help="with kill-python, DSH lives long enough to unload children")
    parser.add_argument("--without", choices=["resending", "deduplication"], help="show that the audit then fails")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the home and the evidence")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = args.keep or Path(scratch)
        struck, evidence = soak(root, args.kills, args.seed, args.without, args.only)
        (root / "evidence.pickle").write_bytes(pickle.dumps(evidence))
    found = evidence.audit()
    print(f"{struck.total()} kills {dict(struck)}; {found.results} results among {found.messages} messages")
    print(f"{found.turns.total()} ended turns {dict(found.turns)}; {len(evidence.merged)} merged files")
    for kind in FAULTS:
        print(f"{kind.replace('_', ' ')}: {len(found.faults.get(kind, []))}", *found.faults.get(kind, [])[:10])
    sys.exit(bool(found.faults) or not found.results)


main()
