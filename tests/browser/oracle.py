"""An outside backend that answers once, for the sidecar to import."""

from dsh_subagent_templates.backends import Capabilities, Provider, Run, Usage


class Oracle(Provider):
    capabilities = Capabilities(agent_options=True, sandbox=True)

    async def start(self, request):
        return Run(self.answer(request))

    async def answer(self, request):
        return f"Yes, says {request.model}."


class MeteredOracle(Oracle):
    capabilities = Capabilities(agent_options=True, sandbox=True, usage=True)

    async def answer(self, request):
        request.report(Usage(input_tokens=8000, output_tokens=400))
        return await super().answer(request)
