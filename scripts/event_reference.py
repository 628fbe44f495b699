"""Describes each kind of event and its payload, from the types in journal/payloads.py."""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import pairwise

from orchestrator.journal import payloads
from orchestrator.journal.events import PAYLOADS

_CLASSES = {
    node.name: node
    for node in ast.parse(inspect.getsource(payloads)).body
    if isinstance(node, ast.ClassDef)
}
_TYPE_NAMES = {
    "str": "text",
    "Name": "text",
    "Decision": "text",
    "StrictBool": "boolean",
    "Count": "integer",
    "EventNumber": "event number",
    "Amount": "number",
    "Seconds": "number",
    "CommitId": "commit id",
    "ProposalId": "proposal id",
    "Json": "object",
    "None": "null",
}


def event_lines() -> Iterator[str]:
    for kind, payload in PAYLOADS.items():
        yield from _section(f"`{kind}`", payload.__name__)
    yield from ["", "## Objects inside payloads"]
    for name in _CLASSES:
        if name.endswith("Data"):
            yield from _section(name.removesuffix("Data"), name)


def _section(title: str, class_name: str) -> Iterator[str]:
    node = _CLASSES[class_name]
    yield from ["", f"### {title}", "", ast.get_docstring(node) or ""]
    if rows := list(_rows(node)):
        yield from ["", "| key | type | meaning |", "|---|---|---|", *rows]


def _rows(node: ast.ClassDef) -> Iterator[str]:
    for base in map(ast.unparse, node.bases):
        if base in _CLASSES:
            yield from _rows(_CLASSES[base])
    for statement, following in pairwise([*node.body, None]):
        if isinstance(statement, ast.AnnAssign):
            meaning = ast.literal_eval(following.value) if isinstance(following, ast.Expr) else ""
            key = ast.unparse(statement.target)
            yield f"| `{key}` | {_type_name(statement.annotation)} | {meaning} |"


def _type_name(annotation: ast.expr) -> str:
    text = ast.unparse(annotation)
    text = re.sub(r"NotRequired\[(.*)\]", r"\1, optional", text)
    text = re.sub(r"list\[(.*)\]", r"list of \1", text)
    text = re.sub(r"dict\[(\w+), (\w+)\]", r"\2 by \1", text)
    text = re.sub(r"Literal\[(.*)\]", r"one of \1", text).replace("'", "`")
    text = re.sub(r"\w+", lambda word: _TYPE_NAMES.get(word[0], word[0]), text)
    return text.replace(" | ", " or ").replace("Data", "")
