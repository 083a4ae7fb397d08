"""Puts approvals and questions to the program that started this DSH, and keeps those that got no yes."""

from collections.abc import Awaitable, Callable, Iterable

from ...core.children.approvals import Approval, may_grant
from ...core.children.child import Caller, Child
from ...core.errors import SubagentError
from ...core.life.causes import Cause
from ...core.life.step import Stop
from ...host import methods
from ...host.client import Host
from ...host.protocol import Asking, Decision
from ...host.rpc import Handler
from ...host.session_protocol import TakeApprovals
from ...store import Store
from ..ledger import Ledger

Answerer = Callable[[Approval], Awaitable[object]]


class Approvals:
    def __init__(self, host: Host, store: Store, ledger: Ledger) -> None:
        self.denied: list[Approval] = []
        served = [
            methods.APPROVALS_ASK.served_by(self._ask),
            methods.APPROVALS_DENIED.served_by(lambda asking: self.denied.append(self._describe(asking))),
        ]
        self.handlers: dict[str, Handler] = dict(served)
        self._host, self._store, self._ledger = host, store, ledger
        self._taken = False
        self._answerer: Answerer | None = None

    async def take(self, answerer: Answerer | None) -> None:
        """With no answerer all is refused, and only the list is kept."""
        self._taken, self._answerer = True, answerer
        await methods.APPROVALS_TAKE.ask(self._host.call, TakeApprovals(answers=answerer is not None))

    def attend(self, caller: Caller) -> Caller:
        """Lets a new child ask, if somebody answers. One that is started in plan mode may never ask."""
        return caller.model_copy(update={"attended": not caller.planning}) if self._answerer else caller

    def note_outside(self, child: Child, refused: Iterable[str]) -> None:
        """An outside agent cannot ask. It names what it was refused when its turn ends."""
        for what in refused if self._taken else ():
            tool, _, detail = what.partition(" ")
            self.denied.append(self._describe(Asking(id=child.id, kind="approval", tool=tool, text=detail)))

    async def _ask(self, asking: Asking) -> Decision:
        line, approval = self._line(asking.id), self._describe(asking)
        if not (self._answerer and may_grant(asking.sandbox, line, planning=asking.planning)):
            return Decision()
        try:
            answer = await self._answerer(approval)
        except Exception as error:
            await self._fail(asking.id, line, error)
            return Decision()
        if asking.kind == "approval":
            return Decision(granted=answer is True)
        given = answer if isinstance(answer, list | tuple) else [answer]
        texts = [text for text in given if isinstance(text, str) and text.strip()]
        custom = "\n".join(text for text in texts if text not in asking.options)
        return Decision(granted=bool(texts), selected=[t for t in texts if t in asking.options], custom=custom or None)

    async def _fail(self, session: str, line: list[Child], error: Exception) -> None:
        """Ends the task that the program gave: a whole run, or one child of its own with all below it."""
        task = line[0].top if line else session
        if (run := self._store.runs.get(task)) and run.kind == "program":
            task = line[0].id
        cause = str(error) if isinstance(error, SubagentError) else f"`on_approval` raised {error!r}"
        async with self._ledger.write() as writing:
            writing.stop(task, Stop("failed", Cause.said("failed", cause), cut=True))

    def _line(self, session: str) -> list[Child]:
        children = self._store.children
        child = children.get(session)
        return [*filter(None, map(children.get, child.ancestors[1:])), child] if child else []

    def _describe(self, asking: Asking) -> Approval:
        return Approval(
            kind=asking.kind,
            path=tuple(child.name for child in self._line(asking.id)),
            session_id=asking.id,
            text=asking.text,
            tool=asking.tool,
            arguments=asking.arguments,
            sandbox=asking.sandbox,
            options=asking.options,
            multiple=asking.multiple,
        )
