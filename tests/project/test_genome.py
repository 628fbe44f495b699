"""Promises about the bundled genome."""

import ast
import sys

from orchestrator import bundled


def test_the_genome_is_small_and_uses_only_the_standard_library():
    sources = {path.stem: path.read_text() for path in bundled.GENOME.glob("*.py")}
    assert "main" in sources
    assert sum(len(source.splitlines()) for source in sources.values()) < 700
    imported = set()
    for node in (node for source in sources.values() for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module)
    assert {name.split(".")[0] for name in imported} <= {*sys.stdlib_module_names, *sources}
