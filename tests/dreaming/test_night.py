"""Candidates, the night pass and rechecks."""

from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind, Phase
from orchestrator.memory import candidates, notes
from orchestrator.memory.entries import Candidate, Memory, Purpose, Sighting, Tier
from orchestrator.model.fake.script import use
from orchestrator.settings.schema import Settings
from tests.world import bash, last_result, observe, shown

CLAIM = "The mirror is slow on Mondays"
START = datetime(2030, 1, 1, 12, tzinfo=UTC)
UTC_SETTINGS = Settings(timezone="UTC")


def claim(world, text=CLAIM, tier="RED", more=()):
    world.run(
        wake=[use("remember", text=text)],
        dream=[lambda r: observe(text, shown(r, text), tier), *more],
    )


def sighted(*days, recalls=0):
    seen = [Sighting(at=START + timedelta(day), context=f"wake {n}") for n, day in enumerate(days)]
    seen += [Sighting(at=seen[-1].at, context=f"r{n}", recalled=True) for n in range(recalls)]
    return Candidate(id="c1", text=CLAIM, tier=Tier.YLW, sightings=seen)


@pytest.mark.parametrize(
    ("candidate", "day", "score", "lacks"),
    [
        (
            sighted(0),
            0,
            0.404,
            ["2 more sightings", "2 more contexts", "1 more day", "a score of 0.8"],
        ),
        (sighted(0, 0, 0, 0), 0, 0.8, ["1 more day"]),
        (sighted(0, 1, recalls=1), 1, 0.725, ["1 more sighting", "a score of 0.8"]),
        (sighted(0, 0, 1), 1, 0.812, []),
        (sighted(0, 0, 1), 15, 0.737, []),  # The night that would have passed it was missed.
        (sighted(0, 1, 2, 3, 4), 18, 0.925, []),
    ],
)
def test_the_score_and_the_gate_match_hand_arithmetic(candidate, day, score, lacks):
    standing = candidates.standing(candidate, UTC_SETTINGS, START + timedelta(day))
    assert standing.score == pytest.approx(score, abs=0.0011)
    assert standing.lacks == lacks


def test_a_claim_enters_only_after_it_recurs_and_never_as_red(world):
    for hours in (0, 24):
        world.clock.advance(hours=hours)
        claim(world)
    assert world.night().report.waiting[0].lacks[:2] == ["1 more sighting", "1 more context"]
    claim(world, CLAIM.lower() + ".", more=[use("keep", id="c1")])
    assert "c1 is not ready" in world.results(Phase.DREAM)[-1]
    assert CLAIM not in world.prompt()
    assert [ready.id for ready in world.night().report.ready] == ["c1"]
    world.clock.advance(days=90)
    world.run(wake=[bash("true")], dream=[use("keep", id="c1")])
    assert f"- c1 (3 sightings): {CLAIM}" in world.requests(Phase.DREAM)[-1].opening
    assert f"(YLW, recurring, {world.clock.now().date()}) {CLAIM}" in world.prompt()
    assert world.memory().candidates == {}
    diary = (world.creature.memory / "DREAMS.md").read_text()
    assert "Promotion needs 3 sightings, 3 contexts, 2 days" in diary
    assert f"ready c1 (score 0.81): {CLAIM}" in diary


@pytest.mark.slow
def test_repeating_the_briefing_the_prompt_or_a_search_is_no_sighting(world):
    parting = use("sleep", seconds=60, summary=f"All done. {CLAIM}, I think.")
    world.run(wake=[bash("true"), parting], dream=[lambda r: observe(CLAIM, shown(r, CLAIM))])
    claim(world)
    assert "Repeating it is no sighting" in world.results(Phase.DREAM)[-1]
    world.run(
        wake=[use("recall", query="mirror"), use("remember", text=CLAIM)],
        dream=[observe(CLAIM, [])],
    )
    assert "Repeating it is no sighting" in world.results(Phase.DREAM)[-1]
    world.run(wake=[use("remember", text="The mirror was quick today")], dream=[observe(CLAIM, [])])
    assert "c1 (1 sighting)" in world.requests(Phase.DREAM)[-1].opening
    assert "Cite where it came up" in world.results(Phase.DREAM)[-1]
    reworded = "Downloads from the mirror crawl early in the week"
    world.run(
        wake=[use("remember", text=reworded)],
        dream=[lambda r: use("sight", id="c1", evidence=shown(r, reworded))],
    )
    seen = [(s.context, s.recalled) for s in world.memory().candidates["c1"].sightings]
    assert seen == [("wake 1", False), ("wake 3", True), ("wake 5", False)]


