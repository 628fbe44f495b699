"""Erases a text from one creature, in steps of which each leaves a creature that runs.

The text is never written down, so after a crash the operator gives it again. Until then a mark
without the text makes `status` say so.
"""

import shutil
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from stat import S_IMODE

from orchestrator.creator.proposals import sync_with_git
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.erasing import databases
from orchestrator.erasing.copies import files_holding, remaining_copies
from orchestrator.erasing.databases import ErasableJournal
from orchestrator.erasing.eraser import Eraser
from orchestrator.erasing.git_objects import Rewrite
from orchestrator.errors import TorporError
from orchestrator.home import attachments
from orchestrator.home.disk import write_file
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Host, Records
from orchestrator.journal.payloads import GenomeChanged
from orchestrator.memory import files, provenance, search_index
from orchestrator.memory.entries import Citation
from orchestrator.memory.store import FOLDER


@dataclass(frozen=True)
class Erasure:
    """Where a text is or was. It never holds the text itself."""

    creature: str
    erased: bool
    """False for a preview, and when there was nothing to do."""
    interrupted: bool
    """Whether an earlier erasure was cut short, which may have left old pages and objects."""
    files: list[str]
    """The present files, by path in the creature's folder."""
    git_objects: int
    """Versions of files, commit messages and names in the history, reachable or not."""
    events: list[str]
    alerts: int
    """Alerts, and the line that `ls` shows."""
    remaining: list[str]
    """The copies that erasing does not reach, a sentence each."""

    @property
    def has_work(self) -> bool:
        return any((self.interrupted, self.files, self.git_objects, self.events, self.alerts))


def preview(records: Records, text: str) -> Erasure:
    eraser = Eraser(text)
    return _survey(records, eraser, Rewrite(records.creature.root, eraser))


def erase(host: Host, text: str, progress: Callable[[str], None]) -> Erasure:
    """Erases the text, and says where it was. The caller must hold the run lock."""
    records = host.records
    creature = records.creature
    eraser = Eraser(text)
    with records.history.exclusive():
        records.memory.read()
        sync_with_git(records)
        progress("Searching the history and the journal.")
        rewrite = Rewrite(creature.root, eraser)
        found = _survey(records, eraser, rewrite)
        if not found.has_work:
            return found
        progress("Rewriting them.")
        _rewrite_records(records, eraser, rewrite)
        _erase_loose_files(records, eraser)
        databases.erase_rows(creature.home.index, creature.name, eraser)
        ThrowawayCreatures(creature, host.sandbox, records.clock).clear(records.settings.sandbox)
        for pattern in (f"{GENOME}-*", "earlier", search_index.FOLDER):
            for cached in creature.cache.glob(pattern):
                shutil.rmtree(cached)
        progress("Dropping the old objects and pages.")
        records.history.drop_unreachable(must_go=rewrite.holding)
        databases.drop_old_pages(creature.journal)
        databases.drop_old_pages(creature.home.index)
        with records.memory.change(Author.OPERATOR, "Erase a text") as change:
            change.id = change.memory.new_id("erasure-")
        records.history.erasure_mark.unlink()
    return replace(found, erased=True)


def _survey(records: Records, eraser: Eraser, rewrite: Rewrite) -> Erasure:
    creature = records.creature
    with closing(ErasableJournal(creature.journal, records.clock)) as journal:
        events = journal.events_holding(eraser)
    paths = [str(path.relative_to(creature.root)) for path in _files_holding(records, eraser)]
    remaining = remaining_copies(creature, eraser, records.clock)
    return Erasure(
        creature=creature.name,
        erased=False,
        interrupted=records.history.erasure_mark.exists(),
        files=[eraser.text(path) for path in paths],
        git_objects=len(rewrite.holding) + len(rewrite.refs_holding()),
        events=[event.label for event in events],
        alerts=databases.rows_holding(creature.home.index, creature.name, eraser),
        remaining=[eraser.text(note) for note in remaining],
    )


def _files_holding(records: Records, eraser: Eraser) -> list[Path]:
    creature = records.creature
    found = files_holding(creature.memory, eraser) + files_holding(creature.root / GENOME, eraser)
    found += files_holding(creature.root / attachments.FOLDER, eraser)
    if creature.watch.is_file() and eraser.is_in(creature.watch.read_bytes()):
        found.append(creature.watch)
    return found


def _rewrite_records(records: Records, eraser: Eraser, rewrite: Rewrite) -> None:
    """Moves the journal and then the branches to the new history, once that has proved sound."""
    history = records.history
    with closing(ErasableJournal(records.creature.journal, records.clock)) as journal:
        cited = rewrite.commits_among(journal.hashes())
        new_commits = rewrite.store(cited)
        _require_sound(records, rewrite.new_id(history.head()))
        new_hashes = new_commits | _new_versions(records, new_commits)
        write_file(history.erasure_mark, b"")
        history.move_refs(rewrite.keeping(cited))
        final_refs = rewrite.final_refs(cited)
        journal.erase(eraser, new_hashes)
        history.move_refs(final_refs)


def _new_versions(records: Records, new_commits: Mapping[str, str]) -> dict[str, str]:
    """Maps the hash of each genome that held the text to its hash without it."""
    versions = {}
    for event in (records.journal.birth(), *records.journal.since(0, GenomeChanged)):
        if commit := new_commits.get(event.data["commit"]):
            versions[event.data["version"]] = records.history.version(GENOME, commit)
    return versions


def _require_sound(records: Records, commit: str) -> None:
    """Refuses a new history whose memory cannot be read, or would be taken for a hand edit."""
    history = records.history
    unsound = TorporError(
        "Memory could not be read without that text, so nothing was erased. Give a longer one."
    )

    def refuse(_text: str) -> Citation:
        raise unsound

    saved = history.files(commit, FOLDER)
    try:
        memory = provenance.read(saved)
    except provenance.Damaged:
        raise unsound from None
    ids = memory.items().keys()
    files.take_edits(memory, saved, records.clock.now(), refuse)
    if not ids == memory.items().keys() == records.memory.recorded().items().keys():
        raise unsound
    rewritten = history.changed_paths(history.head(), commit, GENOME)
    if edited := rewritten & records.genome_edits().keys():
        raise TorporError(
            f"{min(edited)} holds the text, and has an edit that is not committed. Nothing was "
            f"erased. In {records.creature.root}, commit or revert that edit."
        )


def _erase_loose_files(records: Records, eraser: Eraser) -> None:
    """Erases from what is in no commit, such as an editor's backup, and from its name."""
    creature = records.creature
    for path in _files_holding(records, eraser):
        write_file(path, eraser.file(path.read_bytes()), S_IMODE(path.stat().st_mode))
    for top in (creature.memory, creature.root / GENOME, creature.root / attachments.FOLDER):
        for path in sorted(top.rglob("*"), reverse=True):
            renamed = path.with_name(eraser.text(path.name))
            if renamed == path:
                continue
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()
            else:
                path.rename(renamed)
