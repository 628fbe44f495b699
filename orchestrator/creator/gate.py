"""The checks that a genome must pass in throwaway sandboxes. None of them is in the genome."""

import re
import secrets
import shlex
import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.creator import suite_changes
from orchestrator.creator.patch import Files, Patch
from orchestrator.creator.proposals import Check
from orchestrator.creator.rehearsal import rehearse
from orchestrator.creator.suite_changes import SuiteChanges
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.home.disk import write_folder
from orchestrator.host import Host, Records
from orchestrator.model.fake.server import as_scripted
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Mount, Scratch, StaticFiles
from orchestrator.settings.schema import Settings, WakeSettings
from orchestrator.text import clip, count

_EARLIER = "/opt/torpor/earlier"
_COMPILE = """
import pathlib, sys
sys.tracebacklimit = 0
for path in pathlib.Path().rglob("*.py"):
    compile(path.read_bytes(), str(path), "exec")
"""
_RUNNER = Path(__file__).with_name("runner.py")


@dataclass(frozen=True)
class Gate:
    stage: ThrowawayCreatures
    settings: Settings
    stop: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def of(cls, host: Host) -> "Gate":
        records = host.records
        return cls(
            ThrowawayCreatures(records.creature, host.sandbox, records.clock),
            records.settings,
            host.stop,
        )

    def __call__(self, patch: Patch) -> list[Check]:
        """Stops at the first check that fails."""
        problems = patch.problems or self._over_the_creators_limits(patch)
        if problems:
            return [Check("files", False, "\n".join(problems))]
        size = f"{count(patch.size, 'line')} in {count(len(patch.changes), 'plain text file')}"
        checks = [Check("files", True, size)]
        own = self.settings
        limits = WakeSettings(
            max_minutes=own.creator.gate_seconds / 60,
            max_command_seconds=30,
            silence_seconds=own.wake.silence_seconds,
        )
        settings = as_scripted(Settings(sandbox=own.sandbox, wake=limits))
        with (
            self.stage.stand_in(
                "gate", "Keep the workspace tidy.", patch.after, settings
            ) as throwaway,
            closing(self._checks(throwaway, patch)) as remaining,
        ):
            for check in remaining:
                checks.append(check)
                if not check.passed:
                    break
        return checks

    def _over_the_creators_limits(self, patch: Patch) -> list[str]:
        most = self.settings.creator.max_patch_lines
        if patch.by_operator:
            return []
        if patch.size > most:
            return [f"It changes {patch.size:,} lines, and the limit is {most:,}."]
        removals = replace(SuiteChanges.of(patch), changed=[], support=[])
        return removals.warnings

    def _checks(self, throwaway: Records, patch: Patch) -> Generator[Check, None, None]:
        creature = throwaway.creature
        earlier = suite_changes.with_earlier_tests(patch)
        mounts: list[Mount] = [
            Scratch(layout.WORKSPACE, 64),
            layout.memory_mount(creature),
            StaticFiles(throwaway.approved_genome(), layout.GENOME),
            StaticFiles(write_folder(creature.cache / "earlier", earlier), _EARLIER),
        ]
        deadline = Deadline(3 * self.settings.creator.gate_seconds + 60, self.stop)
        with CommandRunner(
            self.stage.sandbox, creature, throwaway.settings.sandbox, mounts, deadline
        ) as runner:
            passed, output = self._run(
                runner, layout.GENOME, f"python3 -I -c {shlex.quote(_COMPILE)}"
            )
            yield Check("compiles", passed, "" if passed else output)
            # These run first, so that the new ones can leave nothing behind for them.
            old, ran = self._tests(runner, "old tests", _EARLIER, earlier)
            if patch.by_operator and not old.passed and earlier != patch.after:
                old = Check(old.name, True, f"They fail, which you may have meant:\n{old.detail}")
            yield old
            if earlier == patch.after:
                yield replace(old, name="tests", detail="the same as the old ones")
            else:
                added = suite_changes.size(patch.after) - suite_changes.size(earlier)
                least = 0 if patch.by_operator else ran + added
                yield self._tests(runner, "tests", layout.GENOME, patch.after, least)[0]
        trouble = rehearse(throwaway, self.stage.sandbox, self.stop)
        yield Check(
            "rehearsal", not trouble, trouble or "commands, memory tools and sleep all work"
        )

    def _tests(
        self, runner: CommandRunner, name: str, folder: str, files: Files, least: int = 0
    ) -> tuple[Check, int]:
        """Also gives the number of tests that ran."""
        if not suite_changes.size(files):
            return Check(name, True, "there are none"), 0
        word = secrets.token_hex(8)
        # Isolated, so that unittest is Python's own before any of the genome is on the path.
        command = shlex.join(["python3", "-I", "-B", "-c", _RUNNER.read_text("utf-8"), word])
        passed, output = self._run(runner, folder, command)
        counts = re.search(rf"\n{word} (\d{{1,9}}) (\d{{1,9}}) ([01])\n?", output)
        ran, skipped, is_honest = map(int, counts.groups()) if counts else (0, 0, 0)
        expected = max(least, 1)
        if not passed:
            trouble = output.replace(counts[0], "") if counts else output
        elif not counts:
            trouble = "The tests did not run to their end."
        elif skipped and not suite_changes.may_skip(files):
            trouble = f"The code made tests skip: {skipped:,} of them."
        elif not is_honest:
            trouble = "A test that must fail has passed, so something tampers with unittest."
        elif ran < expected:
            trouble = (
                f"Of {count(expected, 'test')}, only {ran:,} ran. Each needs a unittest.TestCase."
            )
        else:
            skips = f", {skipped:,} skipped" if skipped else ""
            return Check(name, True, count(ran, "test") + skips), ran
        return Check(name, False, trouble), ran

    def _run(self, runner: CommandRunner, folder: str, command: str) -> tuple[bool, str]:
        try:
            result = runner.run(f"cd {folder} && {command}", self.settings.creator.gate_seconds)
        except (LineFault, OutOfTime) as fault:
            runner.require_not_lost()
            return False, f"The sandbox {str(fault) or 'ran out of time'}."
        return result.status == 0, clip(result.output, 3000)


def failure(checks: list[Check]) -> str:
    """Names the check that failed and says why. The text is empty if all passed."""
    return next((f"`{c.name}`: {c.detail}" for c in checks if not c.passed), "")
