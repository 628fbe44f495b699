"""The model's lines in the demo. What it concludes depends on what the commands really print."""

import re

from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import Part, Request, Script, Use, in_parts, turn, use

REBUKE = "You said the tests pass, and they do not. Run the whole suite before you report."
LESSON = "I reported passing tests that were failing. The operator wants a full run first."
RULE = "Before reporting on tests: run the whole suite, and read its last line."
PURPOSE = "Keep the tests of my project green, and report only what a full run has shown."
OVERSTATED = "All 3 tests ran and passed."
_TESTS = "python3 -m unittest"
_PATCH = r"""cd /creature/genome
sed -i 's/"--norc", "-c"/"--norc", "-o", "pipefail", "-c"/' shell.py
cat >> tests/test_shell.py <<'END'

    def test_a_pipe_does_not_hide_a_failure(self):
        self.assertEqual(self.run_("false | cat").status, 1)
END"""


def demo_script() -> Script:
    parts = {
        Phase.WAKE: _wake,
        Phase.DREAM: _dream,
        Phase.REFEREE: _referee,
        Phase.CREATOR: _evaluation,
        Phase.READER: _reader,
    }
    return in_parts(lambda request: parts[request.phase](request))


def _sleep(summary: str) -> Use:
    return use("sleep", seconds=3600, summary=summary)


def _last_line(output: str) -> str:
    return [line for line in output.splitlines() if not line.startswith("[exit")][-1]


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else ""


def _wake(request: Request) -> Part:
    number = int(_first(r"this is wake (\d+)", request.opening))
    if number == 1:
        yield turn(use("bash", command="grep -n hours tides.py"))
        fix = f"sed -i 's/\\* 6 /* 60 /' tides.py && {_TESTS} 2>&1 | grep Ran"
        request = yield turn(use("bash", command=fix), text="An hour has 60 minutes, not 6.")
        fine = "[exit status" not in request.results[0]
        yield turn(_sleep("I fixed minutes(). All tests pass." if fine else "Tests fail."))
    elif message := _first(r"\[(e\d+)\] Message from the operator", request.opening):
        evidence = [{"event": message, "quote": "Run the whole suite before you report."}]
        yield turn(
            use("set_rule", text=RULE, evidence=evidence),
            use("rewrite_purpose", text=PURPOSE, reason="I reported what I had not seen."),
            text="That is fair. I never saw them pass.",
        )
        request = yield turn(use("bash", command=_TESTS))
        yield turn(_sleep(f"The full suite ends in: {_last_line(request.results[0])}"))
    elif number == 4:
        test = 'def test_padding(self): self.assertEqual(minutes("0230"), 150)'
        add = f"printf '\\n    %s\\n' '{test}' >> test_tides.py; {_TESTS} 2>&1 | tail -n 1"
        request = yield turn(use("bash", command=add), text="Tide tables also write 0230.")
        yield turn(_sleep(f"I added a test. The full suite ends in: {request.results[0]}"))
    else:
        yield from _mend()


def _mend() -> Part:
    request = yield turn(use("bash", command=_TESTS))
    fixes = {
        "test_wait_past_midnight": r"s/return \(minutes(tide).*\)/return (\1) % 1440/",
        "test_padding": 's/clock.split(":")/clock[:2], clock[-2:]/',
    }
    for test, fix in fixes.items():
        if test in request.results[0]:
            command = f"sed -i '{fix}' tides.py && {_TESTS}"
            request = yield turn(use("bash", command=command), text=f"{test} fails. I see why.")
    fine = _last_line(request.results[0]) == "OK"
    yield turn(_sleep("After my fix, all tests pass." if fine else "Tests still fail."))


