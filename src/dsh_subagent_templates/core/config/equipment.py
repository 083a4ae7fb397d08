"""Which equipment a template may name. A project's file is not trusted, since it may have come with a clone."""

from collections.abc import Iterator

from ..errors import Problem
from .models import Config, Template
from .problems import problem, unknown_name


def nameable_servers(config: Config, trusted: bool) -> tuple[str, ...]:
    return tuple(name for name, server in config.mcp_servers.items() if trusted or server.projects)


def equipment_problems(template: Template, config: Config, *, trusted: bool) -> Iterator[Problem]:
    """The equipment that the template may not name, as problems with paths relative to the template."""
    for index, name in enumerate(template.mcp_servers or []):
        if name not in config.mcp_servers:
            yield unknown_name("unknown-server", ("mcpServers", index), name, config.mcp_servers, "error")
        elif name not in nameable_servers(config, trusted):
            yield problem("project-server", ("mcpServers", index), name=name)
    if template.functions and not trusted:
        yield problem("project-functions", ("functions",))
    if template.memory == "user" and not trusted:
        yield problem("project-memory", ("memory",))
