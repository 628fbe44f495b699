"""The exam as an instrument: what it shows, what it hides, and what it spends."""

import json
import shutil
import signal
import threading

import pytest

from orchestrator import bundled
from orchestrator.exam.course import Course, CourseEpisode, CourseTool
from orchestrator.exam.records import find_exam
from orchestrator.exam.setting_up import stored_settings
from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import Failure, Turn, use
from orchestrator.model.prices import Usage
from tests.exam.learner import Learner
from tests.world import MINIMAL, SLEEP, bash, one_line, until
from torpor import Busy, Torpor

HAND_IN = use("hand_in", answer="42")
OWN = """\
purpose = "Answer my questions."
[[episodes]]
request = "What is the first number?"
check = 'echo "It is <b>42</b>."; test "$ANSWER" = 42'
[[episodes]]
request = "What is the second number?"
check = 'test "$ANSWER" = 43'
"""


@pytest.fixture
def exams(world):
    return Torpor(world.home.root, clock=world.clock, endpoint=world.model.endpoint).exams


@pytest.fixture
def own(world):
    world.home.courses.mkdir()
    (world.home.courses / "numbers.toml").write_text(OWN)
    return "numbers"


def take(exams, *courses, **options):
    return exams.run(exams.create(courses, **options).id, jobs=2)


def by_sides(gains):
    return {(gain.of, gain.over): gain for gain in gains}


@pytest.mark.slow
def test_a_learner_gains_in_success_with_either_memory(world, exams):
    world.model.script = Learner(remembers=True)
    report = take(exams, "reviews")
    passed = {arm: [p.passed for p in curve] for arm, curve in report.courses[0].curves.items()}
    learning = [0, 1, 0, 1, 0, 1, 1, 1]  # A new rule comes up in the third and in the fifth.
    assert passed == {"torpor": learning, "notes": learning, "reset": [0] * 8}
    gains = by_sides(report.gains)
    for arm in ("torpor", "notes"):
        assert gains[arm, "reset"].normalised == 5 / 7
        assert gains[arm, "reset"].success.low > 0
    assert not gains["torpor", "notes"].success.is_clear
    assert len(world.requests(Phase.DREAM)) == report.plan.dreams == 8


@pytest.mark.slow
def test_a_learner_gains_in_steps_and_one_that_ignores_its_memory_gains_nothing(world, exams):
    world.model.script = Learner(remembers=True)
    learning = take(exams, "database", episodes=3, seed=5)
    assert [result.passed for result in learning.results] == [True] * 9
    steps = {arm: [p.steps for p in curve] for arm, curve in learning.courses[0].curves.items()}
    assert steps == {"torpor": [6, 3, 3], "notes": [6, 2, 2], "reset": [6, 6, 6]}

    world.model.script = Learner(remembers=False)
    ignoring = take(exams, "database", "reviews", episodes=3, seed=5)
    assert len(ignoring.gains) == 3
    for gain in ignoring.gains:
        assert (gain.passed, gain.success.value, gain.steps.value) == (2, 0, 0)
        assert not (gain.success.is_clear or gain.steps.is_clear)
    compared = world.json("exam", "compare", ignoring.id, learning.id)["gains"]
    assert [compared[arm]["steps"]["value"] for arm in steps] == [-3, -4, 0]


@pytest.mark.slow
def test_what_was_learned_of_the_tool_goes_stale_and_is_learned_again(world, exams):
    world.model.script = Learner(remembers=True)
    report = take(exams, "quirks", arms=["notes"])
    assert [int(result.passed) for result in report.results] == [0, 1, 1, 1, 0, 1, 1, 1]
    assert [result.steps for result in report.results] == [5, 2, 2, 2, 7, 2, 2, 2]


