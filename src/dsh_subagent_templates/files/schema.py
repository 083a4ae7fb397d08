"""The JSON Schema that editors use. Run this module to write the published copy, with `project` for that of a
project's `.dsh/subagents.yaml`.
"""

import json
import sys
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from ..core.config.models import IN_PROCESS_BACKENDS, PROJECT_FILE, Config, ProjectConfig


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
    # Rules that the models check in code.
    schema["$defs"]["ToolFilter"]["anyOf"] = [{"required": ["allow"]}, {"required": ["deny"]}]
    schema["$defs"]["ModelAlias"]["oneOf"] = [{"required": ["provider", "model"]}, {"required": ["pool"]}]
    template["if"] = {"properties": {"backend": {"enum": list(IN_PROCESS_BACKENDS)}}}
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


def project_schema() -> dict[str, Any]:
    schema = ProjectConfig.model_json_schema(schema_generator=_Generator)
    # The reader takes a number or `true` in these places as text.
    for words in (schema["properties"][key]["items"] for key in ("verify", "setup")):
        words["type"] = ["string", "number", "boolean"]
    schema["properties"]["env"]["additionalProperties"]["type"] = ["string", "number", "boolean"]
    return {"$schema": _Generator.schema_dialect, **schema, "title": PROJECT_FILE}


if __name__ == "__main__":
    print(json.dumps(project_schema() if sys.argv[1:] == ["project"] else config_schema(), indent=2))
