"""The operator's own edits of a genome."""

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind
from tests.world import offer, saying


@pytest.mark.slow
def test_the_operators_edit_is_gated_once_and_committed_under_their_name(gnat):
    main = gnat.creature.root / "genome/main.py"
    good = main.read_text().replace("You are a creature", "Mine. You are")
    proposal = offer(gnat, saying("Hum"))
    main.write_text(good + "def (")
    with pytest.raises(TorporError, match="overwrite your edit"):
        gnat.approve(proposal)
    gnat.run(2)
    assert "Mine." not in gnat.requests()[-1].system
    assert (len(gnat.events(Kind.EDIT_REFUSED)), gnat.alerts()) == (1, ["proposal", "edit"])
    assert "It fails `compiles`" in gnat.cli("status", "gnat").stdout
    assert main.read_text().endswith("def (")

    main.write_bytes(good.replace("\n", "\r\n").encode("utf-16"))
    assert gnat.next_prompt().system.startswith("Mine.")
    assert gnat.git("log", "-1", "--format=%an %s", "--", "genome") == "operator Edit main.py\n"
    assert (main.read_text(), gnat.git("status", "--short")) == (good, "")
    assert gnat.states() == ["stale"]
    assert gnat.json("status", "gnat")["probation_wakes_left"] == 2


@pytest.mark.slow
def test_the_operator_may_change_what_the_tests_demand(world):
    for name in ("pacing.py", "tests/test_mind.py"):
        file = world.creature.root / "genome" / name
        file.write_text(file.read_text().replace("Warning", "Caution"))
    checked = world.json("genome", "check", "moth")
    assert checked["committed"]
    assert checked["gate"][2]["detail"].startswith("They fail, which you may have meant")
