"""How costs grow with the size of a tree, a queue, a log and a history."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable

from benchmarks.contenders import TEMPLATE, Contender, contender
from benchmarks.delays import delegation
from benchmarks.sampling import Figures, Rows, compare, row
from dsh_subagent_templates.core.children.child import Child, Rights, Spec
from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.life.states import SessionState
from dsh_subagent_templates.core.log.fold import Fold
from dsh_subagent_templates.core.messages.message import Kind, Message, State
from dsh_subagent_templates.service.reconciler import unloading
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.store.cursors import Cursor
from dsh_subagent_templates.store.transaction import atomically
from dsh_subagent_templates.testing import Call, Reply, Request


def round_trip(label: str) -> Callable[[Contender], Figures]:
    def sample(it: Contender) -> Figures:
        there, _, back = delegation(it).values()
        return {f"One delegation and its result, ms: {label}": there + back}

    return sample


def stopping(profile: str) -> Rows:
    def sample(working: int) -> Figures:
        with contender("ours", profile, cap=working, maxDepth=2) as it:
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


def past_children(profile: str) -> Rows:
    async def fill(it: Contender, count: int) -> None:
        store = await Store.open(it.host.home)
        spec = Spec(template=Template.model_validate(TEMPLATE), root="/", cwd="/", rights=Rights())
        async with atomically(store.sql):
            for number in range(count):
                id_, parent, now = f"subagent-{number}", f"session-{number // 10}", time.time()
                store.children.add(Child(id_, (parent,), id_, spec, SessionState.IDLE, now), id_)
                store.cursors.put(id_, Cursor(20, Fold()))
                store.outbox.add(Message(id_, Kind.RESULT, id_, parent, id_, "", now, State.SEEN))
        store.close()

    with contender("ours", profile, start=False) as small, contender("ours", profile, start=False) as large:
        for it, count in ((small, 1000), (large, 100_000)):
            asyncio.run(fill(it, count))
            it.host.start()
        yield from compare((small, large), round_trip("1,000 and 100,000 past children"), 20, warm_up=2)


def parent_log(profile: str) -> Rows:
    for kind, label in (("ours", "100 and 10,000 events in the parent's log"), ("native", "the same, native")):
        with contender(kind, profile) as small, contender(kind, profile) as large:
            for it in (small, *[large] * 100):  # a call logs two events, and its turn eight more
                it.turn(*(Call("job_list") for _ in range(46)))
                it.wait()
            yield from compare((small, large), round_trip(label), 20, warm_up=2)


def aging(profile: str) -> Rows:
    """One host works through 10,000 children, 100 for each parent."""

    def thousand(it: Contender, number: int) -> Figures:
        before = sum(it.cpu_seconds())
        with it.peak_memory() as peak:
            for _ in range(10):
                it.parent = None
                it.hear_answers(100, it.turn(*(it.call() for _ in range(100))))
                it.wait()
        if number in (1, 10):
            time.sleep(2 * unloading.DELAY_SECONDS)
        files = sum(process.num_fds() for process in it.processes())
        return {
            "CPU time for each child, ms: the first and the tenth thousand": sum(it.cpu_seconds()) - before,
            "… peak memory, MiB": peak[0],
            "… open files afterwards": files,
            "… less the one of each parent, which DSH keeps open": files - 10 * number,
        }

    with contender("ours", profile, cap=4) as it:
        first, *_, last = [thousand(it, number) for number in range(1, 11)]
    return (row(figure, [value], [last[figure]]) for figure, value in first.items())