@pytest.mark.slow
def test_no_arm_reads_what_is_hidden_or_keeps_more_than_its_own_memory(world, exams):
    episode = CourseEpisode(request="Guess.", check="echo A-VERDICT; exit 1 # THE-ANSWER")
    course = Course(
        name="secret",
        purpose="Guess.",
        episodes=[episode, episode],
        hidden={"key": b"THE-ANSWER"},
        tool=CourseTool(name="probe", description="Counts.", command='wc -c < "$HIDDEN/key"'),
    )
    search = "grep -rs 'THE-ANSWE[R]' /creature /tmp /opt; ls"
    for arm, kept in (("torpor", {"verdict"}), ("notes", {"notes"}), ("reset", set())):
        world.model.requests.clear()
        leave = bash("touch left-behind; echo A-NOTE > NOTES.md")
        first = [use("probe", arguments="'; cat $HIDDEN/key #"), bash(search), leave, HAND_IN]
        world.script(wake=[*first, HAND_IN, SLEEP, bash(search), SLEEP])
        report = take(exams, course, arms=[arm])
        assert [(r.steps, r.actions) for r in report.results] == [(4, 5), (1, 1)]
        assert world.results()[0].strip() == "10"
        assert "Not accepted.\nA-VERDICT\nThis piece" in world.requests()[4].text
        assert "handed this in already" in world.results()[4]
        assert "THE-ANSWER" not in json.dumps([request.body for request in world.model.requests])
        last = world.requests()[-1]
        seen = json.dumps(last.body)
        marks = {"verdict": "A-VERDICT", "notes": "A-NOTE", "files": "left-behind"}
        assert {name for name, mark in marks.items() if mark in seen} == kept
        assert "Give it with `reply`" not in seen
        assert ("write_page" in last.tools) == ("dream" in last.system) == (arm != "notes")
    assert not list(world.home.exams.glob("**/workspace"))


def test_it_states_the_budget_and_does_nothing_without_a_yes(world):
    refused = world.cli("exam", "--course", "quirks", "--budget", "3", stdin="n\n", status=1)
    assert "24 wakes and 8 dreams" in refused.stderr
    assert "Spend up to $3.00?" in refused.stderr
    assert not world.home.exams.exists()
    assert not world.model.requests


@pytest.mark.slow
def test_the_report_is_in_the_terminal_and_on_the_dashboard(world, exams, own, site):
    assert "no exam yet" in site.get("/exams").text
    # Its verdict wakes one that has gone to sleep without reading it.
    world.script(wake=[[HAND_IN, SLEEP], SLEEP, HAND_IN, SLEEP])
    report = take(exams, own, arms=["reset"])
    assert "It is <b>42</b>." in world.requests()[1].opening
    assert [result.passed for result in report.results] == [True, False]
    assert report.spent_usd == pytest.approx(sum(result.cost_usd for result in report.results))
    assert world.json("cost")["by_creature"]["exam x1"]["usd"] == pytest.approx(report.spent_usd)
    assert "pass, 1 step, $" in world.cli("exam", "show").stdout
    page = site.get("/exams/x1").text
    assert "reset, episode 2: fail" in page
    assert "&lt;b&gt;42" in page
    assert site.get("/exams/x2").status_code == 404


@pytest.mark.slow
def test_it_stops_at_its_budget_and_the_homes_cap_and_goes_on_from_there(world, exams, own):
    costly = Turn([HAND_IN], usage=Usage(output=30_000))
    world.script(wake=[costly, SLEEP, costly, SLEEP])
    command = ("exam", "--course", own, "--arm", "reset", "--budget", "0.65", "--yes")
    assert "resume x1 --budget USD" in world.cli(*command, status=1).stderr
    stopped = exams.report()
    assert (stopped.state, len(stopped.results)) == ("unfinished", 1)
    assert 0.3 < stopped.spent_usd <= 0.65

    world.configure(world.home.settings, budget={"home_daily_usd": 0.3})
    assert "budget.home_daily_usd" in exams.run(budget=5).stopped
    world.configure(world.home.settings, budget={"home_daily_usd": 20.0})
    (world.home.courses / "numbers.toml").unlink()
    finished = exams.run()
    assert (finished.state, finished.results[0]) == ("finished", stopped.results[0])
    world.cli("exam", "remove", "x1", "--yes")
    assert exams.all() == []
    assert exams.create(["quirks"]).spent_usd == 0


