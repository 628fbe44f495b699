"""The referee's rulings and the held changes, in the terminal, the API and the dashboard."""

import pytest

from orchestrator.model.fake.script import use
from tests.dashboard import MOTH
from tests.world import bash, observe, rulings, shown


def test_rulings_show_with_their_reasons_and_their_share_is_charted(world, site):
    def keep(request):
        evidence = shown(request, "42")
        return [observe("It is even", evidence), observe("It is odd", evidence)]

    world.run(wake=[bash("expr 40 + 2")], dream=[keep], referee=[rulings(True, False)])
    reasons = {"o1": "The referee agrees. It shows that.", "c1": "It shows no such thing."}
    for shown_dream in (world.cli("dreams", "moth").stdout, site.get(f"{MOTH}/dreams").text):
        for part in (*reasons.values(), "turned down 1 of 2 items"):
            assert part in shown_dream
    for entry, reason in reasons.items():
        assert reason in site.get(f"{MOTH}/memory/{entry}").text
    assert reasons["o1"] in world.cli("memory", "why", "moth", "o1").stdout
    world.clock.advance(days=1)
    shares = world.handle.memory.rulings_by_day(days=3).values()
    assert [share.share for share in shares] == [None, 0.5, None]
    assert {"part": 1, "whole": 2, "share": 0.5} in site.api(f"{MOTH}/memory/rulings").values()
    chart = site.get(f"{MOTH}/charts").text
    assert ": 50%</title>" in chart
    assert "<td>1 of 2</td>" in chart


@pytest.mark.slow
def test_held_additions_show_all_that_they_would_do_and_can_be_decided(world, site):
    world.run(wake=[bash("expr 40 + 1")], dream=[lambda r: observe("Was odd", shown(r, "41"))])
    world.configure(memory={"review": "lasting"})

    def keep(request):
        return observe("Is even", shown(request, "42"), "RED", supersedes=["o1"], check="test -d .")

    wake = [use("set_rule", text="Be <brief>"), use("rewrite_purpose", text="Rest")]
    world.run(wake=[[*wake, bash("expr 40 + 2")]], dream=[keep], referee=[rulings(True)])
    assert "3 memory changes held for you" in world.cli("status", "moth").stdout
    page = site.get(f"{MOTH}/memory?shelf=held").text
    for queue in (world.cli("memory", "held", "moth").stdout, page):
        for part in ("add RED", "replaces o1", "Was odd", "$ test -d .", "new purpose", "agrees"):
            assert part in queue
    assert "Be &lt;brief&gt;" in page
    assert "Retire" not in page
    story = site.api(f"{MOTH}/memory/o2")
    assert (story["state"], story["ruling"]["outcome"]) == ("held for you", "supported")
    assert "Forget" not in site.get(f"{MOTH}/memory/r1").text

    assert "Accepted o2." in site.post(f"{MOTH}/memory/o2/accept", follow_redirects=True).text
    assert "Declined r1." in site.post(f"{MOTH}/memory/r1/decline", follow_redirects=True).text
    site.post(f"{MOTH}/memory/purpose/accept")
    memory = world.memory()
    assert (world.texts(), memory.rules, memory.purpose.text) == (["Is even"], {}, "Rest")
    assert site.api(f"{MOTH}/memory/held") == []
