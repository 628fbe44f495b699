"""docs/python.md: its examples run in their order, and the names that it gives exist."""

import re
from pathlib import Path

import pytest

from orchestrator import bundled
from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import use
from tests.world import bash
from torpor import Torpor

PAGE = (bundled.CHECKOUT / "docs/python.md").read_text("utf-8")


@pytest.mark.slow
def test_the_examples_run(world, tmp_path, monkeypatch):
    world.handle.destroy()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TORPOR_HOME", str(world.home.root))
    monkeypatch.setenv("ANTHROPIC_API_KEY", world.model.key)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", world.model.url)
    proposal = use("finish_evaluation", title="Keep notes", diagnosis="It keeps none.")
    edit = bash("echo Notes > /creature/genome/notes.md")
    world.script(wake=[bash("true")], creator=[[edit, proposal]])

    names = {}
    for example in re.findall(r"(?ms)^```python\n(.*?)^```", PAGE):
        exec(example, names)

    assert "Start with the slowest test." in str(world.requests(Phase.WAKE)[0].body)
    assert Path("report.md").read_text() == "High water at six.\n"
    assert names["moth"].genome.files()["notes.md"] == b"Notes\n"


def test_every_method_in_the_table_exists(world):
    names = {"home": Torpor(world.home.root), "moth": world.handle}
    rows = re.findall(r"(?m)^\| `([\w.]+)` \|.*\|(.*)\|$", PAGE)
    assert len(rows) > 10
    for attribute, methods in rows:
        for method in re.findall(r"`(\w+)`", methods):
            assert callable(getattr(eval(attribute, names), method))
