"""The process in which answers meet their schemas: a JSON line in, a JSON line out."""

import json
import signal
import sys
from dataclasses import asdict

from ...core.config.schemas import read_answer

SECONDS = 3

if __name__ == "__main__":
    for line in sys.stdin:
        read_answer("0", {})  # the first import does not count
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)  # which ends this process
        answer = read_answer(*json.loads(line))
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        print(json.dumps(asdict(answer)), flush=True)
