"""A real home with one creature, a scripted model behind HTTP, and a clock that can be moved."""

import json
import os
import re
import subprocess
import sys
import time
from collections import defaultdict, deque
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
import tomlkit

from orchestrator import bundled
from orchestrator.actions.operation import Target
from orchestrator.clock import Clock
from orchestrator.creator.patch import Patch
from orchestrator.creator.proposals import Case, Check, find, propose
from orchestrator.home import secrets
from orchestrator.home.history import Author
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.payloads import ProposalRead
from orchestrator.life import birth
from orchestrator.life.scheduler import Scheduler
from orchestrator.memory import held_retirements
from orchestrator.memory.entries import Retirement
from orchestrator.memory.operator_edits import MemoryEditor
from orchestrator.model.fake.script import NO_OPINION, Use, turn, use
from orchestrator.model.fake.server import ScriptedModel
from orchestrator.settings.files import overlay
from tests import quick_command
from tests.running import bubblewrap_processes, docker_containers
from torpor import Creature

PURPOSE = "Keep the tests of my project green"
MINIMAL = bundled.CHECKOUT / "docs/examples/minimal"
MAIN = (MINIMAL / "main.py").read_text()
SLEEP = use("sleep", seconds=3600, summary="Done for now.")
FINISH = use("finish_dream", reflection="Nothing to keep.", briefing="")
NO_CHANGE = use("finish_evaluation", title="No change", diagnosis="All is well.")
NO_INSIGHT = use("finish_reflection", summary="Nothing stands out.")
FAITHFUL = use("give_reading", summary="It does what the diagnosis says.", unmentioned=[])
READ_AT_START = ("PYTHON", "LC_", "LANG")
"""An interpreter reads the variables that begin like this only when it starts."""
LAST_WORD = {
    Phase.WAKE: SLEEP,
    Phase.DREAM: FINISH,
    Phase.CREATOR: NO_CHANGE,
    Phase.REFLECTION: NO_INSIGHT,
    Phase.REFEREE: NO_OPINION,
    Phase.READER: NO_OPINION,
}


class FakeClock(Clock):
    def __init__(self):
        self.time = datetime.now(UTC).replace(microsecond=0)
        self.slept = []

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.slept.append(seconds)

    def advance(self, **amount):
        self.time += timedelta(**amount)


def bash(command, **more):
    return use("bash", command=command, **more)


def observe(text, evidence=(), tier="YLW", **more):
    return use("observe", text=text, tier=tier, evidence=list(evidence), **more)


def cite(event, quote):
    return [{"event": event, "quote": quote}]


def last_result(request, quote):
    """Cites the result of the dream's latest command."""
    return cite(re.match(r"\[(e\d+)\]\n", request.results[-1])[1], quote)


def shown(request, quote):
    """Cites the first event in the dream's opening message that holds the quote."""
    events = re.sub(r"(?m)^- [co]\d+\b.*", "", request.opening)
    events = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "", events)  # At 08:42 the time holds "42" too.
    before = events[: events.index(quote)]
    return cite(re.findall(r"(?m)^\[(e\d+)\]", before)[-1], quote)


def rulings(*supported, **more):
    """The referee's answer, with True or False for each item in turn."""
    why = {True: "It shows that.", False: "It shows no such thing."}
    given = [
        {"item": number, "supported": verdict, "why": why[verdict], **more}
        for number, verdict in enumerate(supported, 1)
    ]
    return use("give_rulings", rulings=given)


def one_line(result, *parts):
    """Checks that a command printed only one line of error, which holds each of the parts."""
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1, result.stderr
    for part in parts:
        assert part in result.stderr


def nap(seconds, **more):
    return use("sleep", seconds=seconds, **more)


def slow(*values):
    """Marks one case of a parametrized test as slow."""
    return pytest.param(*values, marks=pytest.mark.slow)


def until(condition, seconds=60):
    """Waits until the condition gives something true, and returns that."""
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.05)
    return found


def as_gnat(world, name="gnat"):
    """Gives the world a creature with the minimal genome, without a run of the gate."""
    with mock.patch.object(bundled, "genome_files", lambda: {"main.py": MAIN.encode()}):
        world.creature = world.spawn(name)
    return world


def saying(word):
    """Returns the files of a minimal genome whose prompt begins with the word."""
    return {"main.py": MAIN.replace("You are a creature", f"{word}. You are a creature")}


