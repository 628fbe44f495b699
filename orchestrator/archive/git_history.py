"""Turns a git history into plain records and back, so that git never reads an archive."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import quote, unquote_to_bytes

from pydantic import BaseModel, Field

from orchestrator.archive.container import BLOBS, COMMITS, InvalidArchive, LeftOut, Reader, Writer
from orchestrator.archive.redaction import ExportRedactor
from orchestrator.home.git import counted, quoted, read_objects, run_git
from orchestrator.home.snapshot import blob_hash
from orchestrator.text import brief

CommitId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
_Signature = Annotated[
    str, Field(pattern=r"^(?:[^<>\n]{0,300} )?<[^<>\n]{0,300}> [0-9]{1,11} [+-](?:0\d|1[0-4])\d\d$")
]
_BRANCH = re.compile(r"main|(?:proposal|upstream|set-aside)/\w[\w-]{0,100}", re.ASCII)
# No hidden name, so no .git, in any of the spellings that a file system takes for it.
_PART = re.compile(r"(?!\.|git~\d)[^\x00-\x1f\\\u200c-\u206f\ufeff]+", re.IGNORECASE)
_BATCH = 16 << 20
_EXPANDED_GB = 32
_TREE_MB = 256
_TREE_FILES = 50_000
_MOST_BLOBS = 1_000_000
_PLAIN_MODE = "100644"
_EXECUTABLE_MODE = "100755"
_DELETED_MODE = "000000"


class Blob(BaseModel):
    appended: bool = False
    """Its bytes follow those of the blob before. The versions of a log are mostly the same."""


class FileChange(BaseModel):
    path: str = Field(max_length=3000)
    """The path is quoted as in a URL."""
    blob: int | None = Field(default=None, ge=0)
    """The content's place among the blobs, or None if the file is deleted."""
    executable: bool = False


class ArchivedCommit(BaseModel):
    id: CommitId
    parents: list[CommitId] = Field(max_length=16)
    author: _Signature
    committer: _Signature
    message: str
    changes: list[FileChange]


class _Difference(NamedTuple):
    """What one commit does to one file, as git reports it."""

    path: str
    blob: str
    mode: str


def is_safe(path: str) -> bool:
    """Tells whether a path is a visible file of .self/ or genome/, and so may be in an archive."""
    top, *parts = path.split("/")
    if top not in (".self", "genome") or not 0 < len(parts) < 19:
        return False
    if parts[-1].lower() == "head":  # With that file, any folder can pass for a repository.
        return False
    return all(_PART.fullmatch(part) and len(os.fsencode(part)) <= 255 for part in parts)


