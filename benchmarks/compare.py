"""Measures ours beside DSH's native subagents, for docs/performance.md: `make benchmark`."""

import argparse
import asyncio
import json
import queue
import threading
import time
from collections.abc import Callable

from benchmarks.contenders import TEMPLATE, Contender, contender
from benchmarks.sampling import Figures, Rows, compare, samples
from dsh_subagent_templates.core.children.child import Child, Rights, Spec
from dsh_subagent_templates.core.children.lifecycle import ChildState
from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.delivery.fold import Fold
from dsh_subagent_templates.core.delivery.messages import Kind, Message, State
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.cursors import Cursor
from dsh_subagent_templates.testing import Call, Reply, Request

KINDS = ("native", "ours")
SETTLE_SECONDS = 0.15


def delegation(it: Contender) -> Figures:
    arrivals: queue.Queue[float] = queue.Queue()
    go = threading.Event()

    def child(request: Request) -> str:
        arrivals.put(request.time)
        go.wait()
        return f"answer to {request.prompt};"

    it.child = child
    it.turn(it.call())
    there = arrivals.get(timeout=60) - it.replied_at
    time.sleep(SETTLE_SECONDS)
    answered_at = time.monotonic()
    go.set()
    back = it.hear_answers(1)[-1].time - answered_at
    it.wait()
    time.sleep(SETTLE_SECONDS)
    return {
        "Tool call to the child's first request, ms": there * 1000,
        "A lone child's last token to the parent's next request, ms": back * 1000,
    }


def round_trip(label: str) -> Callable[[Contender], Figures]:
    return lambda it: {f"One delegation and its result, ms: {label}": sum(delegation(it).values())}


def latency() -> Rows:
    with contender("native") as native, contender("ours") as ours:
        yield from compare((native, ours), delegation, 50, warm_up=2)


def fan_out() -> Rows:
    def sample(kind: str) -> Figures:
        with contender(kind) as it, it.peak_memory() as peak:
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


def trickle() -> Rows:
    def sample(kind: str) -> Figures:
        with contender(kind) as it:
            gate = threading.Semaphore(0)
            it.child = lambda request: f"answer to {request.prompt};" if gate.acquire() else ""
            it.turn(*(it.call() for _ in range(32)))
            time.sleep(2)
            for _ in range(32):
                gate.release()
                time.sleep(0.15)
            return {"Parent requests for 32 results 150 ms apart": len(it.hear_answers(32))}

    return compare(KINDS, sample, 3)


def boot() -> Rows:
    def sample(it: Contender) -> Figures:
        start = time.monotonic()
        it.host.start()
        took = time.monotonic() - start
        it.host.stop()
        return {"Boot, s": took}

    with contender("native", start=False) as native, contender("ours", start=False) as ours:
        yield from compare((native, ours), sample, 11, warm_up=1)


def plain_turn() -> Rows:
    def sample(it: Contender) -> Figures:
        start = time.monotonic()
        it.turn()
        it.wait()
        return {"A turn in a session that never delegates, ms": (time.monotonic() - start) * 1000}

    with contender("native") as native, contender("ours") as ours:
        yield from compare((native, ours), sample, 200, warm_up=10)


def idle() -> Rows:
    def sample(kind: str) -> Figures:
        with contender(kind) as it:
            delegation(it)
            time.sleep(15)
            before = sum(it.cpu_seconds())
            time.sleep(20)
            return {"Idle CPU, % of a core": (sum(it.cpu_seconds()) - before) / 20 * 100}

    return compare(KINDS, sample, 1)


def sizes() -> Rows:
    def size(it: Contender, request: Request) -> int:
        texts = [message.text.replace(str(it.host.workspace), "") for message in request.messages]
        shown = [request.system.replace(str(it.host.workspace), ""), request.body["tools"], texts]
        return len(json.dumps(shown, ensure_ascii=False, separators=(",", ":")).encode())

    def sample(kind: str) -> Figures:
        with contender(kind) as it:
            of_child: queue.Queue[int] = queue.Queue()
            it.child = lambda request: str(of_child.put(size(it, request)))
            top = size(it, it.turn())
            tools = len(json.dumps(it.turn().body["tools"], separators=(",", ":")))
            more_tools = len(json.dumps(it.turn(it.call()).body["tools"], separators=(",", ":"))) - tools
            return {
                "Bytes added to a request of a session that never delegates": top - bare,
                "Bytes added to a request of a parent that has children": top - bare + more_tools,
                "Bytes added to a child's request at the depth cap": of_child.get(timeout=60) - bare,
            }

    with contender("bare") as it:
        bare = size(it, it.turn())
    return compare(KINDS, sample, 1)


