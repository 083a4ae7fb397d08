"""Small projects, laid out as pip, uv and npm leave them. Each has a command that prints a number from its code."""

import subprocess
import sys
from pathlib import Path

from tests.checkouts.repos import Repo

SITE = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {{"mapped": "{top}/mapped"}}
class Finder:
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
sys.meta_path.append(Finder)
"""
SOURCES = ("src/shop/__init__.py", "mapped/__init__.py", "packages/core/index.js")
COMMANDS = {
    "pth": ".venv/bin/python -I -c 'import shop; print(shop.N)'",
    "finder": ".venv/bin/python -I -c 'import mapped; print(mapped.N)'",
    "script": ".venv/bin/shop",
    "activate": ". .venv/bin/activate; python -I -c 'import shop; print(shop.N)'",
    "uv": "tools/env/bin/python -I -c 'import shop; print(shop.N)'",
    "workspace": "node packages/app/index.js",
    "plugin": "node -p \"require('plugin')\"",
    "absolute-link": "node -p \"require('@shop/linked')\"",
    "sibling": "node -p \"require('core') + require('beside') + require('../beside')\"",
}


def venv(folder, top):
    """With the project installed as editable, in both of the ways that there are."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    Repo(folder).write(
        {
            f"{SITE}/__editable__.shop-1.pth": f"{top}/src\nimport __editable___mapped_finder\n",
            f"{SITE}/__editable___mapped_finder.py": FINDER.format(top=top),
            f"{SITE}/library.py": "VERSION = 'users'\n",
            "bin/shop": f"#!{folder}/bin/python -I\nimport shop\nprint(shop.N)\n",
        }
    )
    (folder / "bin/shop").chmod(0o755)


def project(top):
    """Every command prints 1. Writing another number for the 1 in `SOURCES` makes it print that."""
    repo = Repo.init(
        top,
        {
            ".gitignore": ".venv/\nnode_modules/\n__pycache__/\n_version.py\n",
            "src/shop/__init__.py": "from . import _version\nN = 1\n",
            "mapped/__init__.py": "N = 1\n",
            "tools/README": "",
            "package.json": '{"dependencies": {"beside": "file:../beside"}}',
            "packages/core/index.js": "module.exports = 1\n",
            "packages/app/index.js": "console.log(String(require('core') * require('inner')))\n",
        },
    )
    venv(top / ".venv", top)
    venv(top / "tools/env", top)
    return repo.write(
        {
            "tools/env/.gitignore": "*\n",  # as uv writes
            "src/shop/_version.py": "",
            "../beside/index.js": "module.exports = 0\n",
            "node_modules/core": Path("../packages/core"),
            "node_modules/@shop/linked": top / "packages/core",
            "node_modules/beside": Path("../../beside"),
            "node_modules/plugin/index.js": "module.exports = require('core')\n",
            "packages/app/node_modules/inner/index.js": "module.exports = 1\n",
        }
    )


def change_to(number):
    return f"sed -i 's/= [0-9]*$/= {number}/' {' '.join(SOURCES)}"
