"""Prints a run's tree or a transcript, once or for as long as it grows.

The database is let go before anything is printed: a pager can hold the output up for hours.
"""

import asyncio
import json
import time
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import CallError
from ...service.views import RunSummary, SessionLog, Views, open_views, short_id
from ..render.lines import say_line
from ..render.output import one_line, say_json, warn
from .entries import Entries
from .entries_text import say_entry
from .tree import Json, find_child, tree_json
from .tree_text import say_change, say_tree

_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Reading:
    home: Path
    run: str | None
    follow: bool
    as_json: bool

    async def tree(self) -> None:
        async with open_views(self.home) as opened:
            views, summary = self._choose(opened)
            shown = tree_json(views, summary)
            views.history.move_on()
            self._say_tree(shown)
            while self.follow and shown["outcome"] == "running":
                await asyncio.sleep(_POLL_SECONDS * 2)
                before, shown = shown, tree_json(views, views.history.find(shown["id"]))
                views.history.move_on()
                self._say_changes(before, shown)

    async def transcript(self, name: str | None) -> None:
        """That of the top agent, without a name."""
        async with open_views(self.home) as opened:
            views, summary = self._choose(opened)
            top = summary.run.session
            if name is None and summary.run.kind == "program":
                raise CallError(f"Run {short_id(top)} is a program, with no top agent. Name one of its subagents.")
            child, path = (None, []) if name is None else find_child(views, top, name)
            session = child.id if child else top
            log, queued = views.history.log(session), child is not None and not views.overview(child).has_session
            if log is None and not queued and not self._is_at_work(views, top, session):
                raise CallError(f"The log of {session} is not in {self.home / 'sessions'}. Restore it to read it.")
            views.history.move_on()
            if self.as_json and not self.follow:
                entries = list(Entries().of(log.read() if log else ()))
                return say_json({"run": top, "sessionId": session, "path": path, "entries": entries})
            if not self.as_json:
                about = f" ({one_line(child.spec.template.id)})" if child else ""
                title = one_line("/".join(path)) or "The top agent"
                say_line((title, "bold"), f"{about} in run {one_line(short_id(top))}")
            return await self._say_entries(views, top, session, log)

    def _choose(self, views: Views | None) -> tuple[Views, RunSummary]:
        if views and self.run is not None:
            return views, views.history.find(self.run)
        if views and (latest := views.history.latest(str(Path.cwd()))):
            return views, latest
        raise CallError(f"{self.home} has no runs. Start one with `dsh-subagents run`, or name another --home.")

    def _is_at_work(self, views: Views, top: str, session: str) -> bool:
        return views.history.find(top).outcome == "running" if session == top else views.history.is_at_work(session)

    async def _say_entries(self, views: Views, top: str, session: str, log: SessionLog | None) -> None:
        entries = Entries()
        while True:
            # Asked first: what made it rest is in the log by then, so the last read misses nothing.
            goes_on = self.follow and self._is_at_work(views, top, session)
            views.history.move_on()
            log = log or views.history.log(session)
            for entry in entries.of(log.read() if log else ()):
                (_say_json_line if self.as_json else say_entry)(entry)
            if not goes_on:
                break
            await asyncio.sleep(_POLL_SECONDS)
        if log is None:
            warn("It has not started, so it has said nothing.")

    def _say_tree(self, tree: Json) -> None:
        (say_tree if not self.as_json else _say_json_line if self.follow else say_json)(tree)

    def _say_changes(self, before: Json, now: Json) -> None:
        was = set(map(_state, before["children"]))
        changed, ended = [child for child in now["children"] if _state(child) not in was], now["outcome"] != "running"
        if not self.as_json:
            for child in changed:
                say_change(child, time.time())
            if ended:
                say_line()
        if ended or (self.as_json and changed):
            self._say_tree(now)


def _state(child: Json) -> tuple[object, ...]:
    return tuple(child[key] for key in ("sessionId", "outcome", "deleted", "activity", "text"))


def _say_json_line(value: Json) -> None:
    print(json.dumps(value), flush=True)
