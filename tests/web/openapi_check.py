"""Checks a JSON value against a schema of the OpenAPI description.

It is stricter than JSON Schema in two ways: an object with listed properties may have no others,
and a keyword that it does not know is an error.
"""

from datetime import datetime

_TYPES = {
    "object": [dict],
    "array": [list],
    "string": [str],
    "integer": [int],
    "number": [int, float],
    "boolean": [bool],
    "null": [type(None)],
}
_CHECKED = {"$ref", "anyOf", "type", "enum", "format", "items", "properties", "required"}
_CHECKED |= {"additionalProperties", "propertyNames", "oneOf", "const"}
_UNCHECKED = {"title", "description", "default", "readOnly", "pattern", "minItems", "maxLength"}
_UNCHECKED |= {"discriminator"}


def resolve(document, node):
    """Follows a `$ref`, if the node is one."""
    if "$ref" not in node:
        return node
    found = document
    for key in node["$ref"].removeprefix("#/").split("/"):
        found = found[key]
    return found


def problems(document, schema, value, where="answer"):
    """Lists the places where the value departs from the schema."""
    if schema is True:
        return []
    schema = resolve(document, schema)
    assert schema.keys() <= _CHECKED | _UNCHECKED, f"unknown keyword in {schema}"
    if "anyOf" in schema:
        by_choice = [problems(document, choice, value, where) for choice in schema["anyOf"]]
        return min(by_choice, key=len)
    if "oneOf" in schema:
        by_choice = [problems(document, choice, value, where) for choice in schema["oneOf"]]
        if by_choice.count([]) > 1:
            return [f"{where} fits more than one choice"]
        return min(by_choice, key=len)
    if value != schema.get("const", value):
        return [f"{where} is not {schema['const']}"]
    if type(value) not in _TYPES[schema["type"]]:
        return [f"{where} is no {schema['type']}"]
    if value not in schema.get("enum", [value]):
        return [f"{where} is none of {schema['enum']}"]
    if schema.get("format") == "date-time" and datetime.fromisoformat(value).tzinfo is None:
        return [f"{where} has no time zone"]
    found = []
    if isinstance(value, list):
        for index, item in enumerate(value):
            found += problems(document, schema["items"], item, f"{where}[{index}]")
    if isinstance(value, dict):
        found += _problems_of_object(document, schema, value, where)
    return found


def _problems_of_object(document, schema, value, where):
    found = [f"{where}.{key} is missing" for key in schema.get("required", []) if key not in value]
    listed = schema.get("properties", {})
    others = schema.get("additionalProperties", not listed)
    for key, item in value.items():
        found += problems(document, schema.get("propertyNames", True), key, f"a key of {where}")
        item_schema = listed.get(key, others)
        if item_schema is False:
            found.append(f"{where}.{key} is not described")
        else:
            found += problems(document, item_schema, item, f"{where}.{key}")
    return found
