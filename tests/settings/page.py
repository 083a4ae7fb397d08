"""The settings page without a browser or DSH."""

import copy
import json
from types import SimpleNamespace

from dsh_subagent_templates.backends import Registry
from dsh_subagent_templates.files.patch import Patch
from dsh_subagent_templates.host.protocol import PatchPlace
from dsh_subagent_templates.panel.settings.syncing import Files, sync
from dsh_subagent_templates.panel.settings.wire import SyncDraft
from dsh_subagent_templates.service.resources.prices import Prices
from dsh_subagent_templates.service.resources.settings import Settings

ROW = "subagent-templates"


class Page:
    """Stands for the browser on one side of `sync`, and for the host on the other."""

    def __init__(self, home):
        self.file, self.overlaid, self.elsewhere = home / "profile.yml", False, {}
        self.service = SimpleNamespace(settings=Settings(home, Registry(), {}), lookups=self)
        self.files, self.has_pool_plugin = Files(), False

    async def patch(self):
        return PatchPlace(file=str(self.file), overlaid=self.overlaid)

    async def effective_config(self):
        return self.elsewhere

    async def models(self):
        return {"a": ["x", "y"], "keyless": []}

    async def efforts(self, provider, model):
        return ["low", "high"] if model == "x" else []

    async def apply_patches(self):
        await self.service.settings.apply({})

    async def has_price(self, route, prices):
        return await Prices(self.service.settings).knows(route, prices)

    async def plugin_may_have_pool(self, pool):
        return self.has_pool_plugin

    async def has_credential(self, name):
        return name == "TOKEN"

    async def skills(self, names, folders, preset):
        return SimpleNamespace(found=[SimpleNamespace(name="release")] * ("release" in names), known=["release"])

    async def sync(self, base, draft, save=False, **more):
        request = {"action": "settings-sync", "base": base, "draft": draft, "save": save, **more}
        return await sync(self.service, SyncDraft(**json.loads(json.dumps(request))), self.files)

    async def edit(self, change):
        base = (await self.sync({}, {})).stored
        change(draft := copy.deepcopy(base))
        return await self.sync(base, draft, save=True)

    def write(self, config):
        self.file.write_text(json.dumps([{"id": ROW, "config": config}]))

    @property
    def saved(self):
        return Patch(self.file.read_bytes().decode(), self.file).config(ROW)


def template(id, **keys):
    route = {} if {"provider", "pool", "backend"} & keys.keys() else {"inheritRoute": True}
    return {"id": id, "name": id.title(), "description": f"About {id}.", **route, **keys}
