"""Imports the records of the earlier JavaScript plugin, once. Its file is only ever read."""

import logging
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, ConfigDict, Field, ValidationError

from ..core.children.child import Child, Rights, Spec
from ..core.config.catalog import Catalog
from ..core.config.models import Model, Template
from ..core.life.states import SessionState
from ..core.life.task import Task
from ..core.log.fold import Fold
from .cursors import Cursor
from .database import Store
from .runs import RunRecord
from .transaction import atomically

_SOURCE = "storages/subagent_templates.json"
_log = logging.getLogger(__name__)


class _Loose(Model):
    model_config = ConfigDict(extra="ignore")


class _Record(_Loose):
    parent_session_id: str
    name: str = Field("", validation_alias=AliasChoices("name", "label"))
    template_id: str
    created_at: float
    cwd: str = ""
    reported_turns: int | None = Field(None, ge=0)


class _Tables(_Loose):
    children: dict[str, Any] = Field(default_factory=dict)


class _File(_Loose):
    tables: _Tables


async def import_earlier(store: Store, home: Path, catalog: Catalog) -> None:
    """A file that cannot be read is reported and tried again at the next start."""
    path = home / _SOURCE
    if not path.exists() or _done(store):
        return
    try:
        rows = _File.model_validate_json(path.read_text(encoding="utf-8-sig")).tables.children
    except (OSError, ValueError):
        _log.warning("%s was not imported: it is not the earlier plugin's store. Mend or remove it.", path)
        return
    records = {}
    for id_, row in rows.items():
        try:
            records[id_] = _Record.model_validate(row)
        except ValidationError as error:
            _log.warning("%s: child %s was not imported, for its %s", path, id_, error.errors()[0]["loc"])
    async with atomically(store.sql):
        if _done(store):
            return
        for id_, record in sorted(records.items(), key=lambda item: item[1].created_at):
            _add(store, id_, record, _ancestors(id_, records), catalog)
        store.sql.all("INSERT INTO imports VALUES (?)", _SOURCE)


def _done(store: Store) -> bool:
    return bool(store.sql.value("SELECT 1 FROM imports WHERE source = ?", _SOURCE))


def _ancestors(id_: str, records: Mapping[str, _Record]) -> tuple[str, ...]:
    line = [records[id_].parent_session_id]
    while line[0] in records and records[line[0]].parent_session_id not in (id_, *line):
        line.insert(0, records[line[0]].parent_session_id)
    return tuple(line)


def _add(store: Store, id_: str, record: _Record, ancestors: tuple[str, ...], catalog: Catalog) -> None:
    parent = record.parent_session_id
    # Labels did not have to be unique.
    wanted = record.name if record.name.strip() else record.template_id or "subagent"
    names = chain([wanted], (f"{wanted} ({number})" for number in count(2)))
    name = next(name for name in names if not store.children.named(parent, name))
    entry = catalog.entries.get(record.template_id)
    template = entry.template if entry and not entry.template.outside else _forgotten(record.template_id)
    spec = Spec(template=template, root=record.cwd, cwd=record.cwd, rights=Rights())
    counted = record.reported_turns is not None
    # A counted child may owe results, so it is read when its parent is next opened.
    state = SessionState.WORKING if counted else SessionState.IDLE
    store.children.add(Child(id_, ancestors, name, spec, state, record.created_at / 1000), None)
    store.tasks.put(id_, Task(1, begun=1))
    store.runs.add(RunRecord(ancestors[0], "session", "", record.cwd, record.created_at / 1000))
    store.runs.touch(ancestors[0], record.created_at / 1000)
    store.cursors.put(id_, Cursor(0 if counted else None, Fold(handed_over=record.reported_turns or 0)))


def _forgotten(template_id: str) -> Template:
    facts = {"name": "Imported", "description": "No longer configured.", "inherit_route": True}
    try:
        return Template.model_validate({"id": template_id, **facts})
    except ValidationError:
        return Template.model_validate({"id": "imported", **facts})
