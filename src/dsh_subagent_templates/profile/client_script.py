"""Joins the browser half's ES modules into the one classic script that DSH loads, without Node.

The source keeps to a subset that lines alone can translate: named imports, default imports of CSS
and JSON, and `export` before a declaration. Anything else is refused here, because a syntax error
in the script would take the whole web app down.
"""

import json
import re
from pathlib import Path

_PACKAGE = "dsh-subagent-templates"
_IMPORT = re.compile(r'^import (\w+|\{(?:\s*\w+,)*\s*\w*\s*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?function\*?|const|class) (\w+)", re.MULTILINE)
_UNSUPPORTED = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


def client_script(plugin: Path) -> str:
    """The text of `client.js` for the bundle whose source is in the folder `plugin`."""
    plugin = plugin.resolve()
    modules: dict[Path, str] = {}

    def add(path: Path, importers: tuple[Path, ...]) -> str:
        """Translate `path` after all that it imports, and give the expression for its exports."""
        name = path.relative_to(plugin).as_posix()
        if path in importers:
            raise ValueError(f"{name} imports itself through {importers[-1].name}: break the cycle")

        def link(match: re.Match[str]) -> str:
            names, target = match.groups()
            if not target.startswith("."):
                return f"const {names} = require({json.dumps(target)});"
            return f"const {names} = {add((path.parent / target).resolve(), (*importers, path))};"

        exports = f"modules[{json.dumps(name)}]"
        if path not in modules:
            text = path.read_text(encoding="utf-8")
            if path.suffix == ".js":
                value = _enclose(name, _IMPORT.sub(link, text))
            else:
                value = json.dumps(json.loads(text) if path.suffix == ".json" else text, ensure_ascii=False)
            modules[path] = f"{exports} = {value};\n"
        return exports

    entry = add(plugin / "client" / "index.js", ())
    return (
        f'window.__ModuleLoader__.load({{ id: "{_PACKAGE}", factory(require) {{\n"use strict";\n'
        f"const modules = {{}};\n{''.join(modules.values())}return {entry};\n}} }});\n"
    )


def _enclose(name: str, source: str) -> str:
    exported = ", ".join(match[2] for match in _EXPORT.finditer(source))
    body = _EXPORT.sub(r"\1 \2", source)
    if left := _UNSUPPORTED.search(body):
        raise ValueError(f"{name}: cannot join `{left[0]}`: use named imports and exported declarations")
    return f"(() => {{\n{body}return {{ {exported} }};\n}})()"
