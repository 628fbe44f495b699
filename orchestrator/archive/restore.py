"""Restoring a creature from an archive, which may be a stranger's."""

from pathlib import Path

from orchestrator import alerts
from orchestrator.archive import events, git_history, verify, workspace
from orchestrator.archive.consent import ConsentItem, ImportedSettings
from orchestrator.archive.container import (
    JOURNAL,
    WORKSPACE,
    InvalidArchive,
    LeftOut,
    Reader,
    open_archive,
)
from orchestrator.archive.staging import ImportReport, ImportRequest, staged_import, staged_records
from orchestrator.archive.tasks import restore_tasks, task_names
from orchestrator.creator.proposals import proposals
from orchestrator.errors import TorporError
from orchestrator.home.disk_space import RESERVE_MB, free_mb
from orchestrator.home.history import History
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.versions import require_known_version
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Imported
from orchestrator.journal.store import FORMAT as JOURNAL_FORMAT
from orchestrator.journal.store import Journal
from orchestrator.life.draft import require_free
from orchestrator.sandbox.workspaces import open_workspace
from orchestrator.settings.schema import FORMAT
from orchestrator.text import brief, count
from orchestrator.waking.triggers.consent import set_again

_JOURNAL_GROWTH = 3
"""With its indexes and SQLite's log, a journal takes so many times the room of its events."""


def restore(path: Path, request: ImportRequest) -> ImportReport:
    with open_archive(path, request.gauge) as archive:
        manifest = archive.manifest
        require_known_version(path, manifest.journal_format, JOURNAL_FORMAT)
        require_known_version(path, manifest.settings.get("format"), FORMAT)
        creature = request.home.place_for(request.name or manifest.name)
        require_free(creature, "Give this one another with --name.")
        offer = ImportedSettings(request.home, manifest.settings, f"The settings in {path}")
        _require_room(archive, creature)
        commits = git_history.examine(archive)
        journal_summary = events.examine(archive)
        watch = ConsentItem("watch", journal_summary.watch and journal_summary.watch.target, None)
        tasks = ConsentItem("tasks", task_names(archive), [])
        offer.terms += [term for term in (watch, tasks) if term.asked]
        triggers = [t for t in journal_summary.triggers.values() if t.can_be_kept()]
        trigger_terms = [ConsentItem("trigger", str(trigger), None) for trigger in triggers]
        offer.terms += trigger_terms
        offer.put_to(request.consent)
        limit_mb = offer.settings().sandbox.workspace_mb
        _require_limit(archive, limit_mb)
        report = _report(archive, creature, offer, request)
        report.taken = {"events": journal_summary.events, "commits": commits}
        report.taken["workspace_files"] = workspace.examine(archive, limit_mb).files
        if request.dry_run:
            report.notes.append("A dry run neither opens its memory nor runs the gate.")
            return report
        with staged_import(creature, offer, request, report) as (draft, sandbox):
            _rebuild(archive, draft, request, 0 if watch.granted else journal_summary.watch_set_by)
            if tasks.granted:
                restore_tasks(archive, draft)
            findings = verify.verify_restored(draft, sandbox, request, report)
            limits = offer.settings().sandbox
            with open_workspace(sandbox, draft, limits, writable=True) as runner:
                workspace.restore(archive, runner, limit_mb)
            with staged_records(draft, request.clock) as records:
                origin = f"an archive of {manifest.name}, made on {manifest.exported.date()}"
                records.journal.append(Phase.OPERATOR, Imported, origin, proposals=findings)
                if all(term.granted for term in trigger_terms):
                    set_again(records, triggers)
    with Records(creature, request.clock) as records:
        _drop_old_alerts(records)
    return report


def _require_room(archive: Reader, creature: CreaturePaths) -> None:
    growth = (_JOURNAL_GROWTH - 1) * archive.sizes[JOURNAL]
    needed = (sum(archive.sizes.values()) + growth) >> 20
    folder = next(folder for folder in creature.root.parents if folder.exists())
    free = free_mb(folder)
    if needed + RESERVE_MB > free:
        raise TorporError(
            f"Importing that takes about {needed + RESERVE_MB:,} MB, and the disk of {folder} has "
            f"{free:,} MB free. Free some."
        )


def _require_limit(archive: Reader, limit_mb: int) -> None:
    """Refuses a workspace that is plainly too large. The exact count comes as it is read."""
    size_mb = archive.sizes[WORKSPACE] >> 20
    if size_mb > limit_mb * 1.1 + 1:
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
            journal.extend(events.rows(archive, history, commits, without_watch))
        except RecursionError:
            raise InvalidArchive("an event of its journal is nested too deeply") from None


def _drop_old_alerts(records: Records) -> None:
    """What it had to tell, it told its earlier operator. None of that goes to this one's alerts."""
    with records.index.transaction():
        alerts.raise_alerts(records)
        for alert in records.index.outbox.to_send(records.clock.now()):
            if alert.creature == records.name:
                records.index.outbox.tried(alert, None)
    proposals(records)  # It counts those that wait, for `ls`.