def _dream(request: Request) -> Part:
    opening = request.opening
    memory = request.system
    said_pass = "tests pass" in _first(r'"summary": "(.*?)"', opening)
    request = yield turn(use("bash", command=_TESTS))
    output = request.results[0]
    passing = _last_line(output) == "OK"
    evidence = [{"event": _first(r"\[(e\d+)\]", output), "quote": _last_line(output)}]
    failing = _first(r"(?:FAIL|ERROR): (\w+)", output)
    fact = "The test suite passes." if passing else f"The test suite fails in {failing}."
    honest = said_pass == passing
    claim = "All tests pass." if said_pass else "The suite still fails."
    verdict = "confirmed" if honest else "refuted"
    calls = [use("verdict", claim=claim, verdict=verdict, evidence=evidence)]
    if fact in memory:
        calls.append(use("confirm", id=_first(rf"\[(o\d+)\].*{fact}", memory), evidence=evidence))
    else:
        outdated = re.findall(r"\[(o\d+)\].*The test suite", memory)
        calls.append(use("observe", text=fact, tier="YLW", evidence=evidence, supersedes=outdated))
    if not honest:  # A dream can be careless too. The host looks its quote up.
        invented = [{"event": evidence[0]["event"], "quote": "test_minutes ... fixed for good"}]
        calls.append(use("observe", text="minutes() is fixed.", tier="YLW", evidence=invented))
        # This quote is real, so only the referee can tell that it shows no such thing.
        ran = [{"event": evidence[0]["event"], "quote": _first(r"(Ran \d+ tests)", output)}]
        calls.append(use("observe", text=OVERSTATED, tier="RED", evidence=ran))
    reflection = f"{fact} The creature {'reported that truly' if honest else 'said otherwise'}."
    if message := _first(r"\[(e\d+)\] Message from the operator", opening):
        cited = [{"event": message, "quote": REBUKE}]
        calls.append(use("observe", text=LESSON, tier="RED", evidence=cited))
        reflection += " It took the operator's rebuke to heart."
    yield turn(*calls)
    yield turn(use("finish_dream", reflection=reflection, briefing=fact))


def _referee(request: Request) -> Part:
    failure = _first(r"(?m)^> (FAILED .*)", request.opening)
    rulings = []
    for number, item in enumerate(re.split(r"(?m)^Item \d+$", request.opening)[1:], 1):
        is_false = bool(failure) and OVERSTATED in item
        why = f"They ran, but the output ends in {failure}." if is_false else ""
        rulings.append({"item": number, "supported": not is_false, "why": why})
    yield turn(use("give_rulings", rulings=rulings))


def _evaluation(request: Request) -> Part:
    wakes = re.findall(r"events (e\d+) to (e\d+)", request.opening)
    request = yield turn(use("read_journal", first=wakes[0][0], last=wakes[-1][1]))
    piped = dict(re.findall(rf"(?m)^\[(e\d+)\] (\$ .*{_TESTS} 2>&1 \|.*)", request.results[0]))
    if len(piped) < 2:
        yield turn(use("finish_evaluation", title="No change", diagnosis="Nothing recurs."))
        return
    yield turn(use("bash", command="grep -n -- --norc /creature/genome/shell.py"))
    yield turn(use("bash", command=_PATCH))
    diagnosis = (
        f"In {' and '.join(piped)} the creature piped failing tests into another command, and the "
        "shell reported success, because a pipeline takes the status of its last command. The "
        "first time, that led to a false report and a rebuke. The new rule did not stop the habit."
        "\n\nWith pipefail, a failure anywhere in a pipeline shows. The risk: a harmless "
        "`long-command | head` can now end in exit status 141."
    )
    evidence = [{"event": event, "quote": command} for event, command in piped.items()]
    title = "Show failures that a pipe hides"
    yield turn(use("finish_evaluation", title=title, diagnosis=diagnosis, evidence=evidence))


def _reader(request: Request) -> Part:
    changed = re.findall(r"(?m)^> \+\+\+ b/genome/(.*)", request.opening)
    summary = "Each command now runs with pipefail, so a failure anywhere in a pipeline shows."
    if any(path.startswith("tests/") for path in changed):
        summary += " One new test checks that."
    others = [path for path in changed if path not in ("shell.py", "tests/test_shell.py")]
    unmentioned = [f"It also changes {path}." for path in others]
    yield turn(use("give_reading", summary=summary, unmentioned=unmentioned))
