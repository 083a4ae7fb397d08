"""Compares what a request needs with what a provider can do."""

from dataclasses import fields, replace

from ..core.config.models import Template
from ..sandbox import Hidden
from .base import Capabilities, Provider, Request, Sandbox

EVERYTHING = Capabilities(**{field.name: True for field in fields(Capabilities)})

# Template key, request field, and the capability that covers it.
_NEEDS = (
    ("provider", "provider", "agent_options"),
    ("model", "model", "agent_options"),
    ("reasoningEffort", "reasoning_effort", "agent_options"),
    ("maxTokens", "max_tokens", "agent_options"),
    ("persona", "persona", "persona"),
    ("toolFilter", "tool_filter", "tool_filter"),
    ("outputSchema", "output_schema", "output_schema"),
    ("maxDepth", "max_depth", "depth_limit"),
    ("hide", "hide", "hide"),
)


def request_for(template: Template, sandbox: Sandbox, hidden: Hidden) -> Request:
    """The part of a request that a template decides."""
    return Request(
        sandbox=sandbox,
        isolated=template.isolation is not None,
        provider=template.provider,
        model=template.model,
        reasoning_effort=template.reasoning_effort,
        max_tokens=template.max_tokens,
        persona=template.persona if template.persona and template.persona.strip() else None,
        tool_filter=template.tool_filter,
        output_schema=template.output_schema,
        hide=tuple(template.hide) if template.hide else None,
        hidden=hidden,
    )


def with_defaults(provider: Provider, request: Request) -> Request:
    defaults = provider.route_defaults
    return replace(request, **{key: defaults[key] for key in defaults if getattr(request, key) is None})


def unmet(provider: Provider, request: Request) -> dict[str, str]:
    """For each template key that cannot be honoured, the reason and the remedy."""
    reasons = {
        key: f"does not support `{key}`: remove it, or use another backend"
        for key, field, capability in _NEEDS
        if getattr(request, field) is not None and not getattr(provider.capabilities, capability)
    }
    if request.tools and not provider.capabilities.tools:
        reasons["tools"] = "takes no tools of ours: leave `tools` out, or use another backend"
    if request.history and not provider.inherits_parent_context:
        reasons["history"] = "starts with no history: leave `history` out, or use a backend that inherits it"
    if request.sandbox != "danger-full-access" and not provider.capabilities.sandbox:
        reasons["sandbox"] = (
            f"cannot be held to the `{request.sandbox}` sandbox: delegate from a session with full access, "
            "or, if the provider does keep to it, declare `Capabilities(sandbox=True)`"
        )
    return {**provider.objections(request), **reasons}


def unequippable(provider: Provider, template: Template) -> dict[str, str]:
    """For each equipment key that an outside agent cannot take, the reason and the remedy."""
    able = provider.capabilities
    has = {
        # The agent's own skills must be filtered out, and the text of ours travels with the persona.
        "skills": template.skills is None or (able.tool_filter and able.persona),
        "mcpServers": not template.mcp_servers,
        "env": not template.env or able.env or bool(template.verify or template.setup),
        "functions": not template.functions or able.tools,
        "memory": not template.memory or (able.tools and able.persona),
    }
    return {key: f"does not support `{key}`: remove it, or use another backend" for key in has if not has[key]}
