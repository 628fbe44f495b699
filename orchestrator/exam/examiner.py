"""Runs a course's tool and its check in a sandbox that alone has the hidden files."""

import shlex
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from orchestrator.clock import Deadline
from orchestrator.errors import Refused, TorporError
from orchestrator.exam.course import Course, CourseEpisode
from orchestrator.host import Host
from orchestrator.journal import inbox
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import ToolCalled
from orchestrator.model.toolbox import Toolbox, parse_input
from orchestrator.sandbox import layout, transfer
from orchestrator.sandbox.command_runner import CommandResult, CommandRunner
from orchestrator.sandbox.lines import LineFault, faults_as_errors
from orchestrator.text import clip, storable

_HIDDEN = "/tmp/hidden"
_LONGEST_VERDICT = 4000
_NO_STEPS = ("sleep", "reply", "progress")
_LONGEST_EPISODE_SECONDS = 30 * 86_400
"""The wakes have limits of their own, and so has each command here."""


class HandIn(BaseModel):
    """Hand in the work that your operator asked for, with the `answer` if they asked a question.
    You can do so once. Their verdict comes with your next turn, so read it before you sleep."""

    answer: str = Field(default="", max_length=10_000)


class _ToolCall(BaseModel):
    arguments: str = Field(default="", max_length=10_000)


@dataclass(frozen=True)
class Verdict:
    passed: bool
    text: str
    steps: int
    """The actions up to and including the handing in."""


class Examiner:
    """The course's side of one episode. Its sandbox starts when it is first needed."""

    def __init__(self, host: Host, course: Course, episode: CourseEpisode, held: ExitStack) -> None:
        self.verdict: Verdict | None = None
        self._host = host
        self._course = course
        self._episode = episode
        self._held = held
        self._runner: CommandRunner | None = None
        self._request = inbox.post(host.records.journal, episode.request)

    def add_tools(self, toolbox: Toolbox) -> None:
        toolbox.add("hand_in", HandIn, self._hand_in)
        tool = self._course.tool
        if tool is None:
            return
        if any(known["name"] == tool.name for known in toolbox.definitions):
            raise TorporError(f"A creature has a tool named {tool.name}. Rename the course's.")

        def call(given: dict[str, object]) -> str:
            arguments = parse_input(tool.name, _ToolCall, given).arguments
            return self._run(tool.command, "ARGUMENTS", arguments).output

        schema = {"type": "object", "properties": {"arguments": {"type": "string"}}}
        toolbox.add_unchecked(tool.name, tool.description, schema, call, trust="world")

    def final_verdict(self) -> Verdict:
        """Work that was never handed in is checked as it lies, with no answer."""
        return self.verdict or self._check("", self.steps())

    def steps(self) -> int:
        calls = self._host.records.journal.since(self._request.id, ToolCalled)
        return sum(call.phase == Phase.WAKE and call.tool not in _NO_STEPS for call in calls)

    def _hand_in(self, request: HandIn) -> str:
        if self.verdict:
            raise Refused("You have handed this in already, and the verdict stands.")
        self.verdict = self._check(request.answer, self.steps() + 1)
        word = "Accepted." if self.verdict.passed else "Not accepted."
        message = f"{word}\n{self.verdict.text}\nThis piece is closed, and needs no reply."
        inbox.post(self._host.records.journal, message)
        return "Handed in."

    def _check(self, answer: str, steps: int) -> Verdict:
        result = self._run(self._episode.check, "ANSWER", answer)
        printed = result.output.strip().removesuffix(f"[exit status {result.status}]")
        text = clip(storable(printed).strip(), _LONGEST_VERDICT)
        return Verdict(result.status == 0, text, steps)

    def _run(self, command: str, variable: str, value: str) -> CommandResult:
        runner = self._runner or self._start()
        exports = f"export HIDDEN={_HIDDEN} {variable}={shlex.quote(storable(value))}"
        try:
            return runner.run(f"{exports}\n{command}", self._seconds)
        except LineFault:
            self._runner = None
            runner.require_not_lost()
            return CommandResult(output="The command gave no result.", status=None)

    @property
    def _seconds(self) -> int:
        return self._host.records.settings.trial.check_seconds

    def _start(self) -> CommandRunner:
        host = self._host
        creature = host.records.creature
        mounts = [layout.workspace_mount(creature, writable=True)]
        deadline = Deadline(_LONGEST_EPISODE_SECONDS, host.stop)
        runner = self._held.enter_context(
            CommandRunner(host.sandbox, creature, host.records.settings.sandbox, mounts, deadline)
        )
        with faults_as_errors():
            write_files(runner, _HIDDEN, self._course.hidden | self._episode.hidden)
        self._runner = runner
        return runner


def write_files(runner: CommandRunner, folder: str, files: dict[str, bytes]) -> None:
    """Writes files in a sandbox. One that begins with #! can be run."""
    programs = [name for name, data in files.items() if data.startswith(b"#!")]
    transfer.write_in(runner, PurePosixPath(folder), transfer.as_parts(files, programs))
