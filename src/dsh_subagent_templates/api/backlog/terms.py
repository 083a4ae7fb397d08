"""Settles which checks each task must pass, and tries those of the templates on the starting commit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ...core.backlog.tasks import Task
from ...core.children.child import Caller, Child
from ...core.children.isolation import FurtherCheck, Terms
from ...core.config.catalog import Entry
from ...core.wording import backlog_wording
from ...service.facade import Order, Service


@dataclass(frozen=True)
class _Check:
    """A template's."""

    check: FurtherCheck
    failure: str | None
    """Why it fails on the starting commit."""


@dataclass
class TermsMaker:
    """A task passes its own check and, so that it cannot break the branch for others, those of the backlog."""

    _service: Service
    _caller: Caller
    _entries: Mapping[str, Entry]
    """The templates that the list uses, by id."""
    _default: str
    _branch: str
    _note: Callable[[str], None]
    _checks: dict[str, _Check] = field(default_factory=dict)

    async def try_checks(self, tasks: Sequence[Task], commit: str, *, run: bool = True) -> None:
        """For the tasks that are left. A template that could not start a child is refused here."""
        wanted = {self._default, *(task.template for task in tasks)}
        stand_ins = {id_: await self._stand_in(it, commit) for id_, it in self._entries.items() if id_ in wanted}
        tried: dict[str, str | None] = {}
        for id_, child in stand_ins.items():
            template = child.spec.template
            if not template.verify:
                continue
            if (
                same := repr((template.verify, template.setup, template.env, template.hide, child.spec.rights))
            ) not in tried:
                tried[same] = await self._try(child, template.verify, commit) if run else None
            check = FurtherCheck(
                verify=template.verify, protect=template.protect, from_top="verify" in child.spec.from_top
            )
            self._checks[id_] = _Check(check, tried[same])
        if unchecked := sum(not (task.verify or self._checks_of(task)) for task in tasks):
            self._note(backlog_wording.no_check(unchecked, len(tasks)))

    def refusal(self, task: Task) -> str | None:
        checks = self._checks_of(task)
        return checks[0].failure if checks and not task.verify else None

    def terms(self, task: Task) -> Terms:
        passing = [it.check for it in self._checks_of(task) if not it.failure]
        verify, protect = (task.verify, None) if task.verify or not passing else (passing[0].verify, passing[0].protect)
        own = {} if task.protect is None else {"protect": task.protect}
        also = {repr(it.verify): it.model_copy(update=own) for it in passing if it.verify != verify}
        protect = protect if task.protect is None else task.protect
        return Terms(start=self._branch, verify=verify, protect=protect, also=tuple(also.values()))

    def has_lapsed(self, task: Task, child: Child) -> bool:
        """Whether the task's child lacks one of its checks. A child keeps those that it was started with."""
        terms, old = self.terms(task), child.spec.isolation and child.spec.isolation.terms
        held = [child.spec.template.verify, *(it.verify for it in (old.also if old else ()))]
        return any(it not in held for it in filter(None, [terms.verify, *(it.verify for it in terms.also)]))

    def _checks_of(self, task: Task) -> list[_Check]:
        return [self._checks[id_] for id_ in dict.fromkeys([task.template, self._default]) if id_ in self._checks]

    async def _stand_in(self, entry: Entry, commit: str) -> Child:
        order = Order(caller=self._caller, name="start", template=entry, prompt="", key="", terms=Terms(start=commit))
        return await self._service.backlogs.stand_in(order)

    async def _try(self, child: Child, verify: list[str], commit: str) -> str | None:
        if (verdict := await self._service.backlogs.try_check(child)).passed:
            return None
        cause = backlog_wording.fails_at_start(verify, commit, verdict.ending)
        self._note(backlog_wording.mend_the_start(cause, verdict.output))
        return cause
