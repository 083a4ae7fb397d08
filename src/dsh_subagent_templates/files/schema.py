"""The JSON Schema that editors use. Run this module to write the published copy."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from ..core.config.models import Config

_HELP = {
    "Config": {
        "toolName": "What the model calls to delegate.",
        "maxDepth": "How deep children may nest. A top session has depth 0.",
        "maxActiveSubagents": "How many children of one parent may work at once.",
        "whenFull": "What happens to new work at that cap.",
        "noticeBatchMs": "How long a notice may wait for those of siblings. 0 turns that off.",
        "templates": "The kinds of subagent.",
        "pools": "Named sets of routes that can stand in for each other.",
        "balances": "Commands that print how much of a provider's quota is left.",
        "exhaustedCooldownMs": "How long a provider is skipped after a quota error.",
        "backends": "Outside agents, by the name that templates use.",
        "templateDirs": "More folders of template files. A relative path starts at DSH's home.",
        "importFrom": "Tools whose agent files are read too.",
        "modelAliases": "The route or pool for each model name in those files.",
    },
    "Template": {
        "id": "What the model passes as `template`.",
        "name": "The name shown to people.",
        "description": "Tells the model when to choose this template.",
        "provider": "With `model`, a fixed route.",
        "model": "With `provider`, a fixed route.",
        "pool": "Draw the route from this pool.",
        "inheritRoute": "Use the parent's route.",
        "preset": "The child's DSH preset.",
        "reasoningEffort": "An effort that the route offers.",
        "maxTokens": "The most tokens in one reply.",
        "persona": "The child's system prompt, as literal text.",
        "toolFilter": "Narrows the preset's tools.",
        "sandbox": "Narrows the parent's sandbox.",
        "budget": "What one turn may spend.",
        "outputSchema": "A JSON Schema that the result must fit.",
        "backend": "`spawn`, `fork`, or a key of `backends`.",
    },
}


class _Generator(GenerateJsonSchema):
    """Offers no `null` and no made-up titles, which would only clutter an editor's suggestions."""

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def config_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_Generator)
    template = schema["$defs"]["Template"]
    for model, described in (("Config", schema), ("Template", template)):
        for key, property_ in described["properties"].items():
            property_["description"] = _HELP[model][key]
    # Rules that the models check in code.
    schema["$defs"]["ToolFilter"]["anyOf"] = [{"required": ["allow"]}, {"required": ["deny"]}]
    schema["$defs"]["ModelAlias"]["oneOf"] = [{"required": ["provider", "model"]}, {"required": ["pool"]}]
    template["if"] = {"properties": {"backend": {"enum": ["spawn", "fork"]}}}
    template["then"] = {
        "dependentRequired": {"provider": ["model"], "model": ["provider"]},
        "oneOf": [
            {"required": ["provider", "model"]},
            {"required": ["pool"]},
            {"required": ["inheritRoute"], "properties": {"inheritRoute": {"const": True}}},
        ],
    }
    # Editors see the configuration inside a patch file, which is a list of rows.
    schema["type"] = ["object", "array"]
    schema["items"] = {
        "type": "object",
        "if": {"required": ["id"], "properties": {"id": {"const": "subagent-templates"}}},
        "then": {"properties": {"config": {"$ref": "#", "type": "object"}}},
    }
    return {"$schema": _Generator.schema_dialect, **schema, "title": "dsh-subagent-templates"}


if __name__ == "__main__":
    print(json.dumps(config_schema(), indent=2))
