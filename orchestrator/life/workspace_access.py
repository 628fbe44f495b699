"""The operator in a creature's workspace: copying files, and a shell. Both work beside a wake."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.home.disk import lock
from orchestrator.home.paths import CreaturePaths, is_a_home, refuse_workspace
from orchestrator.host import Host, Records
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.sandbox import layout, transfer
from orchestrator.sandbox.command_runner import CommandResult, CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Bind, Mount, Process, Progress, Sandbox
from orchestrator.sandbox.transfer import Copied
from orchestrator.settings.schema import SandboxSettings
from orchestrator.text import brief

_HOURS = 6 * 3600
_CLONE_SECONDS = 1800


def put(records: Records, typed: str, target: str, progress: Progress) -> Copied:
    source, place = _source(typed), transfer.inside(target)
    with visit(records, "cp", progress) as (sandbox, guest):
        limits = records.settings.sandbox
        with files_of(sandbox, guest, limits, writable=True) as bench:
            if not typed.endswith("/.") and (target.endswith("/") or bench.is_folder(str(place))):
                place /= Path(typed).absolute().name
            return transfer.copy_in(bench, source, place, limits.workspace_mb, guest.home)


def fetch(records: Records, typed: str, target: Path, force: bool, progress: Progress) -> Copied:
    source, limits = transfer.inside(typed), records.settings.sandbox
    target = target / source.name if target.is_dir() else target
    refuse_workspace(target)
    if not target.parent.is_dir():
        raise TorporError(f"There is no folder {target.parent}.")
    if target.is_dir() or (os.path.lexists(target) and not force):
        raise TorporError(f"{target} exists. Name another place, or for a file pass --force.")
    with (
        visit(records, "cp", progress) as (sandbox, guest),
        files_of(sandbox, guest, limits) as bench,
    ):
        return transfer.copy_out(bench, source, target, limits.workspace_mb)


def fill(sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings, folder: str) -> Copied:
    """A newborn's workspace, from a folder."""
    if not (source := _source(folder)).is_dir():
        raise TorporError(f"{folder} is not a folder.")
    with files_of(sandbox, creature, limits, writable=True) as bench:
        top = transfer.inside("")
        return transfer.copy_in(bench, source, top, limits.workspace_mb, creature.home)


def clone(sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings, given: str) -> None:
    """Fetched with the operator's own credentials, which stay here, and checked out inside."""
    url, _, branch = given.partition("#")
    if re.match(r"https?://(?:[^/@]*[#?][^/]*@|[^/]*@[^/]*@)", given, re.IGNORECASE):
        raise TorporError("In that URL's credentials, write # as %23, ? as %3F and @ as %40.")
    if is_local := Path(url.removeprefix("file://")).expanduser().exists():
        url = str(_source(url.removeprefix("file://")))
    public = _without_credentials(url)
    options = ["--quiet", "--no-checkout", "--template=", *["--no-local"] * is_local]
    options += [f"--branch={branch}"] * bool(branch)
    with tempfile.TemporaryDirectory() as folder:
        for arguments in (
            ["clone", *options, "--", url, "."],
            ["remote", "set-url", "--", "origin", public],
        ):
            safe = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.logAllRefUpdates=false"]
            try:
                done = subprocess.run(
                    ["git", *safe, *arguments],
                    cwd=folder,
                    capture_output=True,
                    timeout=_CLONE_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise TorporError(f"Cloning {public} took over half an hour.") from None
            if done.returncode:
                said = _without_credentials(done.stderr.decode(errors="replace"))
                raise TorporError(f"Could not clone {public}: {brief(said, 300)}")
        Path(folder, ".git/FETCH_HEAD").unlink(missing_ok=True)
        with files_of(sandbox, creature, limits, writable=True) as bench:
            transfer.copy_in(
                bench, Path(folder), transfer.inside(""), limits.workspace_mb, creature.home
            )
            checkout = (
                "mkdir -p .git/info && echo /.home/ >> .git/info/exclude && git reset -q --hard"
            )
            if (result := bench.run(checkout, 600)).status:
                raise TorporError(f"Could not check {public} out: {brief(result.output, 300)}")


def _without_credentials(text: str) -> str:
    return re.sub(r"(?i)(https?://)[^/\s]*@", r"\1", text)


def run_command(records: Records, command: str, progress: Progress) -> CommandResult:
    with visit(records, "shell", progress) as (sandbox, guest):
        limits, mounts = records.settings.sandbox, _as_in_a_wake(records, sandbox)
        with (
            _told(),
            CommandRunner(
                sandbox, guest, limits, mounts, Deadline(_HOURS + 60), records.access()
            ) as bench,
        ):
            result = bench.run(command, _HOURS)
    records.note_refused(bench.refused_hosts)
    return result


@contextmanager
def terminal(records: Records, progress: Progress) -> Iterator[Process]:
    with visit(records, "shell", progress) as (sandbox, guest):
        script, mounts = f"{layout.KIT}/terminal.py", _as_in_a_wake(records, sandbox)
        process = layout.start(
            sandbox, guest, records.settings.sandbox, script, mounts, records.access()
        )
        try:
            yield process
        finally:
            process.stop()
            records.note_refused(process.refused_hosts)


def _as_in_a_wake(records: Records, sandbox: Sandbox) -> list[Mount]:
    (host := Host(records, sandbox, None)).require_equipment()
    return [
        layout.workspace(records.creature, writable=True),
        Bind(records.creature.memory, layout.MEMORY),
        Bind(records.approved_genome(), layout.GENOME),
        *host.extra_mounts(),
    ]


def _source(typed: str) -> Path:
    refuse_workspace(path := Path(typed).expanduser())
    if not typed or not path.exists():
        raise TorporError(f"There is no file or folder {brief(typed, 200)!r}.")
    resolved = path.resolve()
    if any(map(is_a_home, (resolved, *resolved.parents))):
        raise TorporError(f"{typed} is in a home of Torpor's, which no creature may be shown.")
    return resolved


@contextmanager
def visit(
    records: Records, role: str, progress: Progress
) -> Iterator[tuple[Sandbox, CreaturePaths]]:
    """Under a name of its own, so that the start of a wake does not take it for a leftover."""
    busy = f"Another `torpor {role}` is open on {records.name}. End that one first."
    with (
        lock(records.creature.lock(role), busy=busy),
        creature_sandbox(records.creature, progress) as sandbox,
    ):
        guest = replace(records.creature, name=f"{records.name}.{role}")
        sandbox.remove(layout.labels(guest))
        yield sandbox, guest


@contextmanager
def files_of(
    sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings, *, writable: bool = False
) -> Iterator[CommandRunner]:
    mounts = [layout.workspace(creature, writable=writable)]
    with (
        _told(),
        CommandRunner(sandbox, creature, layout.plain(limits), mounts, Deadline(_HOURS)) as bench,
    ):
        yield bench


@contextmanager
def _told() -> Iterator[None]:
    try:
        yield
    except LineFault as fault:
        raise TorporError(f"The sandbox {fault}.") from None
