"""The shape of the row's configuration. `validation.py` turns its errors into advice."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from .. import limits

ID_PATTERN = r"^[a-z0-9][a-z0-9-]*$"
AS_WRITTEN = "as written"
"""The validation context of data that a user wrote."""
IN_PROCESS_BACKENDS = ("spawn", "fork")


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Count = Annotated[int, Field(gt=0, lt=2**53), BeforeValidator(_not_boolean)]
Whole = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
ForeignFormat = Literal["claude-code", "opencode", "codex"]


class Model(BaseModel):
    """Frozen, closed to unknown keys, camelCase outside and snake_case in Python."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True, defer_build=True
    )

    def dump(self) -> dict[str, Any]:
        """The JSON form, in which absent keys stay absent."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Route(Model):
    """A model of a provider that DSH knows."""

    provider: Text
    model: Text
    reasoning_effort: Text | None = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"


class ToolFilter(Model):
    """Narrows the preset's tools. `*` in a name matches anything. `allow: []` locks the child."""

    allow: list[Text] | None = None
    deny: list[Text] | None = None

    @model_validator(mode="after")
    def _has_a_list(self) -> Self:
        if "allow" in self.model_fields_set and self.allow is None:
            raise ValueError("`allow` is empty: list tools, write `allow: []` to allow none, or remove it")
        if self.allow is None and self.deny is None:
            raise ValueError("needs `allow` or `deny`: add one, or remove `toolFilter`")
        return self


class Budget(Model):
    """What one turn of a child may spend."""

    tokens: Count | None = None
    seconds: Seconds | None = None
    steps: Count | None = None


class Template(Model):
    """One kind of subagent."""

    id: Annotated[str, StringConstraints(pattern=ID_PATTERN, max_length=limits.NAME_CHARS)]
    name: Text
    description: Text
    provider: Text | None = None
    model: Text | None = None
    pool: Text | None = None
    inherit_route: bool | None = None
    preset: Text | None = None
    reasoning_effort: Text | None = None
    max_tokens: Count | None = None
    persona: str | None = None
    tool_filter: ToolFilter | None = None
    sandbox: Literal["read-only", "workspace-write"] | None = None
    budget: Budget | None = None
    output_schema: dict[str, Any] | None = None
    backend: Text | None = None

    @property
    def outside(self) -> bool:
        """Whether another agent, not DSH's own loop, does the work."""
        return self.backend is not None and self.backend not in IN_PROCESS_BACKENDS

    @field_validator("tool_filter", mode="before")
    @classmethod
    def _is_not_empty(cls, value: object, info: ValidationInfo) -> object:
        # In YAML this is what a list indented too little looks like, and it must not mean every tool.
        if value is None and info.context == AS_WRITTEN:
            raise ValueError("is empty: indent `allow` or `deny` under it, or remove it")
        return value

    @model_validator(mode="after")
    def _has_one_route(self) -> Self:
        for mistake in self._route_mistakes():
            raise ValueError(mistake)
        return self

    def _route_mistakes(self) -> Iterator[str]:
        if self.outside:
            if self.pool or self.inherit_route:
                yield f"backend `{self.backend}` runs its own model: remove `pool` and `inheritRoute`"
            return
        forms = [bool(self.provider or self.model), bool(self.pool), bool(self.inherit_route)]
        if sum(forms) != 1:
            found = "several routes: keep only" if any(forms) else "no route: give"
            yield f"has {found} one of `provider` with `model`, `pool`, or `inheritRoute: true`"
        if bool(self.provider) != bool(self.model):
            yield f"`provider` and `model` go together: add `{'model' if self.provider else 'provider'}`"


class Pool(Model):
    """Routes that can stand in for each other."""

    routes: Annotated[list[Route], Field(min_length=1)]


class Balance(Model):
    """A command that prints how much of a provider's quota is left."""

    provider: Text
    script: Annotated[list[str], Field(min_length=1)]
    api_key_env: Text | None = None
    timeout_ms: Count = 5000
    refresh_ms: Whole = 60_000


class Backend(Model):
    """An outside agent. Keys besides `type` are the options of that type, which checks them."""

    model_config = ConfigDict(extra="allow")

    type: Text


class ModelAlias(Model):
    """What a model name in another tool's agent file means here."""

    provider: Text | None = None
    model: Text | None = None
    reasoning_effort: Text | None = None
    pool: Text | None = None

    @model_validator(mode="after")
    def _has_one_route(self) -> Self:
        if bool(self.provider) != bool(self.model) or bool(self.provider) == bool(self.pool):
            raise ValueError("give either `provider` with `model`, or `pool`")
        return self


class Config(Model):
    """The `config` of the row `subagent-templates`."""

    tool_name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")] = "subagent"
    max_depth: Whole | Literal["provider-managed"] = 1
    max_active_subagents: Count = 4
    when_full: Literal["queue", "refuse"] = "queue"
    notice_batch_ms: Whole = 2000
    templates: Annotated[list[Template], Field(max_length=limits.TEMPLATES)] | None = None
    pools: dict[str, Pool] = {}
    balances: list[Balance] = []
    exhausted_cooldown_ms: Whole = 3_600_000
    backends: dict[str, Backend] = {}
    template_dirs: list[Text] = []
    import_from: list[ForeignFormat] = []
    model_aliases: dict[str, ModelAlias] = {}
