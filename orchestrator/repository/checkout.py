"""The host's end of a sandbox that works on a creature's checkout. Its answers are not trusted."""

import io
import re
import shlex
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.errors import TorporError
from orchestrator.home.paths import CreaturePaths
from orchestrator.repository.mirror import HEADS, ROLE, Mirror, Refs, parse_refs
from orchestrator.sandbox import layout, transfer
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import faults_as_errors
from orchestrator.sandbox.protocol import Sandbox
from orchestrator.settings.schema import Settings
from orchestrator.text import brief

_SCRIPT = Path(__file__).parent / "inside/checkout.sh"
_GIVEN = PurePosixPath("/tmp/given")
_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_MOST_ANSWER = 32 << 20
_STEP_SECONDS = 900
_SECONDS = 3600


class TooLarge(TorporError):
    """The answer of a step is over its limit."""


@dataclass(frozen=True)
class Listing:
    """What a checkout says that it has. The ids are well formed, and the names can be anything."""

    refs: Refs
    head: str | None
    """The commit that is checked out."""
    branch: str | None

    def under(self, prefix: str) -> Refs:
        return {name: found for name, found in self.refs.items() if name.startswith(prefix)}


class Checkout:
    def __init__(self, runner: CommandRunner, creature: CreaturePaths, settings: Settings) -> None:
        self._runner = runner
        self._creature = creature
        self._settings = settings
        self._folder = PurePosixPath(layout.WORKSPACE, settings.repository.folder)
        self._steps = 0

    def listing(self) -> Listing | None:
        """Gives None if the workspace has no git repository."""
        first, _, rest = self.ask("list").partition(b"\n")
        if not first:
            return None
        refs = {name: found for name, found in parse_refs(rest).items() if _ID.fullmatch(found)}
        head = refs.pop("HEAD", None)
        current = first.decode(errors="replace").removesuffix(" on")
        return Listing(refs, head, current.removeprefix(HEADS) if current != "detached" else None)

    def give(self, files: Mapping[str, bytes]) -> None:
        """Hands over the files that the next step reads."""
        transfer.write_in(self._runner, _GIVEN, transfer.as_parts(files, ()))

    def give_bundle(self, file: Path) -> None:
        target = self._folder / ".git/torpor.bundle"  # It may be larger than the sandbox's /tmp.
        limit = self._settings.sandbox.workspace_mb
        transfer.copy_in(self._runner, file, target, limit, self._creature.home)

    def ask(self, *step: str) -> bytes:
        answer = io.BytesIO()
        self.ask_into(answer, _MOST_ANSWER, *step)
        return answer.getvalue()

    def ask_into(self, file: IO[bytes], most: int, *step: str, may_cut: bool = False) -> bool:
        """Runs a step of checkout.sh, and says whether its answer was cut to `most` bytes."""
        self._steps += 1
        answer = f"/tmp/answer-{self._steps}"
        command = shlex.join(["bash", "-c", _SCRIPT.read_text(), "git", str(self._folder), *step])
        # The sandbox itself reports an answer that is too large, so that none of it need be read.
        line = f"ANSWER={answer} MOST_BYTES={most + 1} {command}"
        result = self._runner.run(line, _STEP_SECONDS)
        if result.status != 0:
            is_over = f"test $(stat -c %s {answer}) -gt {most}"
            if self._runner.run(is_over, _STEP_SECONDS).status != 0:
                said = re.sub(r"\[exit status \d+\]$", "", result.output)
                raise TorporError(f"Git failed in the workspace: {brief(said, 300)}")
            if not may_cut:
                raise TooLarge(f"Git's answer from the workspace is over {most >> 20:,} MB.")
        return self._read(answer, file, most, may_cut)

    def _read(self, answer: str, file: IO[bytes], most: int, may_cut: bool) -> bool:
        left = most
        for part in self._runner.pack(answer):
            file.write(part.data[:left])
            left -= max(len(part.data), 1)
            if left < 0 and not may_cut:
                raise TooLarge(f"Git's answer from the workspace is over {most >> 20:,} MB.")
            if left < 0:
                break
        return left < 0


@dataclass(frozen=True)
class Repository:
    """A creature's checkout and the host's mirror, between which commits move."""

    creature: CreaturePaths
    settings: Settings
    sandbox: Sandbox
    stop: threading.Event | None = None

    @property
    def mirror(self) -> Mirror:
        return Mirror(self.creature, self.stop)

    @contextmanager
    def checkout(self, *, writable: bool = False) -> Iterator[Checkout]:
        """Starts a sandbox with no network and no secret. The caller holds the mirror's lock."""
        # Under another name, so that neither this nor a wake removes the other as a leftover.
        guest = replace(self.creature, name=f"{self.creature.own_name}.{ROLE}")
        limits = layout.plain(self.settings.sandbox)
        room = limits.tmp_mb + self.settings.repository.bundle_mb
        limits = limits.model_copy(update={"tmp_mb": room})
        mounts = [layout.workspace_mount(guest, writable=writable)]
        deadline = Deadline(_SECONDS, self.mirror.stop)
        try:
            with (
                faults_as_errors(),
                CommandRunner(self.sandbox, guest, limits, mounts, deadline) as runner,
            ):
                yield Checkout(runner, self.creature, self.settings)
        except OutOfTime:
            raise TorporError("Git took over an hour in the workspace.") from None