def stopping() -> Rows:
    def sample(working: int) -> Figures:
        with contender("ours", cap=working, depth=2) as it:
            arrivals: queue.Queue[float] = queue.Queue()
            over = threading.Event()

            def child(request: Request) -> Reply | str:
                if request.prompt != "lead":
                    arrivals.put(request.time)
                    return str(over.wait())
                return "They work." if request.step else Reply(*(it.call() for _ in range(100)))

            it.child = child
            it.turn(Call("subagent", name="lead", template="plain", prompt="lead", run_in_background=True))
            while "They work." not in it.heard.get(timeout=120).new_text:
                pass
            for _ in range(working):
                arrivals.get(timeout=120)
            time.sleep(2)
            took = it.turn(Call("interrupt_subagent", name="lead")).time - it.replied_at
            it.child = lambda request: str(arrivals.put(request.time))
            over.set()
            time.sleep(3)
        return {
            "Stopping a tree of 100 children, s: 4 and all 100 working, the rest queued": took,
            "… requests after that": arrivals.qsize(),
        }

    return compare((4, 100), sample, 3)


def queue_length() -> Rows:
    def sample(count: int) -> Figures:
        with contender("ours", cap=4) as it:
            start = time.monotonic()
            for _ in range(count // 100):
                it.hear_answers(100, it.turn(*(it.call() for _ in range(100))))
                it.wait()
            took = time.monotonic() - start
        return {"Per child through the queue, ms: 100 and 1,000 children": took / count * 1000}

    return compare((100, 1000), sample, 1)


def past_children() -> Rows:
    async def fill(it: Contender, count: int) -> None:
        store = await Store.open(it.host.home)
        spec = Spec(template=Template.model_validate(TEMPLATE), root="/", cwd="/", rights=Rights())
        async with store.write():
            for number in range(count):
                id_, parent, now = f"subagent-{number}", f"session-{number // 10}", time.time()
                store.children.add(Child(id_, (parent,), id_, spec, ChildState.IDLE, now), id_)
                store.cursors.put(id_, Cursor(20, Fold()))
                store.outbox.add(Message(id_, Kind.RESULT, id_, parent, id_, "", now, State.SEEN))
        store.close()

    with contender("ours", start=False) as small, contender("ours", start=False) as large:
        for it, count in ((small, 1000), (large, 100_000)):
            asyncio.run(fill(it, count))
            it.host.start()
        yield from compare((small, large), round_trip("1,000 and 100,000 past children"), 20, warm_up=2)


def parent_log() -> Rows:
    for kind, label in (("ours", "100 and 10,000 events in the parent's log"), ("native", "the same, native")):
        with contender(kind) as small, contender(kind) as large:
            for it in (small, *[large] * 100):  # a call logs two events, and its turn eight more
                it.turn(*(Call("job_list") for _ in range(46)))
                it.wait()
            yield from compare((small, large), round_trip(label), 20, warm_up=2)


TABLES: dict[str, tuple[Callable[[], Rows], ...]] = {
    "| Figure | Native | Ours | Ratio |": (latency, fan_out, trickle, boot, plain_turn, idle, sizes),
    "| Figure | Small | Large | Ratio |": (stopping, queue_length, past_children, parent_log),
}


def main() -> None:
    names = [measure.__name__ for measures in TABLES.values() for measure in measures]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    only = parser.parse_args().only
    for head, measures in TABLES.items():
        if chosen := [measure for measure in measures if measure.__name__ in only]:
            print(f"\n{head}\n|---|---|---|---|")
            for row in (row for measure in chosen for row in measure()):
                print(row, flush=True)
    print(f"\n{samples['taken again']} of {samples['taken']} samples were taken again.")


if __name__ == "__main__":
    main()