def test_a_creatures_old_notes_are_no_new_sighting(world):
    for command in (f"echo {CLAIM} | tee notes", "cat notes"):
        world.run(wake=[bash(command)], dream=[lambda r: observe(CLAIM, shown(r, CLAIM))])
    assert len(world.memory().candidates["c1"].sightings) == 1


@pytest.mark.slow
def test_a_dream_that_echoes_its_input_stops_memory_growing(world):
    def echo(request):
        lines = f"{request.system.partition('## Purpose')[2]}\n{request.opening}".splitlines()
        wanted = [line for line in lines if line.startswith(("- [", "[e", "    ", "- c"))]
        return [observe(line.strip(), []) for line in wanted]

    world.run(
        wake=[bash("echo po''rt $((7999 + 1))")],
        dream=[lambda r: observe("The port is 8000", shown(r, "port 8000")), echo],
    )
    sizes = []
    for _ in range(6):
        world.clock.advance(hours=16)
        world.run(wake=[bash("true")], dream=[echo])
        memory = world.memory()
        sizes.append((len(memory.observations), len(memory.candidates)))
    assert set(sizes) == {sizes[0]}
    assert world.texts() == ["The port is 8000"]


@pytest.mark.slow
def test_a_refuted_or_rejected_claim_stays_closed(world):
    def refute(request):
        evidence = last_result(request, "took 1 second in all")
        return use("verdict", claim=CLAIM, verdict="refuted", evidence=evidence)

    claim(world, more=[bash("echo took $((0 + 1)) sec''ond in a''ll"), refute])
    claim(world)
    assert "c1, which is closed. A dream refuted it." in world.results(Phase.DREAM)[-1]
    world.cli("memory", "sight", "moth", "The cache is shared by all")
    world.cli("memory", "reject", "moth", "C2", "--why", "It is not")
    claim(world, "the cache is shared by all")
    assert "c2, which is rejected. It is not" in world.results(Phase.DREAM)[-1]
    assert "rejected" in world.cli("memory", "sight", "moth", "c2", status=1).stderr
    assert world.night().report.waiting == []


@pytest.mark.slow
def test_lessons_in_the_notes_are_staged_once_and_auto_promotes(world):
    world.configure(memory={"promote": "auto"})
    lesson = "Rebuild the index after a pull"
    for _ in range(3):
        finish = use("finish_dream", reflection="Fine.", notes=f"- Pulled.\n- Lesson: {lesson}")
        world.run(wake=[bash("true")], dream=[finish])
        world.night()
        night = world.night()
        assert night.changes == []
        world.clock.advance(days=1)
    (entry,) = world.memory().observations.values()
    assert (entry.text, entry.basis, entry.author) == (lesson, "recurring", "night pass")
    assert "Pulled." not in world.prompt()
    with world.curator() as curator:
        curator.undo(world.log()[-1].id)
    world.night()
    assert world.texts() == []


@pytest.mark.slow
def test_the_night_pass_does_not_promote_what_the_operator_removed(world):
    world.configure(memory={"promote": "auto"})
    world.handle.memory.add(CLAIM)
    world.handle.memory.forget("o1")
    for _ in range(3):
        claim(world)
        world.clock.advance(days=1)
    world.night()
    assert world.texts() == []


