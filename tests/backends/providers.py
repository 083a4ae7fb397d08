"""Providers as a user would write them, loaded by the plugin's own process."""

from dsh_subagent_templates.backends import Capabilities, Provider, Run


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
