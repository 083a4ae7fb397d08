"""Providers as a user would write them, loaded by the plugin's own process."""

import os

from dsh_subagent_templates.backends import Capabilities, ContinuableProvider, Provider, Run


class Shouter(Provider):
    capabilities = Capabilities(sandbox=True, output_schema=True)

    async def start(self, request):
        return Run(self.shout(request.prompt))

    async def shout(self, prompt):
        if prompt == "break":
            raise KeyError("volume")
        return prompt.upper()


class Unconfined(Shouter):
    capabilities = Capabilities()


class Nester(Provider):
    capabilities = Capabilities(sandbox=True, depth_limit=True)

    async def start(self, request):
        async def answer():
            return f"{request.max_depth} levels left"

        return Run(answer())


class Killer(Shouter):
    """Takes the plugin's process down in the middle of its turn."""

    async def shout(self, prompt):
        os._exit(9)


class EarlyKiller(ContinuableProvider):
    """Takes it down before it is given its prompt, so the next process tries again."""

    capabilities = Capabilities(sandbox=True)

    async def prepare_continuable(self, request):
        os._exit(9)
