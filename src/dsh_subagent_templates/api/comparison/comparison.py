"""One call of `compare`: it finds the trials that earlier calls have finished, and runs the others."""

import asyncio
import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core import wording
from ...core.backlog.tasks import Task, slug
from ...core.children import run_ids
from ...core.children.child import Child
from ...core.comparison import Findings, Trial
from ...core.errors import CallError
from ...core.life.causes import PROVIDER_TROUBLE, TASK_FAILURES
from ...core.life.reports import Outcome, Report
from ...core.life.states import SessionState
from ...service.facade import BudgetSpent, Order
from ..forbidden import Forbidden, is_forbidden
from ..mailbox import Mailbox
from ..runtime import Runtime
from ..subagent import Subagent
from .plan import REFUSAL, Planned, Planner

_CAPS = ("budget.shared", "budget.tree")
_NEVER_RAN = ("no-price", "start", "gone", "unfollowed")


@dataclass(frozen=True, kw_only=True)
class ComparisonRequest:
    templates: list[str]
    tasks: list[Task]
    source: str
    """The name of the task file, by which a later call finds this comparison."""
    rounds: int = 1
    commit: str | None = None
    on_note: Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class ComparisonResult:
    run_id: str
    commit: str
    findings: Findings
    trials: tuple[Trial, ...]
    """The finished ones."""
    pending: int
    halt: str | None
    """Why some are pending."""


