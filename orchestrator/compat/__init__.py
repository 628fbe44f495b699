"""Keeps the import paths and names of earlier releases working. Torpor itself uses none of them.

`modules.txt` lists the modules that moved, and `names.txt` the names that moved or were renamed.
The other modules of this package are thin wrappers for what was folded away.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType


def _read_table(pattern: str) -> dict[str, str]:
    table = {}
    for file in sorted(Path(__file__).parent.glob(pattern), reverse=True):
        for line in file.read_text("utf-8").splitlines():
            if line and not line.startswith("#"):
                old, new = line.split()
                table[f"orchestrator.{old}"] = f"orchestrator.{new}"
    return table


def _old_names_by_module() -> dict[str, dict[str, str]]:
    """Gives the old names that each of today's modules answers to, and where they lead."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for old, new in _read_table("names*.txt").items():
        module, _, name = old.rpartition(".")
        found[_MOVED_MODULES.get(module, module)][name] = new
    return dict(found)


_MOVED_MODULES = _read_table("modules*.txt")
_OLD_NAMES = _old_names_by_module()
_EMPTIED_PACKAGES = (
    "orchestrator.life.demo",
    "orchestrator.life.moving",
    "orchestrator.life.moving.foreign",
)


class _AliasLoader(SourceFileLoader):
    """Makes an old path give the very module that is at the new one."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(_MOVED_MODULES[self.name])


class _OldNamesLoader(SourceFileLoader):
    """Loads a module as usual, and lets it answer to the names that it no longer defines."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = self._look_up
        super().exec_module(module)

    def _look_up(self, name: str) -> object:
        if name not in _OLD_NAMES[self.name]:
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        module, _, new_name = _OLD_NAMES[self.name][name].rpartition(".")
        return getattr(import_module(module), new_name)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _EMPTIED_PACKAGES:
            return ModuleSpec(name, None, is_package=True)
        if name in _MOVED_MODULES:
            return ModuleSpec(name, _AliasLoader(name, __file__))
        spec = PathFinder.find_spec(name, path) if name in _OLD_NAMES else None
        if spec and spec.origin:
            spec.loader = _OldNamesLoader(name, spec.origin)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
