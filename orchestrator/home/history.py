"""A creature's git history. The commit comes first, and the files follow it."""

import os
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.disk import lock, write_file, write_folder
from orchestrator.home.git import GitFailed, counted, merge_texts, quoted, read_objects, run_git
from orchestrator.home.paths import Folder
from orchestrator.home.snapshot import Snapshot, blob_hash
from orchestrator.text import storable

MAIN = "refs/heads/main"
_TREES_KEPT = 3
_SKILLS = ".self/skills/"
Changes = Mapping[str, bytes | None]
"""New content by path, or None to delete."""


class Author(StrEnum):
    OPERATOR = "operator"
    CREATURE = "creature"
    DREAM = "dream"
    NIGHT_PASS = "night pass"
    REFLECTION = "reflection"
    CREATOR = "Creator"
    HOST = "Torpor"
    """For a rollback, and for a merge under a policy."""
    IMPORT = "import"
    """For what another system's files held."""


@dataclass(frozen=True)
class Commit:
    id: str
    parents: list[str]
    author: str
    message: str


def _mode(path: str, data: bytes) -> int:
    """A skill's script is executable, so that a sandbox can run it as the skill's steps say."""
    return 0o755 if path.startswith(_SKILLS) and data.startswith(b"#!") else 0o644


class History:
    """Uses plumbing only, so git never walks the folder that holds the workspace."""

    def __init__(
        self, place: Folder, clock: Clock, folders: tuple[str, ...] = (".self", "genome")
    ) -> None:
        self._place = place
        self._folders = folders
        self._root = place.root
        self._clock = clock
        self._lock: int | None = None
        self._holder: int | None = None
        self._trees: dict[str, dict[str, str]] = {}  # By commit id, so never out of date.
        # Names the last commit whose files were all written out.
        self._written = self._root / ".git" / "torpor-written"
        self.erasure_mark = self._root / ".git" / "torpor-erasing"
        """An empty file that exists from the start of an erasure to its end."""

    def create(self) -> None:
        """Makes a repository with no commit, no hook and no configuration but Torpor's."""
        self._git("init", "--quiet", "--template=")
        self._git("symbolic-ref", "HEAD", MAIN)
        self._git("config", "core.bare", "false")
        tracked = "".join(f"!/{folder}/\n" for folder in self._folders)
        write_file(self._root / ".git/info/exclude", f"/*\n{tracked}".encode())

    def begin(self, files: Mapping[str, bytes], message: str) -> None:
        self.create()
        self._write_commit(MAIN, [], files, Author.OPERATOR, message)
        for path, data in files.items():
            write_file(self._root / path, data)
        self._mark_written(self.head())

    def check_out(self) -> None:
        """Writes the files of a history that was made without them."""
        for folder in self._folders:
            for path, data in self.files(self.head(), folder).items():
                write_file(self._root / folder / path, data, _mode(f"{folder}/{path}", data))
        self._mark_written(self.head())

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keeps other writers out, after finishing whatever a crash left half written.

        The thread that holds it may take it again.
        """
        if self._holder == threading.get_ident():
            yield
            return
        with lock(self._place.lock("history")) as self._lock:
            self._holder = threading.get_ident()
            try:
                # On another branch the files are old ones, and would pass for hand edits.
                if (self._root / ".git/HEAD").read_text().strip() != f"ref: {MAIN}":
                    raise TorporError(f"{self._root} is not on main. There, run: git checkout main")
                for stale in (self._root / ".git/refs").rglob("*.lock"):
                    stale.unlink(missing_ok=True)
                self._follow_head()
                yield
            finally:
                self._lock = None
                self._holder = None

    def commit(self, changes: Changes, author: Author, message: str, merging: str = "") -> str:
        assert self._lock is not None, "commit needs exclusive()"
        parents = [self.head(), merging] if merging else [self.head()]
        self._write_commit(MAIN, parents, changes, author, message)
        # We know what the commit holds, which saves two runs of git.
        new = {path: blob_hash(data) for path, data in changes.items() if data is not None}
        kept = {path: blob for path, blob in self._tree(parents[0]).items() if path not in changes}
        self._trees = {parents[0]: self._tree(parents[0]), self.head(): kept | new}
        return self._follow_head({blob: changes[path] or b"" for path, blob in new.items()})

    def branch(self, name: str, base: str, changes: Changes, author: Author, message: str) -> str:
        """Commits beside the main line. No file changes."""
        assert self._lock is not None, "branch needs exclusive()"
        self.drop_branch(name)
        self._write_commit(f"refs/heads/{name}", [base], changes, author, message)
        return self._resolve(f"refs/heads/{name}")

    def drop_branch(self, name: str) -> None:
        self._git("update-ref", "-d", f"refs/heads/{name}")

    def move_refs(self, targets: Mapping[str, str | None]) -> None:
        """Points each ref at its target, or deletes it, in one transaction. The files follow."""
        assert self._lock is not None, "move_refs needs exclusive()"
        commands = (
            f"update {ref} {target}\n" if target else f"delete {ref}\n"
            for ref, target in targets.items()
        )
        self._git("update-ref", "--no-deref", "--stdin", feed=os.fsencode("".join(commands)))
        self._follow_head()

    def drop_unreachable(self, must_go: Iterable[str]) -> None:
        """Deletes all that no ref leads to, with the reflogs and git's notes of past commands."""
        assert self._lock is not None, "drop_unreachable needs exclusive()"
        git = self._root / ".git"
        shutil.rmtree(git / "logs", ignore_errors=True)
        for pattern in ("*_HEAD", "*MSG", "fast_import_crash_*"):
            for note in git.glob(pattern):
                note.unlink()
        self._git("read-tree", self.head())
        self._git("gc", "--prune=now", "--quiet")
        feed = "".join(f"{object_id}\n" for object_id in must_go).encode()
        for row in self._git("cat-file", "--batch-check", feed=feed).decode().splitlines():
            if not row.endswith("missing"):
                raise TorporError(
                    f"Git still keeps the object {row.split()[0]} in {git}, as it does for a "
                    "worktree or a .keep file. Remove that, and erase again."
                )

    def version(self, folder: str, commit: str = "") -> str:
        """Gives a hash of a folder's content, at a commit or now."""
        return blob_hash(repr(sorted(self._blobs(commit or self.head(), folder).items())).encode())

    def last_change(self, folder: str) -> Commit:
        shape = "--format=%H%n%P%n%an%n%B"
        found = self._git("log", "-1", "--first-parent", shape, MAIN, "--", folder)
        commit, parents, author, message = found.decode(errors="replace").split("\n", 3)
        return Commit(commit, parents.split(), author, message)

    def commits_saying(self, line: str) -> list[Commit]:
        """Gives the commits whose message ends with this line, newest first."""
        shape = "--format=%H%n%P%n%an%n%B"
        found = self._git("log", "-z", "--fixed-strings", f"--grep={line}", shape, MAIN)
        rows = (row.split("\n", 3) for row in found.decode(errors="replace").split("\0") if row)
        return [
            Commit(commit, parents.split(), author, message)
            for commit, parents, author, message in rows
            if message.rstrip().endswith(f"\n{line}")
        ]

    def parent(self, commit: str) -> str:
        return self._resolve(f"{commit}^")

    def head(self) -> str:
        try:
            return (self._root / ".git" / MAIN).read_text().strip()
        except FileNotFoundError:  # Git has packed its refs.
            return self._resolve(MAIN)

    def contains(self, commit: str) -> bool:
        return not self._git("rev-list", "-1", commit, f"^{MAIN}")

    def once_committed(self, content: bytes) -> bool:
        """Tells whether git has stored this content, even for a commit that no branch leads to."""
        blob = blob_hash(content)
        found = self._git("cat-file", "--batch-check", feed=f"{blob}\n".encode())
        if found.endswith(b"missing\n"):
            return False
        return blob.encode() not in self._git("ls-files", "--stage")  # `git add` stores it too.

    def file(self, path: str, commit: str = "") -> bytes | None:
        blob = self._tree(commit or self.head()).get(path)
        return self._read([blob])[0] if blob else None

    def files(self, commit: str, folder: str) -> dict[str, bytes]:
        """Gives a folder's content at a commit, by path inside the folder."""
        blobs = dict(sorted(self._blobs(commit, folder).items()))
        contents = self._read(list(blobs.values()))
        inside = [path.removeprefix(f"{folder}/") for path in blobs]
        return dict(zip(inside, contents, strict=True))

    def export(self, commit: str, folder: str) -> Path:
        """Writes a copy of a folder at a commit, for a sandbox to mount."""
        target = self._place.cache / f"{folder}-{self.version(folder, commit)}"
        return target if target.is_dir() else write_folder(target, self.files(commit, folder))

    def changed_paths(self, old: str, new: str, folder: str) -> set[str]:
        before = self._blobs(old, folder)
        after = self._blobs(new, folder)
        return {path for path in before | after if before.get(path) != after.get(path)}

    def diff(self, old: str, new: str, *folders: str) -> str:
        options = ("-p", "--text", "--no-renames", "--no-ext-diff", "--no-textconv")
        return self._git("diff-tree", *options, old, new, "--", *folders).decode("utf-8", "replace")

    def hand_edits(self, folder: str, present: Snapshot) -> Changes:
        committed = self._blobs(self.head(), folder)
        changes: dict[str, bytes | None] = {}
        for name, blob in present.hashes.items():
            path = f"{folder}/{name}"
            if blob != committed.pop(path, None):
                changes[path] = present[name]
        for path in committed:
            if not (self._root / path).exists():
                changes[path] = None
        return changes

    def compact(self) -> None:
        with suppress(GitFailed):  # Packing only saves space; the next dream tries again.
            self._git("gc", "--auto", "--quiet")

    def _follow_head(self, known: Mapping[str, bytes] | None = None) -> str:
        """Brings the files up to the last commit. Contents in `known`, by hash, are not read."""
        head = self.head()
        written = self._written.read_text().strip() if self._written.exists() else head
        if written != head:
            before = self._blobs(written)
            after = self._blobs(head)
            content = dict(known or {})
            paths = [path for path in before | after if before.get(path) != after.get(path)]
            unknown = [after[p] for p in paths if p in after and after[p] not in content]
            if unknown:
                content |= zip(unknown, self._read(unknown), strict=True)
            for path in paths:
                new = content.get(after.get(path, ""))
                self._bring_up_to_date(path, before.get(path), new)
        if written != head or not self._written.exists():
            self._mark_written(head)
        return head

    def _bring_up_to_date(self, name: str, old_blob: str | None, new: bytes | None) -> None:
        path = self._root / name
        present = path.read_bytes() if path.is_file() else None
        if present == new:
            return
        if present is not None and blob_hash(present) != old_blob:
            # The operator saved this file between the commit and now: keep both sides.
            if new is not None:
                old = self._read([old_blob])[0] if old_blob else b""
                write_file(path, self._merge(present, old, new))
        elif new is None:
            path.unlink()
            self._remove_empty_skill_folders(name)
        else:
            write_file(path, new, _mode(name, new))

    def _remove_empty_skill_folders(self, deleted: str) -> None:
        with suppress(OSError):  # The first that is not empty ends it.
            for folder in Path(deleted).parents:
                if str(folder).startswith(_SKILLS):
                    (self._root / folder).rmdir()

    def _merge(self, theirs: bytes, old: bytes, ours: bytes) -> bytes:
        try:
            return merge_texts(self._root, {"theirs": theirs, "old": old, "ours": ours}, "--union")
        except GitFailed:  # Not text to git, as UTF-16 is not. Ours stays in history.
            return theirs

    def _mark_written(self, head: str) -> None:
        # The index serves only the operator's own `git status`, and their git may have it locked.
        with suppress(GitFailed):
            self._git("read-tree", head)
        write_file(self._written, head.encode())

    def _write_commit(
        self, ref: str, parents: list[str], changes: Changes, author: Author, message: str
    ) -> None:
        address = f"{author.lower().replace(' ', '-')}@torpor.invalid"
        stamp = int(self._clock.now().timestamp())
        stream = [f"commit {ref}\ncommitter {author} <{address}> {stamp} +0000\n".encode()]
        stream.append(counted(storable(message).encode()))
        for verb, parent in zip(("from", "merge"), parents, strict=False):
            stream.append(f"{verb} {parent}\n".encode())
        for path, data in changes.items():
            if data is None:
                stream.append(b"D %b\n" % quoted(path))
            else:
                mode = _mode(path, data)
                stream.append(b"M 100%o inline %b\n%b" % (mode, quoted(path), counted(data)))
        # Git unpacks so small a pack at once, so compressing it would be work for nothing.
        quickly = ("-c", "pack.compression=0", "fast-import", "--depth=0")
        self._git(*quickly, "--quiet", "--done", feed=b"".join([*stream, b"done\n"]))

    def _blobs(self, commit: str, *folders: str) -> dict[str, str]:
        prefixes = tuple(f"{folder}/" for folder in folders or self._folders)
        return {
            path: blob for path, blob in self._tree(commit).items() if path.startswith(prefixes)
        }

    def _tree(self, commit: str) -> dict[str, str]:
        if commit not in self._trees:
            self._trees = dict(list(self._trees.items())[-_TREES_KEPT:])
            self._trees[commit] = self._list_tree(commit)
        return self._trees[commit]

    def _list_tree(self, commit: str) -> dict[str, str]:
        listing = self._git("ls-tree", "-r", "-z", commit)
        rows = (os.fsdecode(row).split("\t", 1) for row in listing.split(b"\0") if row)
        return {path: about.split()[2] for about, path in rows if about.split()[1] == "blob"}

    def _read(self, blobs: list[str]) -> list[bytes]:
        return read_objects(self._root, blobs)

    def _resolve(self, name: str) -> str:
        return self._git("rev-parse", "--verify", name).decode().strip()

    def _git(self, *arguments: str, feed: bytes = b"") -> bytes:
        return run_git(self._root, *arguments, feed=feed, holding=self._lock)
