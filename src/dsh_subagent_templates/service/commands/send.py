"""What a parent says to a child that it has, and a child's question to its parent."""

from dataclasses import dataclass

from ...backends import ContinuableProvider
from ...core import wording
from ...core.children import checks
from ...core.children.child import Child
from ...core.errors import CallError
from ...core.life.states import SessionState
from ...core.limits import QUEUED_PER_PARENT
from ...core.messages.message import Kind
from ...store import Store
from .. import commit_points
from ..ledger import Ledger
from ..reconciler.sessions import Sessions
from ..resources.settings import Settings
from .admission import Admission
from .stop import Stopping


@dataclass
class Sending:
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _sessions: Sessions
    _admission: Admission
    _stopping: Stopping

    async def send(self, child: Child, text: str, *, key: str, by_person: bool = False, planning: bool = False) -> None:
        """Give a child a new task, or add to the one that it has."""
        name = wording.quote(child.name)
        checks.check_text("message", text)
        provider = self._settings.registry.of(child.spec.template)
        if not isinstance(provider, ContinuableProvider):
            raise CallError(
                f"Subagent {name} runs on `{provider.name}`, which answers once and "
                "takes no follow-up. Start a new subagent with the whole task.",
                code="answers-once",
            )
        if planning and child.spec.rights.sandbox != "read-only":
            raise CallError(f"You are in plan mode, and subagent {name} can change files. Start a new one instead.")
        while not await self._post_prompt(child, f"call-{key}", text, by_person=by_person):
            child = self._store.children.current(child.id) or child
            await self._stopping.until_quiet(child.id)
        commit_points.reached("message-recorded", child.id)

    async def ask_parent(self, session: str, question: str, *, key: str) -> None:
        store = self._store
        checks.check_text("question", question)
        child = store.children.get(session)
        if child is None or child.deleted:
            raise CallError("This session has no parent to ask.")
        if (parent := store.children.get(child.parent)) and parent.deleted:
            raise CallError("Your parent was deleted, so nobody would read this. Decide by yourself.")
        async with self._ledger.write() as writing:
            if not store.outbox.has(f"call-{key}"):
                self._check_backlog(child.id, child.parent)
                writing.send_up(child, f"call-{key}", Kind.QUESTION, question)
        commit_points.reached("message-recorded", child.parent)

    async def _post_prompt(self, child: Child, id_: str, text: str, *, by_person: bool) -> bool:
        """False while a stop is under way, which would cut the new task too."""
        async with self._ledger.write() as writing:
            now = self._store.children.current(child.id)
            if self._store.outbox.has(id_):
                return True
            if now is None or now.ended:
                raise CallError(wording.has_ended(child.name), code="ended")
            if now.state is SessionState.STOPPING:
                return False
            self._check_backlog(child.parent, now.id)
            self._admission.check_may_work(writing, child.parent, by_person=by_person)
            if now.state not in (SessionState.QUEUED, SessionState.WORKING):
                self._admission.check_room(writing, child.parent)
            writing.send_down(now, id_, text)
        return True

    def _check_backlog(self, sender: str, recipient: str) -> None:
        if recipient in self._sessions.mailboxes:
            # A program may leave its children's results unread for as long as it likes.
            waiting = len(self._store.outbox.undelivered_from(sender, recipient))
        else:
            waiting = self._store.outbox.count_undelivered(recipient)
        if waiting >= QUEUED_PER_PARENT:
            raise CallError(
                f"{QUEUED_PER_PARENT:,} messages already wait for this recipient, which is the limit.", code="backlog"
            )
