#!/usr/bin/env python3
"""Makes the types of the public JSON from docs/openapi.yaml.

TypeScript's are needed only to lint, and are not kept. Python's are kept, so that the package builds without
the generator; with --check they are compared instead of written.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parents[1]
PYTHON_TYPES = ROOT / "python/ttmem/_schema.py"
HEADER = '"""The types of status() and history(). `./dev format` generates them from docs/openapi.yaml."""'
# The package depends on nothing, so not on typing_extensions either.
NOT_REQUIRED = """
import sys
if sys.version_info >= (3, 11):  # noqa: UP036
    from typing import NotRequired
else:
    from typing import Optional as NotRequired
"""


def run(*command: str | Path, text: str) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT).stdout


def document(schemas: dict[str, Any], roots: list[str]) -> str:
    """The schemas that `roots` need, with their fields marked as generators expect."""
    names = list(roots)
    for name in names:
        names += set(re.findall(r"#/components/schemas/(\w+)", json.dumps(schemas[name]))) - set(names)
        if fields := schemas[name].get("properties"):
            schemas[name]["required"] = [key for key, field in fields.items() if not field.get("x-optional")]
    needed = {name: schema for name, schema in schemas.items() if name in names}
    return json.dumps({"openapi": "3.1.0", "paths": {}, "components": {"schemas": needed}})


def python_types(spec: str) -> str:
    options = "--input-file-type openapi --output-model-type typing.TypedDict --target-python-version 3.10"
    options += " --formatters ruff-format"
    text = run("datamodel-codegen", *options.split(), "--custom-file-header", HEADER, text=spec)
    text = text.replace("from typing_extensions import NotRequired", NOT_REQUIRED)
    for step in ("check --select I --fix", "format"):
        text = run("ruff", *step.split(), "--quiet", "--stdin-filename", PYTHON_TYPES, text=text)
    return text


def main() -> None:
    schemas = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())["components"]["schemas"]
    typescript = (
        ROOT / "web/node_modules/.bin/openapi-typescript",
        "--root-types",
        "--root-types-no-schema-prefix",
    )
    (ROOT / "web/src/shared/schema.d.ts").write_text(run(*typescript, text=document(schemas, list(schemas))))
    wanted = python_types(document(schemas, ["Status", "History"]))
    if "--check" not in sys.argv:
        PYTHON_TYPES.write_text(wanted)
    elif PYTHON_TYPES.read_text() != wanted:
        sys.exit(f"{PYTHON_TYPES} is behind docs/openapi.yaml; run ./dev format")


if __name__ == "__main__":
    main()
