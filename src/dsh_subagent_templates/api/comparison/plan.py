"""Decides which trials a comparison has, or refuses it before anything is spent."""

import hashlib
import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...core.backlog.tasks import Task
from ...core.children import checks
from ...core.children.child import Caller, Child, Spec
from ...core.children.escalation import CHECK_KEYS
from ...core.children.isolation import FurtherCheck, Terms
from ...core.config.catalog import Entry
from ...core.config.models import Template
from ...core.errors import CallError
from ...core.wording import quote, quote_some
from ...service.facade import Order, Service

REFUSAL = "Nothing was started"


@dataclass(frozen=True)
class Planned:
    template: str
    task: str
    round: int
    order: Order


@dataclass
class Planner:
    _service: Service
    _caller: Caller
    _commit: str
    _note: Callable[[str], None]

    async def plan(self, ids: Sequence[str], tasks: Sequence[Task], rounds: int) -> list[Planned]:
        """All templates take a task before the next is begun, so that a cap leaves results that can be compared."""
        catalog = await self._service.settings.catalog(self._caller.root)
        entries = [self._alone(checks.find_template(catalog, id_)) for id_ in ids]
        judge = await self._judge(entries)
        if unchecked := [task.id for task in tasks if not (task.verify or judge)]:
            raise CallError(
                f"{REFUSAL}: nothing could tell whether {quote_some(unchecked[:5])} passed. `dsh-subagents init` sets "
                "up the project's check. A template or a task can also have a `verify` of its own."
            )
        if dependent := [task.id for task in tasks if task.after]:
            self._note(f"Nothing lands, so these start without the work in their `after`: {quote_some(dependent)}.")
        if judge:
            entries = [_judged_by(judge.spec.template, entry) for entry in entries]
        also = await self._further_checks(judge) if judge and any(task.verify for task in tasks) else ()
        traits = [_traits((await self._stand_in(entry)).spec) for entry in entries]
        return [
            self._trial(entry, trait, task, round_, also)
            for round_ in range(1, rounds + 1)
            for task in tasks
            for entry, trait in zip(entries, traits, strict=True)
        ]

    def _alone(self, entry: Entry) -> Entry:
        if entry.template.escalate:
            self._note(f"`{entry.template.id}` works alone here, without its `escalate`.")
        return replace(entry, template=entry.template.model_copy(update={"escalate": None}))

    async def _judge(self, entries: Sequence[Entry]) -> Child | None:
        """A stand-in for the first template that has a check. A rate means nothing unless all have the same one."""
        stand_ins = [await self._stand_in(entry) for entry in entries]
        for spec in (child.spec for child in stand_ins if child.spec.rights.sandbox == "read-only"):
            raise CallError(f"{REFUSAL}: `{spec.template.id}` is read-only here, so it could do no task.")
        judge = next((child for child in stand_ins if child.spec.template.verify), None)
        if judge and any(it.spec.template.verify != judge.spec.template.verify for it in stand_ins):
            self._note(f"The templates have different checks. All get that of `{judge.spec.template.id}`.")
        return judge

    async def _further_checks(self, judge: Child) -> tuple[FurtherCheck, ...]:
        """As in `work`, a task with its own check must not break the common one, if that passes at the start."""
        template = judge.spec.template
        if not (template.verify and (await self._service.backlogs.try_check(judge)).passed):
            return ()
        from_top = "verify" in judge.spec.from_top
        return (FurtherCheck(verify=template.verify, protect=template.protect, from_top=from_top),)

    async def _stand_in(self, entry: Entry) -> Child:
        return await self._service.backlogs.stand_in(self._order(entry, "start", "", Terms(start=self._commit)))

    def _trial(self, entry: Entry, traits: str, task: Task, round_: int, also: tuple[FurtherCheck, ...]) -> Planned:
        terms = Terms(start=self._commit, verify=task.verify, protect=task.protect, only_measured=True)
        facts = [traits, self._commit, task.id, task.digest, task.verify, task.protect]
        asked = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:8]
        if task.verify:
            own = {} if task.protect is None else {"protect": task.protect}
            terms = terms.model_copy(update={"also": tuple(it.model_copy(update=own) for it in also)})
        name = f"{entry.template.id[:60]}:{task.id[:100]}:{round_}:{asked}"
        return Planned(entry.template.id, task.id, round_, self._order(entry, name, task.prompt, terms))

    def _order(self, entry: Entry, name: str, prompt: str, terms: Terms) -> Order:
        return Order(
            caller=self._caller,
            name=name,
            template=entry,
            prompt=prompt,
            key=str(uuid.uuid4()),
            terms=terms,
            continues=True,
            paced=True,
        )


def check_templates(ids: Sequence[str]) -> None:
    if repeated := next((id_ for id_ in ids if ids.count(id_) > 1), None):
        raise CallError(f"{quote(repeated)} is named twice. For several attempts at each task, give --repeat.")
    if len(ids) == 1:
        raise CallError("Name two or more templates to compare. `dsh-subagents list` shows them.")


def _judged_by(judge: Template, entry: Entry) -> Entry:
    return replace(entry, template=entry.template.model_copy(update={key: getattr(judge, key) for key in CHECK_KEYS}))


def _traits(spec: Spec) -> str:
    """All of a template that could change a result. After an edit of any of it, earlier trials no longer count."""
    keys = {key: value for key, value in spec.template.dump().items() if key not in ("name", "description")}
    routes = spec.pool or ([] if spec.template.pool else [spec.route])
    return json.dumps([keys, [route and route.dump() for route in routes]], sort_keys=True)
