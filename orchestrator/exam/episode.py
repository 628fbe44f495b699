"""Runs one episode in one arm, with a throwaway creature in an empty workspace.

The arms differ only in what that creature is given of the episode before: all of its records, a
notes file, or nothing. An episode that is cut off leaves no trace, so it can be run again.
"""

import shutil
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from orchestrator import bundled
from orchestrator.clock import Clock
from orchestrator.creator.patch import Files
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.creator.trial import trial_limits
from orchestrator.dreaming.dream import dream
from orchestrator.exam.budget import ExamBudget
from orchestrator.exam.course import Course
from orchestrator.exam.examiner import Examiner, write_files
from orchestrator.exam.records import EpisodeResult, Track, damaged
from orchestrator.home.disk import make_folder, write_file
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Host, Records, create_records
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import NoticeGiven, WakeEnded
from orchestrator.memory.entries import Memory
from orchestrator.model.budget import BudgetReached
from orchestrator.model.conversation import BUDGET_WARNING
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.toolbox import Toolbox
from orchestrator.sandbox import layout
from orchestrator.sandbox.protocol import Sandbox
from orchestrator.sandbox.workspaces import open_workspace
from orchestrator.settings.schema import Settings
from orchestrator.text import clip, indent
from orchestrator.waking.ending import Ending, Outcome
from orchestrator.waking.wake import wake

_NOTES = "NOTES.md"
_NOTES_KEPT = 1_000_000
_NOTES_SHOWN = 30_000
"""More than Torpor's observations, skills and list of pages get of a prompt together."""
_WORKSPACE_RULE = (
    "Each piece of work comes with a new workspace, so files of yours do not last. "
    "Finish each piece with `hand_in`, which takes the place of a reply."
)
_NOT_RECORDS = ("workspace", ".workspace-id", ".cache", ".locks", "torpor.db")
_PLAIN_TOOLS = ("reply",)


class _NotesRecords(Records):
    """A creature whose prompt has its purpose and its notes file in the place of a memory."""

    notes = b""

    def prompt(self, memory: Memory, messages: Sequence[Event] = ()) -> str:
        notes = clip(self.notes.decode(errors="replace"), _NOTES_SHOWN).strip()
        purpose = indent(memory.purpose.text, "> ")
        return f"# Your purpose\n\n{purpose}\n\n# {_NOTES}\n\n{notes or 'It is empty so far.'}"


def throwaways_of(folder: Path, sandbox: Sandbox, clock: Clock) -> ThrowawayCreatures:
    """A track's folder is its own home, so no orchestrator takes its sandboxes for orphans."""
    make_folder(folder)
    return ThrowawayCreatures(CreaturePaths(Home(folder), "pupil", folder), sandbox, clock)