class Comparison:
    def __init__(self, runtime: Runtime, cwd: Path, request: ComparisonRequest) -> None:
        self._runtime, self._service, self._cwd, self._request = runtime, runtime.service, cwd, request
        digest = hashlib.sha256(os.fsencode(f"{cwd}\0{(cwd / request.source).resolve()}")).hexdigest()[:8]
        self._run = run_ids.named(f"compare-{slug(Path(request.source).stem) or 'tasks'}-{digest}")
        self._mailbox = Mailbox(runtime, lambda _: None, self._run, renews=True)
        self._commit, self._plan, self._finished = "", list[Planned](), dict[str, Trial]()
        self._halt: str | None = None
        self._forbidden = Forbidden()
        self._passed_over: str | None = None
        """Why a trial is left unfinished although the others go on."""

    def result(self) -> ComparisonResult | None:
        """So far. It can be read after `run` has been cancelled, and is None if that had not got to the trials."""
        if not self._plan:
            return None
        trials = tuple(filter(None, (self._finished.get(it.order.name) for it in self._plan)))
        return ComparisonResult(
            run_id=run_ids.short_id(self._run),
            commit=self._commit,
            findings=Findings.of(self._request.templates, trials),
            trials=trials,
            pending=len(self._plan) - len(trials),
            halt=self._halt or self._passed_over,
        )

    async def run(self) -> None:
        request, service = self._request, self._service
        self._commit = await self._choose_commit()
        planner = Planner(service, await self._mailbox.lend("A comparison"), self._commit, request.on_note)
        self._plan = await planner.plan(request.templates, request.tasks, request.rounds)
        await self._take_stock()
        width = service.settings.config.max_active_subagents
        service.backlogs.share_checks(self._run, width, lambda why: request.on_note(f"Checks take turns: {why}."))
        left = iter([it for it in self._plan if it.order.name not in self._finished])
        await self._mailbox.caller(f"Compare {', '.join(request.templates)} on {request.source}")
        workers = [asyncio.create_task(self._work_through(left)) for _ in range(width)]
        outcome: Outcome = "interrupted"
        try:
            await asyncio.gather(*workers)
            outcome = "completed" if len(self._finished) == len(self._plan) else outcome
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
            await self._mailbox.close(outcome)

    async def _choose_commit(self) -> str:
        """A comparison that was cut off stays on its commit, or all that it has paid for would be lost."""
        views, request = self._service.views, self._request
        repository = await self._service.backlogs.branch(self._cwd, "")
        wanted = request.commit or "HEAD"
        if wanted.startswith("-") or not (commit := await repository.origin.git.resolve(f"{wanted}^{{commit}}")):
            remedy = "Give --commit a branch or the id of a commit." if request.commit else "Commit your files first."
            raise CallError(f"{REFUSAL}: {wording.quote(wanted)} is no commit of this repository. {remedy}")
        latest = next((it.spec.isolation for it in views.children(self._run, 1)), None)
        outcome = views.history.find(self._run).outcome if latest else None
        if outcome == "running":
            raise CallError(f"{REFUSAL}: another `compare` of this file is at work. Let that end, or stop it.")
        if latest and latest.terms and latest.terms.start != commit and outcome != "completed" and not request.commit:
            commit = latest.terms.start
            request.on_note(f"Going on from {commit[:12]}, where this comparison began. `--commit HEAD` starts anew.")
        elif not request.commit and await repository.has_uncommitted_work():
            request.on_note("You have uncommitted work. The templates start from your last commit, without it.")
        return commit

    async def _take_stock(self) -> None:
        """Opening the mailbox lets every child go on that was cut off, so those that are not wanted go first."""
        views, wanted, unwanted = self._service.views, {it.order.name: it for it in self._plan}, []
        for child in views.children(self._run):
            planned, last = wanted.get(child.name), views.last_answer(child)
            if last and _is_decided(last) and not views.is_busy(child):
                await self._finish(planned, child, last)
            elif not planned or not (child.state is SessionState.PAUSED or self._can_go_on(child, last)):
                unwanted.append(child.name)
        await self._delete(unwanted)

    def _can_go_on(self, child: Child, last: Report | None) -> bool:
        return not child.ended and (self._service.views.is_busy(child) or bool(last and _request_to_go_on(last)))

    async def _work_through(self, left: Iterator[Planned]) -> None:
        while self._halt is None and (planned := next(left, None)):
            try:
                await self._try(planned)
            except BudgetSpent as refusal:
                self._halt = f"{refusal.subject} is used up"
            except CallError as refusal:
                self._halt = str(refusal)

    async def _try(self, planned: Planned) -> None:
        async def order(_: object) -> Order:
            return planned.order

        views = self._service.views
        earlier = views.named(self._run, planned.order.name)
        child = earlier or await self._mailbox.start(order, planned.order.prompt)
        subagent = Subagent[Any](self._runtime, child, None, planned.order.caller)
        answer = await subagent.result()
        if earlier and (request := _request_to_go_on(views.last_answer(child))):
            try:
                await subagent.message(request)
            except CallError as refusal:
                if refusal.code != "answers-once":
                    raise
                await self._delete([child.name])
                return await self._try(planned)
            answer = await subagent.result()
        last = views.last_answer(child)
        if not earlier:
            self._forbidden.see(child.name, last)
        if last and _is_decided(last):
            return await self._finish(planned, views.child(child.id) or child, last)
        cause = answer.cause or f"a trial ended as `{answer.outcome}`"
        if is_forbidden(last) and not self._forbidden.halts(child.name):
            self._passed_over = f"the task {wording.quote(planned.task)} was refused: {cause}"
        else:
            self._halt = self._halt or (f"{cause} is used up" if answer.cause_code in _CAPS else cause)
        return None

    async def _finish(self, planned: Planned | None, child: Child, report: Report) -> None:
        """Count the trial, if this call has it, and remove its checkout."""
        service = self._service
        if report.changes is None and not report.code and child.spec.isolation and child.spec.isolation.made:
            # Git was too slow for the report. Once the checkout is gone, nothing else could tell a later call.
            report = report.model_copy(update={"changes": (await service.checkouts.waiting(child)).changes})
            await service.backlogs.amend_report(child, report)
        if planned:
            view = service.views.overview(child)
            self._finished[child.name] = Trial(
                template=planned.template,
                task=planned.task,
                round=planned.round,
                name=child.name,
                cause=_why_not_passed(report),
                escalates=report.code in TASK_FAILURES,
                cost=view.total.cost,
                seconds=round(view.seconds, 1),
            )
        family = filter(None, (service.views.child(child.id), *service.views.history.tree(child.id)))
        if with_checkout := list(filter(service.checkouts.has_checkout, family)):
            with suppress(CallError):  # the next call tries again
                if service.views.overview(with_checkout[0]).has_work:  # it has left a job running
                    await service.children.interrupt(child)
                for one in sorted(with_checkout, key=lambda it: -it.depth):
                    await service.checkouts.discard(one)
            await service.backlogs.release(child)

    async def _delete(self, names: list[str]) -> None:
        if names:
            deletion = await self._service.children.delete(self._run, names, key=str(uuid.uuid4()))
            for refusal in deletion.refused.values():
                raise CallError(refusal)


def _request_to_go_on(report: Report | None) -> str | None:
    """What to tell a trial that ended so, if it can go on."""
    if report is None or report.code in ("interrupted", "restart"):
        return wording.GO_ON
    return wording.ASK_AGAIN if report.code in PROVIDER_TROUBLE or is_forbidden(report) else None


def _is_decided(report: Report) -> bool:
    """Whether its ending says anything about the template."""
    return not (report.code in (*_CAPS, *_NEVER_RAN) or _request_to_go_on(report))


def _why_not_passed(report: Report) -> str | None:
    """A check that passed before the work would also pass a template that does nothing."""
    if report.code:
        return report.code
    if report.check != "passed":
        return report.check
    return "unchanged" if report.changes == () else None
