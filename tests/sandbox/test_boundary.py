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
SAME_WORD = {
    ("cli/commands/kubernetes.py", "names kubernetes"): "a command",
    ("archive/consent.py", "names kubernetes"): "a section of the settings",
    ("mcp_client/launchers.py", "names docker"): "a program that starts a server",
}


def leaks(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                modules = [alias.name for alias in names]
            case ast.ImportFrom(module, names):
                modules = [f"{module}.{alias.name}" for alias in names]
            case ast.Constant(str(text)) if text in BACKENDS:
                yield f"names {text}"
                continue
            case _:
                continue
        if any(module.startswith(PRIVATE_MODULES) for module in modules):
            yield "imports a back end"


def test_only_the_sandbox_package_imports_or_names_a_back_end():
    found = []
    for file in PACKAGE.rglob("*.py"):
        name = file.relative_to(PACKAGE).as_posix()
        if not name.startswith(EXEMPT):
            found += [(name, leak) for leak in leaks(file.read_text())]
    assert sorted(found) == sorted(SAME_WORD)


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