def branches(root: Path) -> dict[str, str]:
    """Gives each branch's commit. A branch that the operator made is named under set-aside/."""
    listing = run_git(root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")
    found = {}
    for row in listing.decode(errors="replace").splitlines():
        commit, name = row.split(" refs/heads/", 1)
        aside = f"set-aside/{commit[:12]}-{re.sub(r'[^A-Za-z0-9_]', '-', name)[:80]}"
        found[name if _BRANCH.fullmatch(name) else aside] = commit
    return found


def write(root: Path, tips: Iterable[str], archive: Writer, scrub: ExportRedactor) -> list[LeftOut]:
    """Writes all commits that lead to these tips, passing over tips that git has pruned."""
    parents = _parents_by_commit(root, tips)
    differences, left_out = _exportable_differences(root, parents)
    versions = _file_versions(differences.values())
    _write_blobs(root, versions, archive, scrub)
    numbers = {version: number for number, version in enumerate(versions)}
    with archive.member(COMMITS) as put:
        for commit, raw in zip(parents, _read_in_batches(root, list(parents)), strict=True):
            head, _, message = scrub.text(raw.decode(errors="replace")).partition("\n\n")
            people = dict(re.findall(r"(?m)^(author|committer) (.*)", head))
            changes = [
                FileChange(
                    path=quote(os.fsencode(scrub.text(path))),
                    blob=None if mode == _DELETED_MODE else numbers[path, blob],
                    executable=mode == _EXECUTABLE_MODE,
                )
                for path, blob, mode in differences[commit]
            ]
            put(
                ArchivedCommit(
                    id=commit, parents=parents[commit], message=message, changes=changes, **people
                )
            )
    why = "Only plain, visible files of .self/ and genome/ travel in the history."
    return [LeftOut(where=os.fsencode(p).decode(errors="replace"), why=why) for p in left_out]


def _parents_by_commit(root: Path, tips: Iterable[str]) -> dict[str, list[str]]:
    """Gives the parents of each commit that leads to the tips, with the oldest commit first."""
    feed = "".join(f"{tip}\n" for tip in tips).encode()
    options = ("--ignore-missing", "--topo-order", "--reverse", "--parents", "--stdin")
    listing = run_git(root, "rev-list", *options, feed=feed).decode()
    return {commit: parents for commit, *parents in map(str.split, listing.splitlines())}


def _exportable_differences(
    root: Path, parents: Mapping[str, list[str]]
) -> tuple[dict[str, list[_Difference]], set[str]]:
    """Gives the differences of each commit that an archive may hold, and the paths left out."""
    kept: dict[str, list[_Difference]] = {commit: [] for commit in parents}
    left_out = set()
    for commit, difference in _differences(root, parents):
        if not is_safe(difference.path):
            left_out.add(difference.path)
        elif difference.mode in (_PLAIN_MODE, _EXECUTABLE_MODE, _DELETED_MODE):
            kept[commit].append(difference)
        else:  # It is a link or a submodule, which may have replaced a plain file.
            left_out.add(difference.path)
            kept[commit].append(difference._replace(mode=_DELETED_MODE))
    return kept, left_out


def _differences(root: Path, parents: Mapping[str, list[str]]) -> Iterator[tuple[str, _Difference]]:
    """Gives each way in which each commit differs from its first parent."""
    pairs = (" ".join([commit, *its_parents[:1]]) for commit, its_parents in parents.items())
    feed = "".join(f"{pair}\n" for pair in pairs).encode()
    options = ("--stdin", "-r", "-z", "--root", "--no-renames", "--no-abbrev")
    fields = map(os.fsdecode, run_git(root, "diff-tree", *options, feed=feed).split(b"\0"))
    commit = ""
    for field in fields:
        if field.startswith(":"):
            _, mode, _, blob, _ = field.split()
            yield commit, _Difference(next(fields), blob, mode)
        else:
            commit = field


def _file_versions(commits: Iterable[list[_Difference]]) -> list[tuple[str, str]]:
    """Gives each distinct path and blob, sorted by path, with each file's oldest version first."""
    versions = []
    for differences in commits:
        versions += [(path, blob) for path, blob, mode in differences if mode != _DELETED_MODE]
    return sorted(dict.fromkeys(versions), key=lambda version: version[0])


def _write_blobs(
    root: Path, versions: list[tuple[str, str]], archive: Writer, scrub: ExportRedactor
) -> None:
    contents = _read_in_batches(root, [blob for _, blob in versions])
    previous_path = ""
    previous = b""
    with archive.member(BLOBS) as put:
        for (path, _), data in zip(versions, contents, strict=True):
            # The added lines are searched for secrets alone, so they must make sense alone.
            in_lines = path.endswith((".jsonl", ".md")) and b"\0" not in data
            follows = path == previous_path and previous.endswith(b"\n")
            appended = in_lines and follows and data.startswith(previous)
            new = data[len(previous) :] if appended else data
            put(Blob(appended=appended), scrub.file(path, new))
            previous_path = path
            previous = data


def _read_in_batches(root: Path, ids: list[str]) -> Iterator[bytes]:
    """Reads git objects a few at a time, since a long life's versions come to gigabytes."""
    feed = "".join(f"{one}\n" for one in ids).encode()
    sizes = run_git(root, "cat-file", "--batch-check=%(objectsize)", feed=feed).split()
    start = 0
    total = 0
    for end, size in enumerate(map(int, sizes), 1):
        total += size
        if total > _BATCH or end == len(ids):
            yield from read_objects(root, ids[start:end])
            start = end
            total = 0


def _checked_blob_sizes(archive: Reader) -> list[int]:
    """Gives the size that each blob has once rebuilt. Raises InvalidArchive past a limit."""
    sizes = []
    size = 0
    total = 0
    for blob, data in archive.records(BLOBS, Blob):
        size = size + len(data) if blob.appended else len(data)
        sizes.append(size)
        total += size
        if total > _EXPANDED_GB << 30 or len(sizes) >= _MOST_BLOBS or size > 64 << 20:
            raise InvalidArchive(
                f"its history may have {_MOST_BLOBS:,} versions of files, each of 64 MB, "
                f"and {_EXPANDED_GB} GB in all"
            )
    return sizes


def examine(archive: Reader) -> int:
    """Raises InvalidArchive unless the history is safe to rebuild. Gives its number of commits."""
    sizes = _checked_blob_sizes(archive)
    seen: set[str] = set()
    genome_bytes = 0
    for commit, _ in archive.records(COMMITS, ArchivedCommit):
        if commit.id in seen or not seen.issuperset(commit.parents):
            raise InvalidArchive(f"the commit {commit.id[:10]} is out of order")
        seen.add(commit.id)
        for change in commit.changes:
            path = _path(change)
            if not is_safe(path):
                raise InvalidArchive(f"its history has the forbidden path {brief(path, 100)!r}")
            if change.blob is None:
                continue
            if change.blob >= len(sizes):
                raise InvalidArchive(f"its history lacks the content of {brief(path, 100)}")
            if path.startswith("genome/"):
                genome_bytes += sizes[change.blob]
    if genome_bytes > _TREE_MB << 20:
        raise InvalidArchive(f"all versions of its genome may have {_TREE_MB} MB together")
    for name, commit_id in {"main": "", **archive.manifest.branches}.items():
        if not _BRANCH.fullmatch(name) or commit_id not in seen:
            raise InvalidArchive(f"the branch {brief(name, 80)!r} is forbidden, or has no commit")
    return len(seen)


def rebuild(archive: Reader, root: Path) -> dict[str, str]:
    """Builds the repository of an examined archive, and maps its commit ids to those here.

    The two ids of a commit are the same unless the export took something out.
    """
    blobs = _rebuild_blobs(archive, root)
    marks: dict[str, str] = {}
    stream: list[bytes] = []
    for commit, _ in archive.records(COMMITS, ArchivedCommit):
        marks[commit.id] = f":{len(marks) + 1}"
        stream += _fast_import_commands(commit, marks, blobs)
    for name, commit_id in archive.manifest.branches.items():
        stream.append(f"reset refs/heads/{name}\nfrom {marks[commit_id]}\n\n".encode())
    stream += (f"get-mark {mark}\n".encode() for mark in marks.values())
    ids = _fast_import(root, stream).decode().split()
    run_git(root, "update-ref", "-d", "refs/arriving")
    files = run_git(root, "ls-tree", "-r", "-l", "-z", "refs/heads/main").split(b"\0")[:-1]
    if len(files) > _TREE_FILES or sum(int(row.split()[3]) for row in files) > _TREE_MB << 20:
        raise InvalidArchive(f"its memory may have {_TREE_FILES:,} files and {_TREE_MB} MB")
    return dict(zip(marks, ids, strict=True))


def _rebuild_blobs(archive: Reader, root: Path) -> list[str]:
    ids = []
    batch = []
    size = 0
    content = b""
    for blob, data in archive.records(BLOBS, Blob, "History"):
        content = content + data if blob.appended else data
        ids.append(blob_hash(content))
        batch.append(b"blob\n" + counted(content))
        size += len(content)
        if size > 2 * _BATCH:
            _fast_import(root, batch)
            batch = []
            size = 0
    _fast_import(root, batch)
    return ids


def _fast_import_commands(
    commit: ArchivedCommit, marks: Mapping[str, str], blobs: list[str]
) -> Iterator[bytes]:
    yield f"reset refs/arriving\ncommit refs/arriving\nmark {marks[commit.id]}\n".encode()
    yield f"author {commit.author}\ncommitter {commit.committer}\n".encode()
    yield counted(commit.message.encode())
    for number, parent in enumerate(commit.parents):
        yield f"{'merge' if number else 'from'} {marks[parent]}\n".encode()
    # Deletions first, for a file that gives way to a folder of its name.
    for change in sorted(commit.changes, key=lambda change: change.blob is not None):
        if change.blob is None:
            yield b"D %b\n" % quoted(_path(change))
        else:
            mode = _EXECUTABLE_MODE if change.executable else _PLAIN_MODE
            yield f"M {mode} {blobs[change.blob]} ".encode() + quoted(_path(change)) + b"\n"
    yield b"\n"


def _path(change: FileChange) -> str:
    return os.fsdecode(unquote_to_bytes(change.path))


def _fast_import(root: Path, stream: list[bytes]) -> bytes:
    return run_git(root, "fast-import", "--quiet", "--done", feed=b"".join([*stream, b"done\n"]))
