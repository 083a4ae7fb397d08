"""What `status` reports, in the shape of its JSON."""

import asyncio
import time
from collections import defaultdict
from contextlib import closing
from typing import Any

from ..core.children.pools import Quota
from ..core.config.models import Config, Route
from ..core.delivery.messages import Message, State
from ..core.delivery.reports import Usage
from ..core.errors import ConfigError
from ..profile.layout import Profile
from ..profile.patches import read_row
from ..service.overview import Overview, overview, why_unseen
from ..store import Store
from .render.output import warn

Json = dict[str, Any]


def status_report(profile: Profile) -> Json:
    config = _config(profile)
    if not Store.path(profile.home).exists():
        return {"parents": [], "messages": [], "templates": [], "pools": _pools(config, None)}
    with closing(asyncio.run(Store.open(profile.home))) as store:
        store.sql.all("BEGIN")  # so that all reads see the same moment while DSH goes on writing
        everyone = [overview(store, child) for child in store.children.all()]
        return {
            "parents": _parents(everyone),
            "messages": [_message(store, message) for message in store.outbox.all_unseen()],
            "templates": _templates(everyone),
            "pools": _pools(config, store),
        }


def _config(profile: Profile) -> Config:
    try:
        return read_row(profile).parse()
    except ConfigError:
        warn("warning: pools are not shown, because the configuration is wrong. Run `dsh-subagents check`.")
        return Config()


def _parents(everyone: list[Overview]) -> list[Json]:
    names = {view.child.id: view.child.name for view in everyone}
    families = defaultdict(list)
    for view in everyone:
        if not view.child.deleted:
            families[view.child.parent].append(view)
    return [
        {
            "sessionId": parent,
            "name": names.get(parent),
            "workspace": views[0].child.spec.root,
            "children": list(map(_child, views)),
        }
        for parent, views in families.items()
    ]


def _child(view: Overview) -> Json:
    child, last = view.child, view.last
    return {
        "name": child.name,
        "sessionId": child.id,
        "template": child.spec.template.id,
        "status": child.status,
        "waitingFor": view.waiting_for,
        "route": view.route,
        "usage": view.usage.dump(),
        "createdAt": child.created_at,
        "last": last and {"outcome": last.outcome, "text": last.text, "cause": last.cause},
    }


def _message(store: Store, message: Message) -> Json:
    return {
        "state": "dropped" if message.state is State.DROPPED else "waiting",
        "kind": message.kind,
        "child": message.name,
        "sender": message.sender,
        "recipient": message.recipient,
        "reason": why_unseen(store, message),
        "text": message.body if isinstance(message.body, str) else message.body.text,
    }


def _templates(everyone: list[Overview]) -> list[Json]:
    """Deleted children count: their tokens were spent all the same."""
    usages = defaultdict(list)
    for view in everyone:
        usages[view.child.spec.template.id].append(view.usage)
    return [
        {"id": id_, "children": len(each), "usage": sum(each, Usage()).dump()} for id_, each in sorted(usages.items())
    ]


def _pools(config: Config, store: Store | None) -> list[Json]:
    return [
        {
            "name": name,
            "routes": [_route(r, store, config.exhausted_cooldown_ms) for r in pool.routes],
        }
        for name, pool in config.pools.items()
    ]


def _route(route: Route, store: Store | None, cooldown_ms: int) -> Json:
    quota = store.providers.quota(route.provider) if store else Quota()
    now = time.time()
    return {
        "provider": route.provider,
        "model": route.model,
        "remaining": quota.balance and quota.balance.remaining,
        "capacity": quota.balance and quota.balance.capacity,
        "exhaustedUntil": quota.barred_until(now, cooldown_ms),
        "skippedBecause": quota.why_skipped(now, cooldown_ms),
        "warning": quota.warning,
    }
