"""Takes the operator's own edits in genome/ through the gate, and into a commit of theirs."""

from dataclasses import dataclass

from orchestrator.creator.gate import failure
from orchestrator.creator.left_overs import set_left_overs_aside
from orchestrator.creator.patch import Patch, as_saved
from orchestrator.creator.proposals import Check, proposals
from orchestrator.creator.review import GateRunner
from orchestrator.home.disk import write_file
from orchestrator.home.history import Author
from orchestrator.home.snapshot import blob_hash
from orchestrator.host import GENOME, Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import EditRefused
from orchestrator.text import brief


@dataclass(frozen=True)
class Edit:
    files: list[str]
    gate: list[Check]
    committed: bool


def commit_edits(records: Records, gate: GateRunner, *, again: bool = False) -> Edit | None:
    """Commits the operator's edits if they pass the gate.

    Gives None if there is no edit, or if the gate has refused this one before and `again` is false.
    """
    history = records.history
    with history.exclusive():
        set_left_overs_aside(records)
        saved = records.genome_edits()
        head = history.head()
    if not saved or (last_refusal(records) and not again):
        return None
    present = history.files(head, GENOME)
    names = [path.removeprefix(f"{GENOME}/") for path in saved]
    written = {n: data for n, data in zip(names, saved.values(), strict=True) if data is not None}
    untouched = {path: data for path, data in present.items() if path not in names}
    patch = Patch.checked(present, untouched | as_saved(written), by_operator=True)
    checks = gate(patch) if patch.changes or patch.problems else []
    if failed := failure(checks):
        fingerprint = _fingerprint(records, saved)
        records.journal.append(
            Phase.HOST, EditRefused, failed, files=names, fingerprint=fingerprint
        )
        return Edit(names, checks, False)
    with history.exclusive():
        if records.genome_edits() != saved or history.files(history.head(), GENOME) != present:
            return Edit(names, checks, False)  # Still being edited. The next look will take it.
        for path in written:
            if written[path] != patch.after[path]:
                write_file(records.creature.root / GENOME / path, patch.after[path])
        if patch.changes:
            history.commit(patch.commits, Author.OPERATOR, f"Edit {brief(', '.join(names), 100)}")
    proposals(records)
    return Edit(names, checks, True)


def last_refusal(records: Records) -> Event | None:
    """Gives the gate's last refusal, if it is about the files as they are now."""
    last = records.journal.last(EditRefused)
    saved = records.genome_edits()
    if last and saved and last.data["fingerprint"] == _fingerprint(records, saved):
        return last
    return None


def _fingerprint(records: Records, saved: object) -> str:
    return blob_hash(repr((records.history.version(GENOME), saved)).encode())
