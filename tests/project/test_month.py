"""A month of one creature's job, among restarts and faults, as its operator sees it."""

from datetime import timedelta

import pytest

from orchestrator.model.fake.script import Failure, Turn, turn, use
from tests.world import LAST_WORD, bash, last_result, nap, observe

OVERLOADED = {5: range(7, 11), 16: range(24), 17: range(24)}
"""The hours of each day in which the model fails."""
KEY_REFUSED = 11
BROKEN_STREAM = 8
MACHINE_OFF = (22, 23, 24)
QUESTION = 14


class Researcher:
    def __init__(self, world):
        self.clock = world.clock
        self.first = world.clock.now()
        self.has_broken = False

    @property
    def day(self):
        return (self.clock.now() - self.first).days

    def __call__(self, request):
        if self.clock.now().hour in OVERLOADED.get(self.day, ()):
            return Failure(529, "Overloaded")
        if self.day == KEY_REFUSED:
            return Failure(401, "invalid x-api-key")
        if self.day == BROKEN_STREAM and not self.has_broken:
            self.has_broken = True
            return Turn([use("notify", text="Half a report")], fault="drop")
        if request.phase == "wake":
            return turn(*self._wake(request))
        if request.phase == "dream" and request.is_first:
            return turn(bash("cat papers | wc -l"))
        if request.phase == "dream":
            lines = request.results[0].split()[1]
            seen = observe(f"The list has {lines} papers.", last_result(request, lines), "GRN")
            return turn(seen, use("finish_dream", reflection="Routine."))
        answer = LAST_WORD[request.phase]
        return answer if isinstance(answer, Turn) else turn(answer)

    def _wake(self, request):
        if "Report the new papers." not in request.opening:
            return [nap(7 * 86_400, idle=True)]
        if request.is_first:
            return [bash(f"echo {self.day} >> papers; cat papers | wc -l")]
        calls = [use("notify", text=f"Report of day {self.day}")]
        if self.day == QUESTION:
            calls.append(use("ask", question="Shall I add solid electrolytes?"))
        return [*calls, nap(7 * 86_400, summary=f"Reported on day {self.day}.")]


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_operator_gets_every_report_and_each_fault_once(world, phone):
    world.configure(world.home.settings, timezone="UTC")
    tomorrow = world.clock.now() + timedelta(days=1)
    world.clock.time = tomorrow.replace(hour=0, minute=0, second=0)
    world.model.script = researcher = Researcher(world)
    world.handle.triggers.add("Report the new papers.", cron="0 8 * * *")
    received = []
    while researcher.day < 30:
        if (researcher.day, world.clock.now().hour) == (KEY_REFUSED + 1, 0):
            world.handle.resume()
        if researcher.day not in MACHINE_OFF:
            world.settle()  # Each call is a new scheduler, as after a restart.
        received += [(researcher.day, alert) for alert in phone.got["/a"][len(received) :]]
        world.clock.advance(hours=2)

    silent = {KEY_REFUSED, 16, 17, *MACHINE_OFF}
    caught_up = [KEY_REFUSED + 1, 18, 25]
    mornings = [day for day in range(30) if day not in silent]
    reports = [day for day, alert in received if alert["message"] == f"Report of day {day}"]
    assert reports == sorted(mornings + caught_up)
    others = [(day, alert["title"]) for day, alert in received if "report" not in alert["title"]]
    assert others == [
        (KEY_REFUSED, "Torpor, moth: parked"),
        (QUESTION, "Torpor, moth: a question, in its own words"),
        (16, "Torpor, moth: cannot run"),
    ]
    assert len(received) == len(reports) + len(others)
