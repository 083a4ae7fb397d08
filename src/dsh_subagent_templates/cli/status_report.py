"""What `status` reports, in the shape of its JSON."""

import asyncio
import time
from collections import defaultdict
from typing import Any

from ..core.children.pools import Quota
from ..core.children.usage import Tokens
from ..core.config.models import Config, Route
from ..core.delivery.messages import Message, State
from ..core.errors import ConfigError
from ..profile.layout import Profile
from ..profile.patches import read_row
from ..service.views import Overview, Views, open_views
from .render.output import warn

Json = dict[str, Any]


def status_report(profile: Profile) -> Json:
    return asyncio.run(_report(profile, _config(profile)))


async def _report(profile: Profile, config: Config) -> Json:
    async with open_views(profile.home) as views:
        if views is None:
            return {"parents": [], "messages": [], "templates": [], "pools": _pools(config, None)}
        everyone = [views.overview(child) for child in views.everyone()]
        return {
            "parents": _parents(everyone),
            "messages": [_message(views, message) for message in views.unseen()],
            "templates": _templates(everyone),
            "pools": _pools(config, views),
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
        "status": view.status,
        "waitingFor": view.waiting_for,
        "route": view.route,
        "usage": view.own.tokens.dump(),
        "createdAt": child.created_at,
        "last": last and {"outcome": last.outcome, "text": last.text, "cause": last.cause},
    }


def _message(views: Views, message: Message) -> Json:
    return {
        "state": "dropped" if message.state is State.DROPPED else "waiting",
        "kind": message.kind,
        "child": message.name,
        "sender": message.sender,
        "recipient": message.recipient,
        "reason": views.why_unseen(message),
        "text": message.body if isinstance(message.body, str) else message.body.text,
    }


def _templates(everyone: list[Overview]) -> list[Json]:
    """Deleted children count: their tokens were spent all the same."""
    usages = defaultdict(list)
    for view in everyone:
        usages[view.child.spec.template.id].append(view.own.tokens)
    return [
        {"id": id_, "children": len(each), "usage": sum(each, Tokens()).dump()} for id_, each in sorted(usages.items())
    ]


def _pools(config: Config, views: Views | None) -> list[Json]:
    return [
        {
            "name": name,
            "routes": [_route(r, views, config.exhausted_cooldown_ms) for r in pool.routes],
        }
        for name, pool in config.pools.items()
    ]


def _route(route: Route, views: Views | None, cooldown_ms: int) -> Json:
    quota = views.quota(route.provider) if views else Quota()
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