@pytest.mark.parametrize(
    "line",
    ["Lesson: A b", "- lesson: A b", "* **Lesson:** A b", "1. [lesson] A b", "- LESSON: A\n  b"],
)
def test_a_lesson_is_found_however_it_is_marked(tmp_path, line):
    (tmp_path / "days").mkdir()
    text = f"# Notes\n{line}\n- No lesson: this\n".replace("\n", "\r\n")
    (tmp_path / notes.path(START.date())).write_bytes(text.encode("utf-16"))
    assert [lesson.text for lesson in notes.lessons(tmp_path, START.date(), UTC)] == ["A b"]


def test_the_report_changes_nothing_and_fits_a_page(world):
    world.clock.advance(days=-61)
    world.write_by_hand("YLW The staging server listens on port 8000")
    world.memory()
    world.clock.advance(days=61)
    world.write_by_hand("YLW The staging server listens on port 9000")
    (world.creature.memory / "days").mkdir()
    lessons = [f"- Lesson: {n * 7919:x} {n * 104729:x}" for n in range(1, 60)]
    lessons.append("- Lesson: the staging server listens on port 9000.")
    today = world.clock.now().astimezone().date()
    (world.creature.memory / notes.path(today)).write_text("\n".join(lessons))
    world.memory()
    before = world.git("rev-parse", "HEAD"), len(world.events())
    report = world.json("memory", "report", "moth")
    assert len(report["waiting"]) == 59
    assert [pair["other_id"] for pair in report["in_memory"]] == ["o2"]
    assert {report["near_duplicates"][0][key] for key in ("id", "other_id")} == {"o1", "o2"}
    assert [question["id"] for question in report["stale"]] == ["o1"]
    assert len(world.cli("memory", "report", "moth").stdout.splitlines()) <= 50
    assert (world.git("rev-parse", "HEAD"), len(world.events())) == before


def test_the_operator_sights_and_keeps(world):
    for hours in (0, 0, 24):
        world.clock.advance(hours=hours)
        with world.curator() as curator:
            done = curator.sight(CLAIM)
    assert done.notes == ["c1 is ready."]
    with world.curator() as curator:
        curator.sight("The cache is shared")
        assert [change.basis for change in curator.keep(["c1", "c2"]).changes[:2]] == [
            "recurring",
            "operator",
        ]
        with pytest.raises(TorporError, match="copy of o1"):
            curator.sight(CLAIM)


def test_only_waiting_candidates_give_way_to_newer_ones():
    memory = Memory(purpose=Purpose(text="p", at=START, author="operator", operator_text="p"))
    for number in range(candidates.MOST_WAITING + 3):
        sighting = Sighting(at=START + timedelta(minutes=number), context="wake 1")
        staged = candidates.add_or_sight(memory, f"Claim {number}", Tier.YLW, sighting)
        if number == 0:
            memory.put(staged.but(stage="rejected"))
    assert list(memory.candidates)[:2] == ["c1", "c4"]


@pytest.mark.slow
def test_a_fact_that_stops_being_true_is_doubted_in_the_next_prompt(world, backend):
    def kept(request):
        evidence = shown(request, "listen 8000")
        return [
            observe("The port is 8000", evidence, "RED", check="grep 8000 conf || ! cat conf"),
            observe("There is a conf", evidence, check="test -e conf"),
        ]

    world.run(wake=[bash("echo lis''ten $((7999 + 1)) | tee conf")], dream=[kept])
    world.run(wake=[bash("sed -i s/8/9/ conf")])
    calls = len(world.model.requests)
    assert world.night().rechecks == {"passed": ["o2"], "failed": ["o1"], "unsettled": []}
    assert len(world.model.requests) == calls
    assert world.json("status", "moth")["quality"]["rechecks_failing"]["share"] == 0.5
    world.run(
        wake=[bash("true")],
        dream=[
            bash("cat conf"),
            lambda r: observe("The port is 9000", last_result(r, "listen 9000"), supersedes="o1"),
        ],
    )
    assert "DOUBTFUL: its check has failed since" in world.requests()[-1].system
    assert "# Doubtful entries" in world.requests(Phase.DREAM)[-1].opening
    assert "    listen 9000" in world.requests(Phase.DREAM)[-1].opening
    assert world.texts() == ["There is a conf", "The port is 9000"]
    assert world.containers() == []


