"""Holds JSON to docs/openapi.yaml."""

import jsonschema
import yaml

from harness.host import ROOT

SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())


def resolve(item):
    if "$ref" not in item:
        return item
    section, name = item["$ref"].split("/")[-2:]
    return SPEC["components"][section][name]


def fields(schema):
    """With those that it inherits."""
    inherited = [fields(resolve(base)) for base in schema.get("allOf", [])]
    return {name: field for each in (*inherited, schema["properties"]) for name, field in each.items()}


def strict(schema):
    """The document lets objects gain fields. Here one that it leaves out, or that is absent, fails."""
    if isinstance(schema, list):
        return [strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "properties" in schema:
        required = [name for name, field in fields(schema).items() if not field.get("x-optional")]
        closed = {"type": "object", "required": required, "additionalProperties": False}
        return closed | {"properties": strict(fields(schema))}
    return {key: strict(value) for key, value in schema.items()}


COMPONENTS = {"components": {"schemas": strict(SPEC["components"]["schemas"])}}


def conform(value, schema):
    """`schema` is a part of the document, or the name of one of its schemas. Returns the value."""
    if isinstance(schema, str):
        schema = {"$ref": f"#/components/schemas/{schema}"}
    jsonschema.Draft202012Validator(strict(schema) | COMPONENTS).validate(value)
    return value
