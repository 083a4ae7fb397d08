"""A session's descendants as the page draws them. Only the rows that a change can touch are worked out again."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import get_args

from ..core.children.child import Child
from ..core.children.scope import may_delegate
from ..core.children.usage import Spend, money
from ..core.config.ceilings import lowest
from ..core.life.states import SessionState
from ..core.messages.message import Kind
from ..service.facade import Service, Update
from .questions import Questions
from .review.lookout import Lookout
from .rows import Context, brief, first_attempt, mail_of, row_of, used
from .shapes import Allowance, ChildRow, Count, Family, Group, Mail, Parentage, TemplateTotal

_SESSIONS_LISTED = 5
"""DSH lists so many sessions of a workspace, the newest first, and folds the rest away."""
_ROWS_AT_ONCE = 25


class FamilyFollower:
    def __init__(self, service: Service, lookout: Lookout, questions: Questions, session: str) -> None:
        self.changed = asyncio.Event()
        self._service = service
        self._views = service.views
        self._lookout, self._questions = lookout, questions
        self._session = session
        self._top = me.top if (me := self._views.child(session)) else session
        self._renewed = False
        self._children: dict[str, Child] = {}
        self._rows: dict[str, ChildRow] = {}
        self._spends: dict[str, Spend] = {}
        self._tasks: dict[str, str] = {}
        self._held_up: dict[str, dict[str, list[Mail]]] = {}
        """By recipient, and then by the child on whose row it shows."""
        self._stale: dict[str, None] | None = None
        """In the order in which children were made. None stands for all."""
        self._order: list[str] | None = None
        self._sent: Family | None = None

    @property
    def is_active(self) -> bool:
        return bool(self._sent and self._sent.stoppable)

    def notice(self, update: Update) -> None:
        if update.kind == "other":
            self._stale = None
        elif update.child and self._session in (line := update.child.ancestors):
            self._doubt(*line[line.index(self._session) + 1 :], update.child.id)
        elif update.session and (update.session == self._session or update.session in self._children):
            child = self._children.get(update.session)
            self._doubt(*(id_ for id_ in (child.ancestors if child else ()) if id_ in self._children), update.session)
        elif update.session != self._top:  # a message there renews the tree's budget
            return
        self.changed.set()

    def doubt_the_active(self) -> None:
        self._doubt(*(id_ for id_, row in self._rows.items() if row.stoppable))

    async def update(self) -> Family | None:
        """None if the page has it all."""
        if self._sent is None:
            await self._service.children.of(self._session)
        self.changed.clear()
        if (renewed := all(it.share < 1 for it in self._budget())) != self._renewed:
            self._renewed, self._stale = renewed, None
        stale = self._read_children()
        stale |= self._read_mail(stale)
        rows = await self._read_rows([child for child in self._children.values() if child.id in stale])
        order, summary = list(self._descend()), self._summary()
        if not rows and order == self._order and summary == self._sent:
            return None
        news = {"children": rows, "order": None if order == self._order else order, "now": round(time.time() * 1000)}
        self._order, self._sent = order, summary
        return summary.model_copy(update=news)

    def _doubt(self, *sessions: str) -> None:
        if self._stale is not None:
            self._stale.update(dict.fromkeys(sessions))

    def _read_children(self) -> set[str]:
        """Returns the sessions of which something may have changed."""
        stale, self._stale = self._stale, {}
        if stale is None:
            self._children = {child.id: child for child in self._views.history.tree(self._session)}
            stale = dict.fromkeys((self._session, *self._children))
        else:
            for id_ in stale:
                if id_ != self._session and (child := self._views.child(id_)):
                    self._children[id_] = child
                else:
                    self._children.pop(id_, None)  # its start failed
        self._rows = {id_: row for id_, row in self._rows.items() if id_ in self._children}
        return set(stale)

    def _read_mail(self, recipients: set[str]) -> set[str]:
        """Returns the senders whose messages fare differently now."""
        senders = set()
        for recipient in recipients:
            mail, before = dict[str, list[Mail]](), self._held_up.pop(recipient, {})
            for message in self._views.held_up(recipient):
                child = recipient if message.kind is Kind.PROMPT else message.sender
                mail.setdefault(child, []).append(mail_of(self._views, message))
            senders |= {child for child in {*mail, *before} if mail.get(child) != before.get(child)}
            if mail:
                self._held_up[recipient] = mail
        return senders

    async def _read_rows(self, children: list[Child]) -> dict[str, ChildRow]:
        """Returns those that changed."""
        if unknown := [child for child in children if child.id not in self._tasks]:
            tasks = await self._views.prompts(unknown, 1)
            self._tasks.update((id_, brief(told[0])) for id_, told in tasks.items() if told)
        below = Counter(id_ for child in self._children.values() if not child.ended for id_ in child.ancestors)
        news = {}
        for count, child in enumerate(children, 1):
            seen = self._views.overview(self._views.child(child.id) or child)
            depth = child.depth - child.ancestors.index(self._session) - 1
            mail = [it for end in (child.id, child.parent) for it in self._held_up.get(end, {}).get(child.id, ())]
            marks, task = self._views.marks(child), self._tasks.get(first_attempt(child), "")
            checkout, question = self._lookout.checkout(seen, marks), self._questions.of(child.id)
            context = Context(depth, below[child.id], task, mail, checkout, question, self._renewed)
            row = row_of(self._views, seen, marks, context)
            self._spends[child.id] = seen.own
            if row != self._rows.get(child.id) and not child.handed_to:
                news[row.id] = row
            self._rows[child.id] = row
            if count % _ROWS_AT_ONCE == 0:
                await asyncio.sleep(0)  # children's steps wait for this loop too
        return news

    def _descend(self) -> Iterator[str]:
        """The ids of the rows. The attempts of an escalation share one, and so their own subagents are all below it."""
        under, rows = (
            defaultdict[str, dict[str, None]](dict),
            {it.id: first_attempt(it) for it in self._children.values()},
        )
        for child in self._children.values():
            under[rows.get(child.parent, child.parent)][rows[child.id]] = None
        pending = [*reversed(under[self._session])]
        while pending:
            yield (id_ := pending.pop())
            pending += reversed(under[id_])

    def _summary(self) -> Family:
        rows = [row for id_, row in self._rows.items() if not self._children[id_].handed_to]
        me = self._views.child(self._session)
        groups, spends = Counter(row.group for row in rows), defaultdict(list)
        for id_, row in self._rows.items():
            spends[row.template].append(self._spends[id_])
        sums = {template: sum(each, Spend()) for template, each in spends.items()}
        totals = [TemplateTotal(template=id_, children=len(spends[id_]), used=used(sums[id_])) for id_ in sums]
        listed = self._views.count(me.top) if me else sum(row.has_session and row.group != "ended" for row in rows)
        return Family(
            origin=Parentage(parent=me.parent, name=me.name, template=me.spec.template.id) if me else None,
            may_delegate=may_delegate(self._service.settings.config, me),
            order=None,
            children={},
            living=len(rows) - groups["ended"],
            counts=[Count(group=group, count=groups[group]) for group in get_args(Group) if groups[group]],
            stoppable=any(row.stoppable for row in rows),
            by_template=sorted(totals, key=lambda total: -total.used.tokens),
            used=used(sum(sums.values(), Spend())),
            budget=[] if me else list(self._budget()),
            paused=len(self._paused()),
            crowded_out=(me.top if me else self._session) if listed >= _SESSIONS_LISTED else None,
            now=0,
        )

    def _paused(self) -> list[str]:
        renewed = (id_ for id_, row in self._rows.items() if row.trouble and row.trouble.code == "renewed")
        return [id_ for id_ in renewed if self._children[id_].state is SessionState.PAUSED]

    def _budget(self) -> Iterator[Allowance]:
        newest = next(reversed(self._children.values()), None)
        if limit := lowest(self._service.settings.config.tree_budget, newest.spec.tree_budget if newest else None):
            spend = (tally := self._views.used_in_task(self._top)).below + tally.workflows
            if most := limit.cost:
                yield Allowance(kind="cost", used=money(spend.dollars), limit=money(most), share=spend.dollars / most)
            if most := limit.tokens:
                count = spend.tokens.total
                yield Allowance(kind="tokens", used=f"{count:,}", limit=f"{most:,}", share=count / most)
