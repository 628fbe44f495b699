"""Exporting: one moment of a creature's life, as an archive without secrets."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from orchestrator.archive import consent, events, git_history, workspace
from orchestrator.archive.container import MANIFEST, InvalidArchive, LeftOut, Manifest, Writer
from orchestrator.archive.redaction import ExportRedactor
from orchestrator.archive.tasks import write_tasks
from orchestrator.creator.proposals import sync_with_git
from orchestrator.errors import TorporError
from orchestrator.home import attachments
from orchestrator.home.app_files import app_held
from orchestrator.home.disk import Busy, lock
from orchestrator.home.paths import refuse_workspace
from orchestrator.host import Records
from orchestrator.journal.payloads import MessagePosted
from orchestrator.journal.store import FORMAT as JOURNAL_FORMAT
from orchestrator.journal.told_credentials import told_in
from orchestrator.life import lost_events, workspace_access
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.protocol import Progress
from orchestrator.sandbox.workspaces import open_workspace


@dataclass(frozen=True)
class Exported:
    name: str
    file: str
    bytes: int
    events: int
    workspace_files: int
    redactions: int
    secrets: list[str]
    left_out: list[LeftOut]


class _WorkspaceChanged(TorporError):
    """The workspace changed while it was read."""


def export(records: Records, target: Path, force: bool, progress: Progress) -> Exported:
    """A sleeper is kept asleep meanwhile. One that is awake is waited for only if it writes."""
    _require_writable(records, target, force)
    life = records.creature.lock("life")
    with ExitStack() as held, suppress(_WorkspaceChanged):
        with suppress(Busy):
            held.enter_context(lock(life, busy=""))
        return _attempt(records, target, progress)
    progress(f"The workspace changed while it was read. Waiting for {records.name} to sleep.")
    with lock(life):
        return _attempt(records, target, progress)


def _require_writable(records: Records, target: Path, force: bool) -> None:
    refuse_workspace(target)
    if not target.parent.is_dir():
        raise TorporError(f"There is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise TorporError(f"{target} is no file. Name one, such as {records.name}.torpor.")
    if os.path.lexists(target) and not force:
        raise TorporError(f"{target} exists. Name another file, or pass --force.")
    if target.parent.resolve().is_relative_to(records.creature.root):
        raise TorporError(f"{target} would be lost with {records.name}. Name a file elsewhere.")


def _attempt(records: Records, target: Path, progress: Progress) -> Exported:
    limits = records.settings.sandbox
    with (
        workspace_access.visit(records, "export", progress) as (sandbox, guest),
        app_held(records.creature),
        open_workspace(sandbox, guest, limits) as runner,
        _whole_or_absent(target) as file,
        closing(Writer(file)) as archive,
    ):
        # If it is the same before and after, it was so at the moment of the journal's last event.
        before = runner.stamp(layout.WORKSPACE)
        try:
            done = _write(records, runner, archive, target)
        except InvalidArchive as fault:
            raise TorporError(f"{records.name} cannot be exported: {fault}.") from None
        if runner.stamp(layout.WORKSPACE) != before:
            raise _WorkspaceChanged(
                f"Something keeps changing the workspace of {records.name} while it sleeps. "
                "End your `torpor shell` or `torpor cp`, and try again."
            )
    return replace(done, bytes=target.stat().st_size)


def _write(records: Records, runner: CommandRunner, archive: Writer, target: Path) -> Exported:
    creature = records.creature
    secrets = {name: s.value for name, s in records.secrets.items()}
    told = told_in(records.journal.since(0, MessagePosted))
    redactor = ExportRedactor(secrets, os.environ.get("ANTHROPIC_API_KEY", "").strip(), told)
    lost_events.catch_up(records)
    records.memory.read()  # It commits the operator's edits.
    with records.history.exclusive():
        sync_with_git(records)
        through = records.journal.tail(1)[0].id
        branches = git_history.branches(creature.root)
        edits = records.genome_edits()
    # Neither events nor commits ever change, so the creature need not wait while they are read.
    limit_mb = records.settings.sandbox.workspace_mb
    written = workspace.write(runner, archive, redactor, limit_mb, target.parent)
    named = events.write(records.journal, through, archive, redactor)
    left_out = git_history.write(creature.root, {*named, *branches.values()}, archive, redactor)
    why = f"Your edit is not committed. Run `torpor genome check {records.name}` first."
    left_out += [LeftOut(where=path, why=why) for path in edits]
    left_out += write_tasks(creature, archive, redactor) + written.left_out
    if (creature.root / attachments.FOLDER).is_dir():
        why = "These are the host's copies of files in messages. The workspace has its own."
        left_out.append(LeftOut(where=f"{attachments.FOLDER}/", why=why))
    if creature.mcp_servers.exists():
        why = "MCP servers do not travel. Add them again with `torpor mcp add`."
        left_out.append(LeftOut(where=creature.mcp_servers.name, why=why))
    manifest = Manifest(
        name=records.name,
        exported=records.clock.now(),
        journal_format=JOURNAL_FORMAT,
        settings=redactor.json(consent.exported_settings(creature)),
        branches=branches,
        secrets=list(records.secrets),
        left_out=left_out,
    )
    with archive.member(MANIFEST) as put:
        put(manifest)
    return Exported(
        name=records.name,
        file=str(target.absolute()),
        bytes=0,  # It is known once the archive is closed.
        events=through,
        workspace_files=written.files,
        redactions=redactor.changed,
        secrets=manifest.secrets,
        left_out=left_out,
    )


@contextmanager
def _whole_or_absent(target: Path) -> Iterator[IO[bytes]]:
    handle, draft = tempfile.mkstemp(dir=target.parent, prefix=".exporting-")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)
