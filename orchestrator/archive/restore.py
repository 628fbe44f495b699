"""Restoring a creature from an archive, which may be a stranger's."""

from pathlib import Path

from orchestrator import alerts
from orchestrator.archive import consent, git_history, verify
from orchestrator.archive import events as chronicle
from orchestrator.archive import workspace as belongings
from orchestrator.archive.consent import ConsentItem, ImportedSettings
from orchestrator.archive.container import (
    JOURNAL,
    WORKSPACE,
    InvalidArchive,
    LeftOut,
    Reader,
    reading,
)
from orchestrator.archive.staging import ImportReport, ImportRequest, staged_import, staged_records
from orchestrator.creator.proposals import proposals
from orchestrator.errors import TorporError
from orchestrator.home.disk_space import RESERVE_MB, free_mb
from orchestrator.home.history import History
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.versions import require_known_version
from orchestrator.host import Records, make_workspace
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Imported
from orchestrator.journal.store import FORMAT as JOURNAL_FORMAT
from orchestrator.journal.store import Journal
from orchestrator.life import birth, workspace_access
from orchestrator.settings.schema import FORMAT
from orchestrator.text import brief, count

_JOURNAL_GROWTH = 3
"""With its indexes and SQLite's log, a journal takes so many times the room of its events."""


def restore(path: Path, request: ImportRequest) -> ImportReport:
    with reading(path, request.gauge) as archive:
        manifest = archive.manifest
        require_known_version(path, manifest.journal_format, JOURNAL_FORMAT)
        require_known_version(path, manifest.settings.get("format"), FORMAT)
        creature = request.home.place_for(request.name or manifest.name)
        birth.require_free(creature, "Give this one another with --name.")
        offer = ImportedSettings(request.home, manifest.settings, f"The settings in {path}")
        _require_room(archive, creature)
        commits, survey = git_history.examine(archive), chronicle.examine(archive)
        watch = ConsentItem("watch", survey.watch and survey.watch.target, None)
        tasks = ConsentItem("tasks", consent.task_names(archive), [])
        offer.terms += [term for term in (watch, tasks) if term.asked]
        offer.put_to(request.consent)
        _require_limit(archive, limit_mb := offer.settings().sandbox.workspace_mb)
        report = _report(archive, creature, offer, request)
        report.taken = {"events": survey.events, "commits": commits}
        report.taken["workspace_files"] = belongings.examine(archive, limit_mb).files
        if request.dry_run:
            report.notes.append("A dry run neither opens its memory nor runs the gate.")
            return report
        with staged_import(creature, offer, request, report) as (draft, sandbox):
            _rebuild(archive, draft, request, 0 if watch.granted else survey.watch_set_by)
            if tasks.granted:
                consent.restore_tasks(archive, draft)
            findings = verify.inspect(draft, sandbox, request, report)
            make_workspace(draft)
            limits = offer.settings().sandbox
            with workspace_access.files_of(sandbox, draft, limits, writable=True) as bench:
                belongings.restore(archive, bench, limit_mb)
            with staged_records(draft, request.clock) as records:
                origin = f"an archive of {manifest.name}, made on {manifest.exported.date()}"
                records.journal.append(Phase.OPERATOR, Imported, origin, proposals=findings)
    with Records(creature, request.clock) as records:
        _settle_in(records)
    return report


def _require_room(archive: Reader, creature: CreaturePaths) -> None:
    needed = sum(archive.sizes.values()) + (_JOURNAL_GROWTH - 1) * archive.sizes[JOURNAL] >> 20
    folder = next(folder for folder in creature.root.parents if folder.exists())
    if needed + RESERVE_MB > (free := free_mb(folder)):
        raise TorporError(
            f"Importing that takes about {needed + RESERVE_MB:,} MB, and the disk of {folder} has "
            f"{free:,} MB free. Free some."
        )


def _require_limit(archive: Reader, limit_mb: int) -> None:
    """At once and roughly. The bytes are counted as they pass."""
    if (size_mb := archive.sizes[WORKSPACE] >> 20) > limit_mb * 1.1 + 1:
        raise InvalidArchive(
            f"its workspace has {size_mb:,} MB, and sandbox.workspace_mb is {limit_mb:,}. "
            "Raise that with `torpor config set`"
        )


def _report(
    archive: Reader, creature: CreaturePaths, offer: ImportedSettings, request: ImportRequest
) -> ImportReport:
    manifest = archive.manifest
    report = ImportReport(creature.name, "Torpor", request.dry_run, terms=offer.terms)
    report.left_out = [LeftOut(where=x.where, why=f"At export: {x.why}") for x in manifest.left_out]
    report.settings = {".".join(key): value for key, value in offer.habits.items()}
    if manifest.secrets:
        report.notes.append(
            f"Secrets do not travel. It had {count(len(manifest.secrets), 'secret')} "
            f"({brief(', '.join(manifest.secrets), 300)}): torpor secret set {creature.name} …"
        )
    report.notes.append(
        "What its earlier operator wrote now counts as your word. If that was someone else, read "
        f"`torpor memory list {creature.name}` and `torpor logs {creature.name}` before it runs."
    )
    return report


def _rebuild(
    archive: Reader, draft: CreaturePaths, request: ImportRequest, without_watch: int
) -> None:
    history = History(draft, request.clock)
    history.create()
    commits = git_history.rebuild(archive, draft.root)
    history.check_out()
    history.compact()
    with Journal(draft.journal, request.clock) as journal:
        try:
            journal.extend(chronicle.rows(archive, history, commits, without_watch))
        except RecursionError:
            raise InvalidArchive("an event of its journal is nested too deeply") from None


def _settle_in(records: Records) -> None:
    """What it had to tell, it told its earlier operator. None of that goes to this one's alerts."""
    with records.index.transaction():
        alerts.raise_alerts(records)
        for alert in records.index.outbox.to_send(records.clock.now()):
            if alert.creature == records.name:
                records.index.outbox.tried(alert, None)
    proposals(records)  # It counts those that wait, for `ls`.
