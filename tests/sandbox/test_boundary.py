"""Nothing above the sandbox package knows a back end, or where a workspace's files are."""

import ast
from pathlib import Path

import pytest

import orchestrator
from orchestrator.sandbox.backends import BACKENDS

PACKAGE = Path(orchestrator.__file__).parent
PRIVATE_MODULES = ("docker", "orchestrator.sandbox.local")
PRIVATE_MODULES += tuple(f"orchestrator.sandbox.{name}" for name in BACKENDS)
# The settings list the names that an operator may write.
EXEMPT = ("sandbox/", "compat/", "settings/")


def leaks(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                modules = [alias.name for alias in names]
            case ast.ImportFrom(module, names):
                modules = [f"{module}.{alias.name}" for alias in names]
            case ast.Constant(str(text)) if text in BACKENDS:
                yield f"line {node.lineno} names {text}"
                continue
            case _:
                continue
        if any(module.startswith(PRIVATE_MODULES) for module in modules):
            yield f"line {node.lineno} imports a back end"


def test_only_the_sandbox_package_imports_or_names_a_back_end():
    found = []
    for file in PACKAGE.rglob("*.py"):
        name = file.relative_to(PACKAGE).as_posix()
        if not name.startswith(EXEMPT):
            found += [f"{name}: {leak}" for leak in leaks(file.read_text())]
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "import docker",
        "from orchestrator.sandbox import bubblewrap",
        "from orchestrator.sandbox.local import BindMount",
        "can = backend == 'docker'",
    ],
)
def test_a_leak_is_noticed(source):
    assert len(list(leaks(source))) == 1
