"""A git history as plain records, and a new repository from them. Git never reads an archive."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Annotated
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
_EXPANDED_GB, _TREE_MB, _TREE_FILES, _MOST_BLOBS = 32, 256, 50_000, 1_000_000


class Blob(BaseModel):
    appended: bool = False
    """Its bytes follow those of the blob before. The versions of a log are mostly the same."""


class FileChange(BaseModel):
    path: str = Field(max_length=3000)
    """Quoted as in a URL."""
    blob: int | None = Field(default=None, ge=0)
    """By its place among the blobs. None deletes."""
    executable: bool = False


class ArchivedCommit(BaseModel):
    id: CommitId
    parents: list[CommitId] = Field(max_length=16)
    author: _Signature
    committer: _Signature
    message: str
    changes: list[FileChange]


def is_safe(path: str) -> bool:
    parts = path.split("/")
    if parts[-1].lower() == "head":  # With that file, any folder can pass for a repository.
        return False
    fit = (_PART.fullmatch(part) and len(os.fsencode(part)) <= 255 for part in parts)
    return parts[0] in (".self", "genome") and 1 < len(parts) < 20 and all(islice(fit, 1, None))


def branches(root: Path) -> dict[str, str]:
    """Those that the operator made travel under set-aside/."""
    listing = run_git(root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")
    found = {}
    for row in listing.decode(errors="replace").splitlines():
        commit, name = row.split(" refs/heads/", 1)
        aside = f"set-aside/{commit[:12]}-{re.sub(r'[^A-Za-z0-9_]', '-', name)[:80]}"
        found[name if _BRANCH.fullmatch(name) else aside] = commit
    return found


def write(root: Path, tips: Iterable[str], archive: Writer, scrub: ExportRedactor) -> list[LeftOut]:
    """All that leads to these commits. Ones that git has pruned are passed over."""
    feed = "".join(f"{tip}\n" for tip in tips).encode()
    options = ("--ignore-missing", "--topo-order", "--reverse", "--parents", "--stdin")
    listing = run_git(root, "rev-list", *options, feed=feed).decode()
    line = [row.split() for row in listing.splitlines()]
    changes: dict[str, list[tuple[str, str, str]]] = {ids[0]: [] for ids in line}
    left_out = set()
    for commit, mode, blob, path in _differences(root, line):
        if not is_safe(path) or mode not in ("100644", "100755", "000000"):
            left_out.add(path)
            mode = "000000"
        changes[commit] += [(path, blob, mode)] * is_safe(path)
    versions = dict.fromkeys(
        (path, blob) for rows in changes.values() for path, blob, mode in rows if int(mode)
    )
    ordered = sorted(versions, key=lambda version: version[0])  # Each file's oldest first.
    _write_blobs(root, ordered, archive, scrub)
    numbers = {version: number for number, version in enumerate(ordered)}
    with archive.member(COMMITS) as put:
        for (commit, *parents), raw in zip(line, _objects(root, list(changes)), strict=True):
            head, _, message = scrub.text(raw.decode(errors="replace")).partition("\n\n")
            people = dict(re.findall(r"(?m)^(author|committer) (.*)", head))
            made = [
                FileChange(
                    path=quote(os.fsencode(scrub.text(path))),
                    blob=numbers[path, blob] if int(mode) else None,
                    executable=mode == "100755",
                )
                for path, blob, mode in changes[commit]
            ]
            put(ArchivedCommit(id=commit, parents=parents, message=message, changes=made, **people))
    why = "Only plain, visible files of .self/ and genome/ travel in the history."
    return [LeftOut(where=os.fsencode(p).decode(errors="replace"), why=why) for p in left_out]


def _differences(root: Path, line: list[list[str]]) -> Iterator[tuple[str, str, str, str]]:
    """Each commit's from its first parent: the commit, and a file's new mode, blob and path."""
    feed = "".join(f"{' '.join(ids[:2])}\n" for ids in line).encode()
    options = ("--stdin", "-r", "-z", "--root", "--no-renames", "--no-abbrev")
    fields = map(os.fsdecode, run_git(root, "diff-tree", *options, feed=feed).split(b"\0"))
    commit = ""
    for field in fields:
        if field.startswith(":"):
            _, mode, _, blob, _ = field.split()
            yield commit, mode, blob, next(fields)
        else:
            commit = field


def _write_blobs(
    root: Path, versions: list[tuple[str, str]], archive: Writer, scrub: ExportRedactor
) -> None:
    contents, before = _objects(root, [blob for _, blob in versions]), ("", b"")
    with archive.member(BLOBS) as put:
        for (path, _), data in zip(versions, contents, strict=True):
            # The added lines are searched for secrets alone, so they must make sense alone.
            in_lines = path.endswith((".jsonl", ".md")) and b"\0" not in data
            follows = path == before[0] and before[1].endswith(b"\n")
            appended = in_lines and follows and data.startswith(before[1])
            put(Blob(appended=appended), scrub.file(path, data[len(before[1]) * appended :]))
            before = path, data


def _objects(root: Path, ids: list[str]) -> Iterator[bytes]:
    """A few at a time, since a long life's versions come to gigabytes."""
    feed = "".join(f"{one}\n" for one in ids).encode()
    sizes = run_git(root, "cat-file", "--batch-check=%(objectsize)", feed=feed).split()
    start = total = 0
    for end, size in enumerate(map(int, sizes), 1):
        if (total := total + size) > _BATCH or end == len(ids):
            yield from read_objects(root, ids[start:end])
            start, total = end, 0


