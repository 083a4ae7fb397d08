"""A template's route and limits, in a few words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...core.config.models import Template


def route_of(template: "Template") -> str:
    model = "/".join(part for part in (template.provider, template.model) if part)
    if template.outside:
        return f"backend {template.backend} {model}".rstrip()
    return f"pool {template.pool}" if template.pool else model or "parent's route"


def limits_of(template: "Template") -> list[str]:
    """What a template takes from its children, in words."""
    limits: list[str] = [template.sandbox] if template.sandbox else []
    limits += ["isolated"] * bool(template.isolation) + ["checked"] * bool(template.verify)
    if (tools := template.tool_filter) and tools.allow is not None:
        limits.append(f"only {', '.join(tools.allow)}" if tools.allow else "no tools")
    if tools and tools.deny:
        limits.append(f"without {', '.join(tools.deny)}")
    if template.hide:
        limits.append(f"hiding {', '.join(template.hide)}")
    if template.budget:
        limits += [f"at most {amount:,} {unit}" for unit, amount in template.budget.dump().items()]
    return limits