@pytest.mark.slow
def test_checks_cannot_spoil_each_other_and_a_hang_casts_no_doubt(world):
    world.configure(night={"recheck_seconds": 1})
    world.run(wake=[bash("touch a")])
    with world.curator() as curator:
        for check in ("rm a", "test -e a", "sleep 30", "test -e b"):
            curator.add(f"About {check}", Tier.YLW, check=check)
    assert world.night().rechecks == {"passed": ["o1", "o2"], "failed": ["o4"], "unsettled": ["o3"]}
    world.configure(night={"rechecks": 1})
    world.run(wake=[bash("test -e a && touch b")])
    turns = [world.night() for _ in range(4)]
    assert [n.rechecks["passed"] for n in turns] == [["o1"], ["o2"], [], ["o4"]]
    assert "DOUBTFUL:" not in world.prompt()
    assert [event.data["passed"] for event in world.events(Kind.RECHECK)] == [False, True]


def test_the_pass_runs_at_three_once_after_missed_nights_and_not_for_a_quiet_memory(world):
    def nights():
        return [event.at for event in world.events(Kind.NIGHT_ENDED)]

    world.configure(world.home.settings, timezone="Asia/Shanghai")
    world.clock.time = (world.clock.now() + timedelta(days=1)).replace(hour=10, minute=0, second=0)
    world.script(wake=[bash("true"), use("sleep", seconds=29 * 86400)])
    world.settle()
    world.settle(hours=8, minutes=59)
    assert nights() == []
    world.settle(minutes=1)
    assert [night.hour for night in nights()] == [19]
    world.settle(days=3)
    assert len(nights()) == 1
    with world.curator() as curator:
        curator.add("There is a shell", Tier.YLW, check="true")
    assert world.settle(days=5) == 1
    assert len(nights()) == 2
    world.settle(days=1)
    assert len(nights()) == 3


def test_a_dream_cannot_lift_a_doubt_while_the_check_still_fails(world):
    (flag := world.creature.workspace / "flag").touch()
    with world.curator() as curator:
        curator.add("The flag is up", Tier.YLW, check="test -f flag")
    flag.unlink()
    world.night()
    confirm = [lambda request: use("confirm", id="o1", evidence=shown(request, "Linux"))]
    world.run(wake=[bash("uname")], dream=confirm)
    assert "DOUBTFUL: its check" in world.prompt()
    world.run(wake=[bash("touch flag; uname")], dream=confirm)
    assert "DOUBTFUL: its check" not in world.prompt()


def test_evidence_can_take_the_place_of_a_claim_that_only_recurred(world):
    world.configure(night={"min_days": 1, "min_score": 0.1})
    with world.curator() as curator:
        for _ in range(3):
            curator.sight("The kernel is not BSD")
        curator.keep(["c1"])
    again = [lambda r: observe("The kernel is not BSD", shown(r, "Linux"), supersedes="o1")]
    world.run(wake=[bash("uname")], dream=again)
    assert [entry.basis for entry in world.memory().observations.values()] == ["witnessed"]


def test_a_dream_cannot_sight_what_it_found_by_its_own_search(world):
    claim = observe("The mirror is slow on Mondays")
    world.run(wake=[bash("true")], dream=[claim])
    lesson = use("finish_dream", reflection="Fine.", notes="Lesson: The mirror is slow on Mondays")
    world.run(wake=[bash("true")], dream=[use("recall", query="mirror"), claim, lesson])
    world.run(wake=[bash("true")], dream=[use("recall", query="mirror"), lesson])
    assert [waiting.sightings for waiting in world.night().report.waiting] == [1]


def test_lessons_cannot_flood_the_candidates(world):
    flood = "\n".join(f"Lesson: number {n}" for n in range(150))
    world.run(wake=[bash("true")], dream=[use("finish_dream", reflection="Fine.", notes=flood)])
    assert len(world.night().report.waiting) == 10
