"""A report that a dream refutes is corrected where it went, and marked where it is shown."""

import pytest

from orchestrator.dreaming.corrections import record_corrections
from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import turn, use
from tests.dashboard import MOTH
from tests.world import bash, last_result, nap, rulings, shown, slow

CLAIM = "The suite is green"
FAILED = "FAILED (failures=2)"
RUN_THE_TESTS = bash("echo FAI''LED \\(failures=$((1 + 1))\\); exit 1")
REPORTS = [
    use("notify", text="Good news: the <suite> is green."),
    use("notify", text="I also renamed the docs folder."),
]


def refute(claim, said_in=""):
    def verdict(request):
        named = {"said_in": shown(request, said_in)[0]["event"]} if said_in else {}
        evidence = last_result(request, FAILED)
        return use("verdict", claim=claim, verdict="refuted", evidence=evidence, **named)

    return [RUN_THE_TESTS, verdict]


def corrected(world):
    """Gives the words of each report that has a correction."""
    reports = [world.handle.journal.event(e.data["event"]) for e in world.events(Kind.CORRECTION)]
    return [report.data.get("summary") or report.data["input"]["text"] for report in reports]


def test_a_refuted_report_is_corrected_once_and_marked_wherever_it_is_shown(world, site):
    wake = [REPORTS, nap(3600, summary="Suite green at last.")]
    world.run(wake=wake, dream=refute(CLAIM), referee=[rulings(True)])
    assert corrected(world) == ["Good news: the <suite> is green.", "Suite green at last."]
    assert world.alerts() == ["report", "report", "correction"]
    mark = f'Dream 1 refuted "{CLAIM}".'
    alerts = site.api("/digest")["alerts"]
    assert [alert["correction"].startswith(mark) for alert in alerts] == [True, False, False]
    assert mark in alerts[2]["text"]
    assert FAILED in alerts[2]["text"]
    assert f"but         {mark}" in world.cli("status", "moth").stdout
    assert "moth writes: [refuted] Good news" in world.cli("digest").stdout
    report = world.events(Kind.CORRECTION)[0].data["event"]
    for page, marks in (("/digest", 1), (MOTH, 2), (f"{MOTH}/events/e{report}", 3)):
        html = site.get(page).text
        assert html.count('class="text correction"') == marks
        assert "<suite>" not in html

    with world.records() as records:  # As after a crash before the dream's commit.
        record_corrections(records.journal, world.dreams()[0], after=0)
    world.run(wake=[bash("true"), nap(3600, summary="Suite green at last.")])
    assert len(corrected(world)) == 2
    assert world.alerts().count("correction") == 1
    assert world.handle.status().correction == ""


@pytest.mark.parametrize(
    ("said_in", "is_supported", "expected"),
    [
        slow("Good news", True, ["Good news: the <suite> is green."]),
        slow("All is well", True, ["All is well."]),
        slow("", True, ["I also renamed the docs folder.", "All is well."]),
        slow("Good news", False, []),
    ],
    ids=["named report", "named note", "not named", "turned down"],
)
def test_which_reports_a_reworded_claim_corrects(world, said_in, is_supported, expected):
    world.run(
        wake=[REPORTS, nap(3600, summary="All is well.")],
        dream=refute("Every test passes", said_in),
        referee=[rulings(is_supported)],
    )
    assert corrected(world) == expected


@pytest.mark.slow
def test_an_answer_in_plain_text_is_corrected_too(world):
    world.tell("How is the suite?")
    world.run(wake=[turn(text=f"{CLAIM}.")], dream=refute(CLAIM), referee=[rulings(True)])
    alerts = world.json("digest")["alerts"]
    assert [(alert["kind"], bool(alert["correction"])) for alert in alerts] == [
        ("reply", True),
        ("correction", False),
    ]
