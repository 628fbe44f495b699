"""Promises about the project itself."""

import ast
import runpy
import sys

from orchestrator import bundled


def test_the_generated_docs_are_up_to_date():
    for page, text in runpy.run_path(bundled.CHECKOUT / "scripts/reference.py")["pages"]().items():
        assert page.read_text("utf-8") == text, "Run scripts/reference.py"


def test_the_genome_is_small_and_uses_only_the_standard_library():
    sources = {path.stem: path.read_text() for path in bundled.GENOME.glob("*.py")}
    assert sum(len(source.splitlines()) for source in sources.values()) < 700
    imported = set()
    for node in (node for source in sources.values() for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module)
    assert {name.split(".")[0] for name in imported} <= {*sys.stdlib_module_names, *sources}
