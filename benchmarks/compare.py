"""Measures ours beside DSH's native subagents, for docs/performance.md: `make benchmark`."""

import argparse
import asyncio
import json
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import median

from benchmarks.contenders import TEMPLATE, Contender, contender
from dsh_subagent_templates.core.children import Child, ChildState, Rights, Spec
from dsh_subagent_templates.core.config import Template
from dsh_subagent_templates.core.log import Fold
from dsh_subagent_templates.core.messages import Kind, Message, State
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.cursors import Cursor
from dsh_subagent_templates.testing import Call, Request

Figures = dict[str, float]
SETTLE_SECONDS = 0.15


def delegations(it: Contender, parent: str, count: int = 20) -> tuple[float, float]:
    """Median milliseconds from the call to the child's request, and from its answer to the parent's."""
    arrivals: queue.Queue[float] = queue.Queue()
    go = threading.Semaphore(0)

    def child(request: Request) -> str:
        arrivals.put(request.time)
        go.acquire()
        return f"answer to {request.prompt};"

    it.child, starts, returns = child, [], []
    for _ in range(count + 2):
        it.turn(parent, it.call())
        starts.append(arrivals.get(timeout=60) - it.replied_at)
        time.sleep(SETTLE_SECONDS)
        answered_at = time.monotonic()
        go.release()
        returns.append(it.hear_answers(1)[-1].time - answered_at)
        it.wait(parent)
        time.sleep(SETTLE_SECONDS)
    return median(starts[2:]) * 1000, median(returns[2:]) * 1000


def latency(kind: str) -> Figures:
    with contender(kind) as it:
        start, back = delegations(it, it.parent())
    return {
        "Tool call to the child's first request, ms": start,
        "A lone child's last token to the parent's next request, ms": back,
    }


def fan_out(kind: str) -> Figures:
    with contender(kind) as it, it.peak_memory() as peak:
        all_started = threading.Barrier(200)

        def child(request: Request) -> str:
            all_started.wait(300)
            return f"answer to {request.prompt};"

        it.child = child
        last = it.hear_answers(200, it.turn(it.parent(), *(it.call() for _ in range(200))))[-1]
    return {"200 children at once, s": last.time - it.replied_at, "Peak memory at 200 children, MiB": peak[0]}


def trickle(kind: str) -> Figures:
    with contender(kind) as it:
        gate = threading.Semaphore(0)
        it.child = lambda request: f"answer to {request.prompt};" if gate.acquire() else ""
        it.turn(it.parent(), *(it.call() for _ in range(32)))
        time.sleep(2)
        for _ in range(32):
            gate.release()
            time.sleep(0.15)
        return {"Parent requests for 32 results 150 ms apart": len(it.hear_answers(32))}


def boot(kind: str) -> Figures:
    times = []
    with contender(kind, start=False) as it:
        for _ in range(4):
            start = time.monotonic()
            it.host.start()
            times.append(time.monotonic() - start)
            it.host.stop()
    return {"Boot, s": median(times[1:])}


def plain_turn(kind: str) -> Figures:
    times = []
    with contender(kind) as it:
        parent = it.parent()
        for _ in range(110):
            start = time.monotonic()
            it.turn(parent)
            it.wait(parent)
            times.append(time.monotonic() - start)
    return {"A turn in a session that never delegates, ms": median(times[10:]) * 1000}


def idle(kind: str) -> Figures:
    with contender(kind) as it:
        delegations(it, it.parent(), 1)
        time.sleep(15)
        before = sum(sum(process.cpu_times()[:2]) for process in it.processes())
        time.sleep(20)
        used = sum(sum(process.cpu_times()[:2]) for process in it.processes()) - before
    return {"Idle CPU, % of a core": used / 20 * 100}


def sizes(kind: str) -> Figures:
    def size(request: Request) -> int:
        texts = [message.text.replace(str(it.host.workspace), "") for message in request.messages]
        shown = [request.system.replace(str(it.host.workspace), ""), request.body["tools"], texts]
        return len(json.dumps(shown, ensure_ascii=False, separators=(",", ":")).encode())

    with contender("bare") as it:
        bare = size(it.turn(it.parent()))
    with contender(kind) as it:
        of_child: queue.Queue[int] = queue.Queue()
        it.child = lambda request: str(of_child.put(size(request)))
        top = size(it.turn(it.parent()))
        it.turn(it.parent(), it.call())
        return {
            "Bytes added to a request of a session that never delegates": top - bare,
            "Bytes added to a child's request at the depth cap": of_child.get(timeout=60) - bare,
        }


def through_queue(count: int) -> float:
    with contender("ours", cap=4) as it:
        parent, start = it.parent(), time.monotonic()
        for _ in range(count // 100):
            it.hear_answers(100, it.turn(parent, *(it.call() for _ in range(100))))
            it.wait(parent)
        return (time.monotonic() - start) / count * 1000


def with_past_children(count: int) -> float:
    async def fill() -> None:
        store = await Store.open(it.host.home)
        spec = Spec(template=Template.model_validate(TEMPLATE), root="/", cwd="/", rights=Rights())
        async with store.write():
            for number in range(count):
                id_, parent, now = f"subagent-{number}", f"session-{number // 10}", time.time()
                store.children.add(Child(id_, parent, id_, 1, spec, ChildState.IDLE, now), id_)
                store.cursors.put(id_, Cursor(20, Fold()))
                store.outbox.add(Message(id_, Kind.RESULT, id_, parent, id_, "", now, State.SEEN))
        store.close()

    with contender("ours", start=False) as it:
        asyncio.run(fill())
        it.host.start()
        return sum(delegations(it, it.parent()))


def with_parent_log(events: int, kind: str = "ours") -> float:
    with contender(kind) as it:
        parent = it.parent()
        for _ in range(events // 100):  # a call logs two events, and its turn eight more
            it.turn(parent, *(Call("job_list") for _ in range(46)))
            it.wait(parent)
        return sum(delegations(it, parent, 10))


MEASURES = {measure.__name__: measure for measure in (latency, fan_out, trickle, boot, plain_turn, idle, sizes)}
GROWTH: dict[str, tuple[Callable[[int], float], int, int]] = {
    "Per child through the queue, by children": (through_queue, 100, 1000),
    "One delegation and its result, by past children in the store": (with_past_children, 1000, 100_000),
    "One delegation and its result, by events in the parent's log": (with_parent_log, 100, 10_000),
    "The same with native subagents": (lambda events: with_parent_log(events, "native"), 100, 10_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="MEASURE", help=f"any of {', '.join(MEASURES)}, growth")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many")
    args = parser.parse_args()
    print("| Figure | Native | Ours | Ratio |\n|---|---|---|---|")
    for name, measure in MEASURES.items():
        if args.only and name not in args.only:
            continue
        found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for kind in ("native", "ours") * (1 if name in ("idle", "sizes") else args.rounds):
            for figure, value in measure(kind).items():
                found[figure][kind].append(value)
        for figure, values in found.items():
            native, ours = median(values["native"]), median(values["ours"])
            print(
                f"| {figure} | {native:,.4g} | {ours:,.4g} | {f'{ours / native:.2f}' if native else ''} |", flush=True
            )
    if not args.only or "growth" in args.only:
        print("\n| Growth, ms | Small | Large | Ratio |\n|---|---|---|---|")
        for figure, (grow, small, large) in GROWTH.items():
            few, many = grow(small), grow(large)
            print(f"| {figure} | {few:.0f} at {small:,} | {many:.0f} at {large:,} | {many / few:.2f} |", flush=True)


if __name__ == "__main__":
    main()
