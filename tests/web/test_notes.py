"""What the pages and the terminal show does not depend on how a message is worded."""

import pytest

from orchestrator.cli.show.dreams import show_changes
from orchestrator.memory.changes import Action, Changed
from orchestrator.memory.entries import Basis, Citation
from tests.dashboard import MOTH
from tests.world import SLEEP, hold_retirement, offer, use


@pytest.mark.slow
def test_a_page_links_the_notes_for_which_the_terminal_names_a_command(world, site):
    world.run(wake=[use("ask", question="Which branch?"), SLEEP])
    offer(world, {"notes.md": "Notes\n"})
    world.write_by_hand("RED Never deploy on Fridays.")
    hold_retirement(world, "o1")
    page = site.get(MOTH).text
    assert f'<a href="{MOTH}/proposals">1 proposal to review</a>' in page
    assert f'<a href="{MOTH}/memory#held">1 retirement held for you</a>' in page
    assert "Answer with: torpor tell" not in page
    assert "1 retirement held for you: torpor memory held moth" in site.api(MOTH)["attention"]
    assert "torpor memory held" not in site.get(f"{MOTH}/memory").text


def test_an_unused_line_is_shown_whatever_it_says(world, site):
    world.write_by_hand("See torpor memory list")
    assert "or a fact: See torpor memory list" in site.get(f"{MOTH}/memory").text


def test_evidence_is_left_out_only_where_another_row_shows_it(capsys):
    def change(action, reason, quote):
        evidence = [Citation(event="e1", quote=quote, basis=Basis.CHECKED)]
        return Changed(
            action=action, id="o1", text="", tier="YLW", basis="", reason=reason, evidence=evidence
        )

    show_changes(
        [
            change(Action.KEPT, "", "port 8080"),
            change(Action.RETIRED, "It has a successor.", "port 8080"),
            change(Action.RETIRED, "Replaced by a newer server.", "no such host"),
        ]
    )
    shown = capsys.readouterr().out
    assert (shown.count("port 8080"), shown.count("no such host")) == (1, 1)