def examine(archive: Reader) -> int:
    """Raises Unfit, unless the history is safe to rebuild. Gives the number of its commits."""
    sizes, expanded = [0], 0
    for blob, data in archive.records(BLOBS, Blob):
        sizes.append(sizes[-1] * blob.appended + len(data))
        expanded += sizes[-1]
        if expanded > _EXPANDED_GB << 30 or len(sizes) > _MOST_BLOBS or sizes[-1] > 64 << 20:
            raise InvalidArchive(
                f"its history may have {_MOST_BLOBS:,} versions of files, each of 64 MB, "
                f"and {_EXPANDED_GB} GB in all"
            )
    seen: set[str] = set()
    genomes = 0
    for commit, _ in archive.records(COMMITS, ArchivedCommit):
        if commit.id in seen or not seen.issuperset(commit.parents):
            raise InvalidArchive(f"the commit {commit.id[:10]} is out of order")
        seen.add(commit.id)
        for change in commit.changes:
            if not is_safe(path := _path(change)):
                raise InvalidArchive(f"its history has the forbidden path {brief(path, 100)!r}")
            if change.blob is not None and change.blob + 1 >= len(sizes):
                raise InvalidArchive(f"its history lacks the content of {brief(path, 100)}")
            if change.blob is not None and path.startswith("genome/"):
                genomes += sizes[change.blob + 1]
    if genomes > _TREE_MB << 20:
        raise InvalidArchive(f"all versions of its genome may have {_TREE_MB} MB together")
    for name, commit_id in {"main": "", **archive.manifest.branches}.items():
        if not _BRANCH.fullmatch(name) or commit_id not in seen:
            raise InvalidArchive(f"the branch {brief(name, 80)!r} is forbidden, or has no commit")
    return len(seen)


def rebuild(archive: Reader, root: Path) -> dict[str, str]:
    """Of an examined archive. Gives each commit's id here, by the id that the archive gave it.

    The two are the same unless the export took something out.
    """
    blobs, marks = _rebuild_blobs(archive, root), dict[str, str]()
    stream: list[bytes] = []
    for commit, _ in archive.records(COMMITS, ArchivedCommit):
        marks[commit.id] = f":{len(marks) + 1}"
        stream += _commands(commit, marks, blobs)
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
    ids, batch, size, content = [], [], 0, b""
    for blob, data in archive.records(BLOBS, Blob, "History"):
        content = content + data if blob.appended else data
        ids.append(blob_hash(content))
        batch.append(b"blob\n" + counted(content))
        if (size := size + len(content)) > 2 * _BATCH:
            _fast_import(root, batch)
            batch, size = [], 0
    _fast_import(root, batch)
    return ids


def _commands(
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
            mode = b"100755" if change.executable else b"100644"
            yield b"M %b %b %b\n" % (mode, blobs[change.blob].encode(), quoted(_path(change)))
    yield b"\n"


def _path(change: FileChange) -> str:
    return os.fsdecode(unquote_to_bytes(change.path))


def _fast_import(root: Path, stream: list[bytes]) -> bytes:
    return run_git(root, "fast-import", "--quiet", "--done", feed=b"".join([*stream, b"done\n"]))
