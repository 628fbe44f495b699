"""Keeps the files of a later genome, which a copied backup left behind, from passing as edits."""

from orchestrator.home.git import run_git
from orchestrator.home.history import MAIN, Author
from orchestrator.home.snapshot import blob_hash
from orchestrator.host import GENOME, Records
from orchestrator.memory import provenance, set_aside
from orchestrator.memory.store import FOLDER as MEMORY


def set_left_overs_aside(records: Records) -> None:
    """Moves them beside the memory files of the same kind, which `status` reports."""
    with records.history.exclusive():
        edits = records.genome_edits()
        found = {
            path: data for path, data in edits.items() if data and _is_left(records, path, data)
        }
        if not found:
            return
        kept = {f"{MEMORY}/{set_aside.COPIED}{path}": data for path, data in found.items()}
        records.history.commit(kept, Author.HOST, "Set aside what is no hand edit")
        for path in found:
            (records.creature.root / path).unlink()


def _is_left(records: Records, path: str, data: bytes) -> bool:
    """Tells a file that git stored for a commit which the present history does not lead to."""
    creature = records.creature
    if records.history.file(path) is not None or not records.history.once_committed(data):
        return False
    record = creature.memory / provenance.STATE
    if not record.exists() or (creature.root / path).stat().st_mtime > record.stat().st_ctime:
        return False  # It was put there after any copy, and so on purpose.
    search = ("log", "-1", "--format=%H", f"--find-object={blob_hash(data)}", MAIN, "--", GENOME)
    return not run_git(creature.root, *search)