def offer(world, files, diagnosis="It kept failing.", read=True):
    """Stores a proposal that has passed the gate and the second reader, without running either."""
    with world.records() as records:
        genome = records.genome()
        patch = Patch(genome, genome | {path: text.encode() for path, text in files.items()})
        case = Case(title="Improve", diagnosis=diagnosis)
        proposal = propose(records, case, records.history.head(), patch, [Check("rehearsal", True)])
        if read:
            reading = {"outcome": "read", "unmentioned": [], "will_retry": False, "cost_usd": 0}
            records.journal.append(
                Phase.READER, ProposalRead, "As it says.", id=proposal.id, model="m", **reading
            )
        return find(records, proposal.id)


def hold_retirement(world, entry_id):
    with world.records() as records, records.memory.change(Author.REFLECTION, "Hold") as change:
        entry = change.memory.observations[entry_id]
        retirement = Retirement(entry=entry, at=world.clock.now(), by=change.author, reason="Old")
        held_retirements.hold(change.memory, retirement)


class World:
    """A home whose first creature is moth. Most methods act on the one that `creature` names."""

    def __init__(self, root, backend):
        self.home = Home(root)
        self.backend = backend
        self.clock = FakeClock()
        self.model = ScriptedModel(self._answer)
        self._lines = defaultdict(deque)
        self._processes = []
        self.populate()

    def populate(self):
        self.home.root.mkdir()
        self.home.settings.write_text(f'[sandbox]\nbackend = "{self.backend}"\n')
        self.creature = self.spawn("moth")

    def __enter__(self):
        self.model.__enter__()
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.communicate()
        self.model.__exit__()

    @property
    def handle(self):
        """The present creature as the Python API gives it, with the world's clock and model."""
        return Creature(self._target())

    def _target(self):
        return Target(self.creature, self.clock, self.model.endpoint)

    def spawn(self, name, **chosen):
        return birth.spawn(self.home, name, PURPOSE, chosen, self.clock, print).creature

    def script(self, wake=(), dream=(), creator=(), reflection=(), referee=(), reader=()):
        """Adds lines to what the model answers in each phase.

        A line is a call, a list of calls, a Turn, a Failure, or a function of the request that
        gives one of those. When a phase has no lines left, the model ends it. A referee
        then gives no ruling, so that code's own rules decide.
        """
        given = (wake, dream, creator, reflection, referee, reader)
        for phase, lines in zip(LAST_WORD, given, strict=True):
            self._lines[phase].extend(lines)

    def _answer(self, request):
        lines = self._lines[request.phase]
        line = lines.popleft() if lines else LAST_WORD[request.phase]
        if callable(line):
            line = line(request)
        if isinstance(line, Use):
            return turn(line)
        if isinstance(line, list):
            return turn(*line)
        return line

    def run(self, cycles=1, **lines):
        self.script(**lines)
        self.handle.run(cycles, progress=print)

    def scheduler(self):
        return Scheduler(self.home, self.model.endpoint, self.clock)

    def settle(self, **later):
        """Moves the clock, runs the scheduler until nothing is due, and counts all wakes so far."""
        self.clock.advance(**later)
        with self.scheduler() as scheduler, TorporDb(self.home) as index:

            def is_quiet():
                scheduler.tick()
                now = self.clock.now()
                return not (scheduler.busy or index.queue(now, 1) or index.outbox.to_send(now))

            until(is_quiet)
        return len(self.events(Kind.WAKE_STARTED))

    def summaries(self):
        with TorporDb(self.home) as index:
            return index.summaries()

    def summary(self):
        return self.summaries()[self.creature.name]

    def alerts(self):
        with TorporDb(self.home) as index:
            return [alert.kind for alert in index.outbox.since(datetime(2000, 1, 1, tzinfo=UTC))]

    def requests(self, phase=Phase.WAKE):
        return [request for request in self.model.requests if request.phase == phase]

    def results(self, phase=Phase.WAKE):
        return [result for request in self.requests(phase) for result in request.results]

    def next_prompt(self):
        """Runs one more cycle, and returns the last request of its wake."""
        self.run()
        return self.requests()[-1]

    def configure(self, path=None, **values):
        path = path or self.creature.settings
        stored = tomlkit.parse(path.read_text()).unwrap()
        path.write_text(tomlkit.dumps(overlay(stored, values)))

    @contextmanager
    def records(self):
        with Records(self.creature, self.clock) as records:
            yield records

    def events(self, kind=None, phase=None):
        with self.records() as records:
            return [e for e in records.journal.since(0, kind) if phase in (None, e.phase)]

    def wakes_ended(self):
        return len(self.events(Kind.WAKE_ENDED))

    def ending(self):
        return self.events(Kind.WAKE_ENDED)[-1]

    def memory(self):
        return self.handle.memory.read()

    def texts(self):
        return [entry.text for entry in self.memory().observations.values()]

    def dreams(self):
        return self.handle.dreams.all()

    @contextmanager
    def curator(self):
        with self._target().changing() as operation:
            records = operation.records
            yield MemoryEditor(records.memory, records.name, records.settings, records.clock)

    def evaluate(self, *lines, question=""):
        self.script(creator=lines)
        return self.handle.genome.evaluate(question, progress=print)

    def propose(self, *commands, title="Improve"):
        """Has the Creator run the commands in its copy of the genome, and returns its proposal."""
        edits = [bash(f"cd /creature/genome && {command}") for command in commands]
        self.evaluate([*edits, use("finish_evaluation", title=title, diagnosis="It kept failing.")])
        return self.proposals()[-1]

    def proposals(self):
        return self.handle.proposals.all()

    def states(self):
        return [proposal.state for proposal in self.proposals()]

    def approve(self, proposal):
        return self.handle.proposals.approve(proposal.id, commit=proposal.commit, progress=print)

    def roll_back(self, before=None):
        return self.handle.genome.roll_back(before)

    def genome(self):
        return {path: data.decode() for path, data in self.handle.genome.files().items()}

    def use_minimal_genome(self):
        """Spawns gnat from the minimal genome, whose lack of tests makes the gate quick."""
        self.creature = birth.spawn(
            self.home, "gnat", PURPOSE, {}, self.clock, print, genome=str(MINIMAL)
        ).creature

    def secret(self, value, name="token", url=None, env=None):
        secrets.set_secret(self.creature, name, secrets.describe(name, url, None, env), value)

    def night(self):
        return self.handle.memory.night_pass(progress=print)

    def reflect(self, **answer):
        self.script(reflection=[use("finish_reflection", summary="Thought about it.", **answer)])
        return self.handle.memory.reflect(progress=print)

    def prompt(self):
        with self.records() as records:
            return records.prompt(records.memory.read())

    def log(self):
        return self.handle.memory.log()

    def tell(self, text):
        return self.handle.tell(text).label

    def write_by_hand(self, *lines):
        with (self.creature.memory / "observations.md").open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))

    def replace_genome(self, source):
        self.configure(creator={"probation_wakes": 0})
        with self.records() as records, records.history.exclusive():
            records.history.commit({"genome/main.py": source.encode()}, Author.OPERATOR, "Test")

    def git(self, *arguments):
        command = ["git", "-C", self.creature.root, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def _environment(self, more):
        variables = {
            "TORPOR_HOME": str(self.home.root),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": self.model.key,
            "NO_PROXY": "127.0.0.1",
        }
        return {**os.environ, **variables, **more}

    def start(self, *arguments, python=None, **variables):
        """Starts the torpor command, with more variables in its environment.

        It is forked from a process that has done the imports. A test of how an interpreter starts
        passes `python`, a list of options, to get a new one.
        """
        environment = self._environment(variables)
        if python is None and not any(name.startswith(READ_AT_START) for name in variables):
            process = quick_command.ForkedCommand(arguments, environment)
        else:
            process = subprocess.Popen(
                [sys.executable, *(python or []), "-m", "orchestrator", *arguments],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def cli(self, *arguments, status=0, stdin="", **more):
        """Runs the torpor command to its end, and checks its exit status."""
        process = self.start(*arguments, **more)
        output, errors = process.communicate(stdin)
        self._processes.remove(process)
        assert process.returncode == status, output + errors
        assert "Traceback (most" not in errors
        return subprocess.CompletedProcess(arguments, status, output, errors)

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def containers(self):
        """Describes what this home has running in sandboxes, as anyone on the host can see it."""
        if self.backend == "docker":
            return docker_containers(self.home)
        return bubblewrap_processes(self.home)
