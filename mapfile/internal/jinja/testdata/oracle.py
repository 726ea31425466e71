"""Renders templates with Salt itself. Reads a JSON request, and prints one result for each case."""

import json
import pathlib
import sys
import tempfile
import types
from typing import Any

import salt.config
import salt.exceptions
import salt.utils.jinja
import salt.utils.templates


def render(case: dict[str, Any], opts: dict[str, Any]) -> str | None:
    """Returns None if Salt refuses the template."""
    env = {"trim_blocks": case["TrimBlocks"], "lstrip_blocks": case["LstripBlocks"]}
    environ = {"HOME": "/root"}

    def get(key: str, default: object = "") -> object:
        return environ.get(key, default)

    context = {
        "opts": {**opts, "jinja_env": env, "allow_undefined": case["AllowUndefined"]},
        "salt": {"environ.get": get, "environ": types.SimpleNamespace(get=get)},
        "saltenv": "base",
        "tpldir": ".",
        "pillar": {"z": 1, "a": ["x", 2.5, None, True]},
        "grains": {"os": "Debian"},
    }
    try:
        return str(salt.utils.templates.render_jinja_tmpl(case["Source"], context))
    # Salt's own handler raises TypeError for an error that has no line in the template.
    except (salt.exceptions.SaltRenderError, TypeError):
        return None


def main() -> None:
    request = json.load(sys.stdin)
    with tempfile.TemporaryDirectory() as root:
        for name, text in request["Files"].items():
            path = pathlib.Path(root, "files", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        opts = {
            **salt.config.master_config(f"{root}/none"),
            "file_roots": {"base": [f"{root}/files"]},
            "cachedir": f"{root}/cache",
        }
        json.dump([render(case, opts) for case in request["Cases"]], sys.stdout)


main()