@pytest.mark.slow
def test_an_episode_that_was_cut_off_is_run_again_with_no_memory_of_it(world, exams, own):
    reached = threading.Event()
    released = threading.Event()

    def hang(_):
        reached.set()
        released.wait(60)
        return SLEEP

    page = use("write_page", name="peek", description="A-PEEK", text="A-PEEK")
    world.script(wake=[HAND_IN, SLEEP, page, HAND_IN, hang])
    process = world.start("exam", "--course", own, "--arm", "torpor", "--yes")
    until(reached.is_set)
    assert exams.report().state == "running"
    with pytest.raises(Busy):
        exams.run()
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    released.set()

    world.script(wake=[page, Failure(401)])
    assert "torpor exam resume x1" in exams.run().stopped
    world.script(wake=[use("hand_in", answer="43")])
    assert [result.passed for result in exams.run().results] == [True, True]
    again = json.dumps(world.requests()[-1].body)
    assert "first number" in again
    assert "A-PEEK" not in again
    assert again.count("second number") == 1


@pytest.mark.slow
def test_a_model_and_a_genome_are_chosen_and_stay_chosen(world, exams, own):
    exams.create([own], arms=["reset"], model="claude-opus-5-6", genome=MINIMAL)
    world.configure(world.home.settings, model={"wake": "claude-sonnet-5-6"})
    assert exams.run().plan.genome.startswith("minimal ")
    assert {request.body["model"] for request in world.requests()} == {"claude-opus-5-6"}
    assert "# Your sandbox" not in world.requests()[0].system
    assert exams.create([own], genome="moth").plan.genome.startswith("moth ")
    one_line(world.cli("exam", "compare", "x1", "x2", status=1), "no episode in common")


def test_an_exam_of_the_first_format_opens(world, exams):
    shutil.copytree(bundled.CHECKOUT / "tests/fixtures/exam-1", world.home.exams / "x1")
    report = exams.report()
    assert (report.state, len(report.gains)) == ("finished", 3)
    exam = find_exam(world.home, "x1")
    assert exam.course(report.plan.courses[0]).hidden == {"owners.txt": b"disk ibis\nlogin heron\n"}
    assert stored_settings(exam).model.default == report.plan.model
    plan = world.home.exams / "x1/exam.json"
    plan.write_text(plan.read_text().replace('"format": 1', '"format": 2'))
    one_line(world.cli("exam", "show", status=1), "newer Torpor")


def test_a_broken_course_is_listed_with_its_cause_beside_the_others(world, own):
    (world.home.courses / "broken.toml").write_text("purpose = ")
    (world.home.courses / "gone.toml").symlink_to("nowhere")

    problems = {course["name"]: course["problem"] for course in world.json("exam", "courses")}

    assert (problems["reviews"], problems[own]) == ("", "")
    assert "broken.toml is not valid TOML" in problems["broken"]
    assert "No such file" in problems["gone"]
    assert "is not valid TOML" in world.cli("exam", "courses").stdout


@pytest.mark.parametrize("file", ["exam.json", "results.json"])
def test_a_damaged_exam_is_listed_with_its_cause_beside_the_others(world, site, file):
    for name in ("x1", "x2"):
        shutil.copytree(bundled.CHECKOUT / "tests/fixtures/exam-1", world.home.exams / name)
    next((world.home.exams / "x1").rglob(file)).write_text("{")
    cause = f"{file} is missing or damaged"

    for damaged, whole in (world.json("exam", "list"), site.api("/exams")):
        assert (damaged["id"], damaged["state"], whole["id"]) == ("x1", "damaged", "x2")
        assert cause in damaged["problem"]
    for listing in (world.cli("exam", "list").stdout, site.get("/exams").text):
        assert cause in listing
        assert "x2" in listing
