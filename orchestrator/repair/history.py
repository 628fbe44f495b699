"""Checks a git history, and builds a new one from its sound objects and the present files."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path

from orchestrator import bundled
from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.git import GitFailed, read_objects, require_repository, run_git
from orchestrator.home.history import MAIN, Author, History
from orchestrator.home.paths import CreaturePaths, Folder, Home
from orchestrator.home.snapshot import Snapshot
from orchestrator.host import GENOME
from orchestrator.journal.payloads import Proposed
from orchestrator.journal.store import Journal
from orchestrator.memory import provenance
from orchestrator.memory.store import FOLDER as MEMORY
from orchestrator.repair import git_salvage
from orchestrator.repair.workshop import Workshop
from orchestrator.text import brief

_WRITTEN = "torpor-written"
_POOLS = "pools"
_TITLE = "Go on from the files that a repair found"


def check_creature(creature: CreaturePaths) -> None:
    _check(creature.root)


def check_pools(home: Home) -> None:
    if (home.groups / ".git").exists():
        _check(home.groups)


def _check(root: Path) -> None:
    require_repository(root)
    try:
        run_git(root, "fsck", "--no-dangling", "--no-progress")
        run_git(root, "rev-parse", "--verify", MAIN)
    except GitFailed as error:
        complaint = str(error).partition(f"{root}: ")[2]
        raise Damaged(root / ".git", f"is damaged ({brief(complaint, 120)})") from error
    written = root / ".git" / _WRITTEN
    if written.exists() and not git_salvage.commits_among(root, {git_salvage.read_hash(written)}):
        raise Damaged(written, "is empty or damaged")


def mend_creature(creature: CreaturePaths, workshop: Workshop) -> str:
    files: dict[str, bytes] = {}
    if (creature.memory / provenance.STATE).is_file():
        files |= _present(creature.root, MEMORY)
    files |= _present(creature.root, GENOME)
    known = _proposal_branches(creature, workshop)
    return _rebuild(creature.root, (MEMORY, GENOME), files, known, workshop)


def mend_pools(home: Home, workshop: Workshop) -> str:
    return _rebuild(home.groups, (_POOLS,), _present(home.groups, _POOLS), {}, workshop)


def _present(root: Path, folder: str) -> dict[str, bytes]:
    return {f"{folder}/{path}": data for path, data in Snapshot(root / folder).items()}


def _proposal_branches(creature: CreaturePaths, workshop: Workshop) -> dict[str, str]:
    with suppress(Damaged), Journal(creature.journal, workshop.clock) as journal:
        proposals = (event.data for event in journal.since(0, Proposed))
        return {f"refs/heads/proposal/{each['id']}": each["commit"] or "" for each in proposals}
    return {}


def _rebuild(
    root: Path,
    folders: tuple[str, ...],
    files: dict[str, bytes],
    known_refs: Mapping[str, str],
    workshop: Workshop,
) -> str:
    """Replaces the repository, and says what is lost. Only the main line changes `folders[0]`."""
    damaged = root / ".git"
    if workshop.finish_replacing(damaged):
        return ""
    refs = git_salvage.read_refs(damaged)
    tip = refs.pop(MAIN, "") or git_salvage.read_hash(damaged / _WRITTEN)
    with workshop.scratch() as scratch:
        history = History(Folder(scratch), workshop.clock, folders)
        # This also gives back each lost object whose content is still in a file.
        history.begin(files, _TITLE)
        git_salvage.copy_sound_objects(damaged, scratch)
        if tip and git_salvage.is_whole(scratch, tip):
            _point_main_at(scratch, tip)
            lost = []
            written = git_salvage.read_hash(damaged / _WRITTEN)
        else:
            lost = [_go_on_from_files(scratch, history, folders, files)]
            written = ""
        for name, commit in refs.items():
            if not _restore_ref(scratch, name, commit or known_refs.get(name, "")):
                lost.append(f"The branch {name.removeprefix('refs/heads/')}.")
        run_git(scratch, "repack", "-a", "-d", "-q")
        run_git(scratch, "prune", "--expire=now")
        # A kill may have left the files one commit behind, which the history then puts right.
        is_known = git_salvage.commits_among(scratch, {written})
        (scratch / ".git" / _WRITTEN).write_text(written if is_known else history.head())
        workshop.replace(damaged, scratch / ".git")
    return " ".join(lost)


def _point_main_at(root: Path, commit: str) -> None:
    run_git(root, "update-ref", MAIN, commit)
    run_git(root, "read-tree", commit)
    (root / ".git" / _WRITTEN).write_text(commit)


def _restore_ref(root: Path, name: str, commit: str) -> bool:
    if not (commit and git_salvage.is_whole(root, commit)):
        return False
    try:
        run_git(root, "update-ref", name, commit)
    except GitFailed:
        return False
    return True


def _go_on_from_files(
    root: Path, history: History, folders: tuple[str, ...], files: dict[str, bytes]
) -> str:
    """Commits the present files on the last commit that is whole, and says what is lost."""
    base = _last_whole_commit(root, folders[0], ignored=history.head())
    if base:
        _point_main_at(root, base)
    changes: dict[str, bytes | None] = {}
    for folder in folders:
        committed = {f"{folder}/{path}" for path in history.files(history.head(), folder)}
        present = {path: data for path, data in files.items() if path.startswith(f"{folder}/")}
        if not (present or committed):
            present = _in_place_of(folder)
        if present:
            changes |= dict.fromkeys(committed) | present
    with history.exclusive():
        history.commit(changes, Author.OPERATOR, _TITLE)
    if not base:
        return "All earlier versions of its files, and the patches that waited."
    return f"The versions between commit {base[:10]} and its present files, if there were any."


def _in_place_of(folder: str) -> dict[str, bytes]:
    """Gives the files for a folder that is gone together with its history."""
    if folder == MEMORY:
        raise TorporError(
            f"Its memory is gone from both {MEMORY}/ and .git/, so only a backup can bring it back."
        )
    if folder == GENOME:
        return {f"{GENOME}/{path}": data for path, data in bundled.genome_files().items()}
    return {}


def _last_whole_commit(root: Path, main_only: str, ignored: str) -> str:
    """Finds the main line without a ref, so that no proposal's branch can pass for it."""
    commits = sorted(git_salvage.commits_among(root) - {ignored})
    first_parents = {
        commit: re.findall(r"(?m)\Atree \w+\nparent (\w+)", raw.decode(errors="replace"))
        for commit, raw in zip(commits, read_objects(root, commits), strict=True)
    }
    depths: dict[str, int] = {}
    for commit in TopologicalSorter(first_parents).static_order():
        parents = first_parents.get(commit)
        if parents == []:
            depths[commit] = 0
        elif parents and parents[0] in depths:
            depths[commit] = depths[parents[0]] + 1
    deepest_first = sorted(depths, key=depths.__getitem__, reverse=True)
    newest = _first_to_change(root, deepest_first, main_only)
    if not newest:
        return ""
    line = [newest]
    while first_parents[line[-1]]:
        line += first_parents[line[-1]]
    # From the newest back, all commits after the first whole one are whole too.
    place = bisect_left(line, True, key=lambda commit: git_salvage.is_whole(root, commit))
    return line[place] if place < len(line) else ""


def _first_to_change(root: Path, commits: list[str], folder: str) -> str:
    for commit in commits:
        with suppress(GitFailed):
            if run_git(root, "diff-tree", "--root", "--name-only", commit, "--", folder):
                return commit
    return ""