@dataclass(frozen=True)
class EpisodeRunner:
    track: Track
    course: Course
    genome: Files
    settings: Settings
    sandbox: Sandbox
    endpoint: Endpoint
    clock: Clock
    stop: threading.Event

    def run(self, number: int, budget: ExamBudget) -> EpisodeResult:
        throwaways = throwaways_of(self.track.root, self.sandbox, self.clock)
        with throwaways.empty_place("trial", self._limits()) as (creature, settings):
            with self._open_records(creature, settings, number) as records:
                records.budget = budget
                host = Host(records, self.sandbox, self.endpoint, self.stop)
                host.require_equipment()
                result = self._work(host, number, budget)
                notes = self._read_notes(host)
            self._keep(creature, notes, number)
        return result

    def _limits(self) -> Settings:
        """Takes a trial's limit on actions, and leaves a slow model the time of a real wake."""
        limited = trial_limits(self.settings)
        minutes = self.settings.wake.max_minutes
        wake_settings = limited.wake.model_copy(update={"max_minutes": minutes})
        # Nobody is there to review a change to memory, so one that was held would never count.
        memory = limited.memory.model_copy(update={"review": "none"})
        return limited.model_copy(update={"wake": wake_settings, "memory": memory})

    def _open_records(self, creature: CreaturePaths, settings: Settings, number: int) -> Records:
        arm = self.track.arm
        before = self.track.after(number - 1)
        if number > 1 and arm != "reset" and not before.is_dir():
            raise damaged(before)
        if number > 1 and arm == "torpor":
            shutil.copytree(before, creature.root, dirs_exist_ok=True)
        else:
            purpose = f"{self.course.purpose}\n\n{_WORKSPACE_RULE}"
            genome = _notes_genome() if arm == "notes" else self.genome
            create_records(creature, purpose, genome, self.clock)
        if arm != "notes":
            return Records(creature, self.clock, settings, Home(creature.root))
        records = _NotesRecords(creature, self.clock, settings, Home(creature.root))
        if number > 1:
            records.notes = (before / _NOTES).read_bytes()
        return records

    def _work(self, host: Host, number: int, budget: ExamBudget) -> EpisodeResult:
        records = host.records
        episode = self.course.episodes[number - 1]
        self._fill_workspace(host, self.course.files | episode.files)
        began = records.journal.tail(1)[0].id
        with ExitStack() as held:
            examiner = Examiner(host, self.course, episode, held)

            def adapt_tools(toolbox: Toolbox) -> None:
                if self.track.arm == "notes":
                    toolbox.keep_only(_PLAIN_TOOLS)
                examiner.add_tools(toolbox)

            host.adapt_tools = adapt_tools
            host.explains_replies = False
            ending = _wake(host)
            if examiner.verdict and inbox.undelivered(records.journal):
                _wake(host)  # It slept before it had read the verdict, which wakes it.
            verdict = examiner.final_verdict()
            actions = examiner.steps()
        if self.track.arm == "torpor":  # After the last one too, or it would look cheaper.
            _dream(host)
        notices = records.journal.since(began, NoticeGiven)
        if any(notice.text.startswith(BUDGET_WARNING) for notice in notices):
            # It was hurried, so the episode would measure the budget and not the memory.
            raise BudgetReached(records.name, budget.tightest(Phase.WAKE))
        return EpisodeResult(
            course=self.course.name,
            seed=self.track.course.seed,
            arm=self.track.arm,
            episode=number,
            passed=verdict.passed,
            steps=verdict.steps,
            actions=actions,
            cost_usd=budget.spent,
            outcome=ending.outcome,
            verdict=ending.detail if ending.outcome == Outcome.CRASHED else verdict.text,
        )

    def _fill_workspace(self, host: Host, files: dict[str, bytes]) -> None:
        records = host.records
        if isinstance(records, _NotesRecords):
            files = files | {_NOTES: records.notes}
        if files:
            limits = records.settings.sandbox
            with open_workspace(self.sandbox, records.creature, limits, writable=True) as runner:
                write_files(runner, layout.WORKSPACE, files)

    def _read_notes(self, host: Host) -> bytes | None:
        if self.track.arm != "notes":
            return None
        records = host.records
        with open_workspace(self.sandbox, records.creature, records.settings.sandbox) as runner:
            found = runner.look(f"{layout.WORKSPACE}/{_NOTES}", 0, _NOTES_KEPT)
        return found.data if found.kind == "file" else b""

    def _keep(self, creature: CreaturePaths, notes: bytes | None, number: int) -> None:
        """Keeps the records for the next episode, and for whoever asks what happened."""
        kept = self.track.after(number)
        shutil.rmtree(kept, ignore_errors=True)

        def left_out(folder: str, names: list[str]) -> Sequence[str]:
            return _NOT_RECORDS if folder == str(creature.root) else ()

        shutil.copytree(creature.root, kept, ignore=left_out)
        if notes is not None:
            write_file(kept / _NOTES, notes)


def _notes_genome() -> Files:
    return bundled.genome_files() | {"prompt.md": bundled.prompt("exam/notes_genome.md").encode()}


def _wake(host: Host) -> Ending:
    ending = wake(host, "")
    if ending.error:
        raise ending.error
    return ending


def _dream(host: Host) -> None:
    """Dreams at once. Days would pass between episodes, so no dream is put off for a batch."""
    records = host.records
    endings = records.journal.since(records.memory.read().marks.dreamed_through, WakeEnded)
    if not any(ended.data["actions"] or ended.data["messages"] for ended in endings):
        return
    if error := dream(host).error:
        raise error
