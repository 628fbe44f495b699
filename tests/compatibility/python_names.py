"""Describes the Python names of a release, and finds where today's code departs from them.

To add a release to the record, run this file with that release first on PYTHONPATH.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import json
import sys
from pathlib import Path

from pydantic import BaseModel

RECORD = Path(__file__).with_name("python_names.json")
_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_VARIABLE = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def describe_package(root):
    """Gives each public name of each module, with its signature or its members."""
    modules = {}
    for path in sorted(root.rglob("*.py")):
        parts = path.relative_to(root.parent).with_suffix("").parts
        # These run when they are imported, or can be imported only inside a sandbox.
        if parts[-1] in ("__main__", "runner") or ("inside" in parts and parts[-1] != "pieces"):
            continue
        module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
        names = _defined_names(ast.parse(path.read_text()))
        modules[module.__name__] = {name: _describe(getattr(module, name)) for name in names}
    return modules


def _defined_names(tree):
    names = []
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names += [n.id for target in targets for n in ast.walk(target) if hasattr(n, "id")]
    return [name for name in names if not name.startswith("_")]


def _describe(value):
    if inspect.isclass(value) and value.__module__.startswith("orchestrator"):
        return _members(value)
    if inspect.isfunction(inspect.unwrap(value)):
        return _signature(value)
    return "value"


def _members(cls):
    members = {}
    for name, member in vars(cls).items():
        if name.startswith("_") or name == "model_config":
            continue
        is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
        members[name] = _signature(getattr(cls, name)) if is_method else "value"
    members |= dict.fromkeys(_fields(cls), "value")
    has_constructor = "__init__" in vars(cls) or issubclass(cls, BaseModel | tuple)
    is_protocol = getattr(cls, "_is_protocol", False)
    if has_constructor and not is_protocol and not issubclass(cls, enum.Enum):
        members["()"] = _signature(cls)
    return members


def _fields(cls):
    if issubclass(cls, BaseModel):
        return list(cls.model_fields)
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if not field.name.startswith("_")]
    return []


def _signature(function):
    """As in Python, without annotations, and with `...` for each default."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.empty if parameter.default is parameter.empty else _AnyDefault()
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters))


class _AnyDefault:
    def __repr__(self):
        return "..."


def departures(record):
    for module_name, names in record.items():
        try:
            module = importlib.import_module(module_name)
        except ImportError:
            yield f"{module_name} cannot be imported"
            continue
        for name, released in names.items():
            for problem in _compare(module, name, released):
                yield f"{module_name}.{problem}"


def _compare(owner, name, released):
    is_field = inspect.isclass(owner) and name in _fields(owner)
    if not (is_field or hasattr(owner, name)):
        yield f"{name} is gone"
    elif isinstance(released, dict):
        cls = getattr(owner, name)
        for member, shape in released.items():
            if member != "()":
                yield from (f"{name}.{problem}" for problem in _compare(cls, member, shape))
            elif not accepts_every_call(cls, shape):
                yield f"{name}{shape} is now {_signature(cls)}"
    elif released != "value" and not accepts_every_call(getattr(owner, name), released):
        yield f"{name}{released} is now {_signature(getattr(owner, name))}"


def accepts_every_call(function, released):
    """Whether each call that the released signature allowed still means the same."""
    before = inspect.signature(eval(f"lambda {released[1:-1]}: None")).parameters
    now = inspect.signature(function).parameters
    positions = [name for name, parameter in now.items() if parameter.kind in _BY_POSITION]
    kept = set()
    for position, old in enumerate(before.values()):
        if old.name.startswith("_") and old.default is not old.empty:
            continue
        if old.kind in _VARIABLE:
            new = next((p for p in now.values() if p.kind == old.kind), None)
        elif old.kind in _BY_POSITION:
            new = now[positions[position]] if position < len(positions) else None
        else:
            new = now.get(old.name)
        if new is None or (old.default is not old.empty and new.default is new.empty):
            return False
        by_keyword = old.kind in (old.POSITIONAL_OR_KEYWORD, old.KEYWORD_ONLY)
        if by_keyword and (new.name != old.name or new.kind == new.POSITIONAL_ONLY):
            return False
        kept.add(new.name)
    added = [parameter for name, parameter in now.items() if name not in kept]
    return all(p.default is not p.empty or p.kind in _VARIABLE for p in added)


if __name__ == "__main__":
    record = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    if len(sys.argv) > 1:  # The first release had no public package, so all of it was public.
        record |= describe_package(Path(sys.argv[1]))
    else:
        torpor = importlib.import_module("torpor")
        record["torpor"] = {name: _describe(getattr(torpor, name)) for name in torpor.__all__}
    RECORD.write_text(json.dumps(record, indent=1) + "\n")
