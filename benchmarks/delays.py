"""Time and CPU, of ours beside DSH's native subagents."""

import queue
import threading
import time

from benchmarks.contenders import KINDS, Contender, contender
from benchmarks.sampling import Figures, Rows, compare
from dsh_subagent_templates.testing import Request

SETTLE_SECONDS = 0.15


def delegation(it: Contender) -> Figures:
    arrivals: queue.Queue[float] = queue.Queue()
    go = threading.Event()

    def child(request: Request) -> str:
        arrivals.put(request.time)
        go.wait()
        return f"answer to {request.prompt};"

    it.child = child
    onwards = it.turn(it.call()).time - it.replied_at
    there = arrivals.get(timeout=60) - it.replied_at
    time.sleep(SETTLE_SECONDS)
    answered_at = time.monotonic()
    go.set()
    back = it.hear_answers(1)[-1].time - answered_at
    it.wait()
    time.sleep(SETTLE_SECONDS)
    return {
        "Tool call to the child's first request, ms": there * 1000,
        "… to the parent's next request, ms": onwards * 1000,
        "A lone child's last token to the parent's next request, ms": back * 1000,
    }


def latency(profile: str) -> Rows:
    with contender("native", profile) as native, contender("ours", profile) as ours:
        yield from compare((native, ours), delegation, 40, warm_up=2)


def first_latency(profile: str) -> Rows:
    def sample(it: Contender) -> Figures:
        it.parent = None
        return {f"{figure}: first delegation": value for figure, value in delegation(it).items()}

    with contender("native", profile) as native, contender("ours", profile) as ours:
        yield from compare((native, ours), sample, 40, warm_up=2)


def fan_out(profile: str) -> Rows:
    def sample(kind: str) -> Figures:
        with contender(kind, profile) as it, it.peak_memory() as peak:
            all_started = threading.Barrier(200)

            def child(request: Request) -> str:
                all_started.wait(300)
                return f"answer to {request.prompt};"

            it.child, before = child, it.cpu_seconds()
            last = it.hear_answers(200, it.turn(*(it.call() for _ in range(200))))[-1]
            host, *python = (end - start for start, end in zip(before, it.cpu_seconds(), strict=False))
        return {
            "200 children at once, s": last.time - it.replied_at,
            "… CPU time of DSH, s": host,
            "… CPU time of Python, s": sum(python),
            "… peak memory, MiB": peak[0],
        }

    return compare(KINDS, sample, 5)


def trickle(profile: str) -> Rows:
    def sample(kind: str) -> Figures:
        with contender(kind, profile) as it:
            gate = threading.Semaphore(0)
            it.child = lambda request: f"answer to {request.prompt};" if gate.acquire() else ""
            it.turn(*(it.call() for _ in range(32)))
            time.sleep(2)
            for _ in range(32):
                gate.release()
                time.sleep(0.15)
            return {"Parent requests for 32 results 150 ms apart": len(it.hear_answers(32))}

    return compare(KINDS, sample, 3)


def boot(profile: str) -> Rows:
    def sample(it: Contender) -> Figures:
        start = time.monotonic()
        it.host.start()
        took = time.monotonic() - start
        it.host.stop()
        return {"Boot, s": took}

    with contender("native", profile, start=False) as native, contender("ours", profile, start=False) as ours:
        yield from compare((native, ours), sample, 11, warm_up=1)


def plain_turn(profile: str) -> Rows:
    def sample(it: Contender) -> Figures:
        start = time.monotonic()
        took = it.turn().time - start
        it.wait()
        return {"Prompt to request in a session that never delegates, ms": took * 1000}

    with contender("native", profile) as native, contender("ours", profile) as ours:
        yield from compare((native, ours), sample, 50, warm_up=5)


def idle(profile: str) -> Rows:
    def sample(kind: str) -> Figures:
        with contender(kind, profile) as it:
            delegation(it)
            time.sleep(45)  # Node collects its garbage once when work ends, for 0.4 s on either side
            before = sum(it.cpu_seconds())
            time.sleep(20)
            return {"Idle CPU, % of a core": (sum(it.cpu_seconds()) - before) / 20 * 100}

    return compare(KINDS, sample, 1)
