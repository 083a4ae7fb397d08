"""Prints, for `plugin/sandbox.mjs`, how DSH is to run a confined command here, and how to read its errors."""

import json

from .keeper.rules import FAILURE, FAILURE_STATUS
from .machine import this_machine


def main() -> None:
    machine = this_machine()
    failures: list[dict[str, object]] = [{"allowedExitCodes": [FAILURE_STATUS], "fatalSignatures": [FAILURE]}]
    if machine.mounts:
        failures.append({"fatalSignatures": ["bwrap: "]})
    denial = "read-only file system" if machine.mounts else "permission denied"
    print(json.dumps({"runner": machine.runner, "denialSignatures": [denial], "runnerFailureRules": failures}))


if __name__ == "__main__":
    main()
