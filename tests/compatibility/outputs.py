"""The shape of the JSON that Torpor gives out: each path of keys, with the types found there."""

import re
from collections import defaultdict

_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    type(None): "null",
}
_NOT_OURS = ("input", "input_schema")
"""What is under these keys is a model's or a tool's own."""
_VARYING_KEYS = {r"\d{4}-\d\d-\d\d": "DATE", r"p\d+": "PROPOSAL"}


def shapes(samples):
    """Gives one table for all the samples, which come as a list of values for each name."""
    table = defaultdict(set)
    for name, values in samples.items():
        for value in values:
            for path, found in _paths("$", value):
                table[f"{name} > {path}"].add(found)
    return {path: sorted(types) for path, types in table.items()}


def _paths(path, value):
    yield path, _TYPES[type(value)]
    if isinstance(value, list):
        for item in value:
            yield from _paths(f"{path}[]", item)
    elif isinstance(value, dict):
        is_event = {"kind", "phase", "data"} <= value.keys()
        for key, item in value.items():
            inner = f"{path}.{_general(key)}"
            # The payloads of events have a table of their own, kind by kind.
            if key in _NOT_OURS or (is_event and key == "data"):
                yield inner, _TYPES[type(item)]
            else:
                yield from _paths(inner, item)


def _general(key):
    for pattern, name in _VARYING_KEYS.items():
        if re.fullmatch(pattern, key):
            return name
    return key


def breaks(released, today):
    """Says, a line each, which key is gone or has a type that a reader does not expect."""
    for path, types in released.items():
        if path not in today:
            yield f"{path} is gone"
        elif types != ["null"] and not _is_expected(set(types), set(today[path])):
            yield f"{path} was {' or '.join(types)}, and is now {' or '.join(today[path])}"


def _is_expected(was, now):
    return was - {"null"} <= now <= was
