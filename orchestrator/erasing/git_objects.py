"""Makes a second version of a git history, in which no object holds the erased text."""

import hashlib
import os
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from orchestrator.erasing.eraser import MARK, Eraser
from orchestrator.home.git import read_objects, run_git

_BATCH_BYTES = 32 << 20
_PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3, "tag": 4}
_TREE_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
_LINK = re.compile(rb"(?m)^(tree|parent|object) ([0-9a-f]{40})$")
_NAMED = re.compile(rb"(?m)^(author |committer |tagger |tag )([^>\n]*)")
_CITED = "refs/cited/"
"""Keeps the commits that the journal cites, and to which no branch leads."""


class Rewrite:
    """Reads all of a repository's objects, reachable or not, and changes nothing until `store`.

    An object that neither holds the text nor leads to it keeps its id. The same history and text
    always give the same new ids, so a rewrite that was cut short can be repeated.
    """

    def __init__(self, root: Path, eraser: Eraser) -> None:
        self.holding: dict[str, str] = {}
        """The type of each object that holds the text, by its id."""
        self._root = root
        self._eraser = eraser
        self._new_ids: dict[str, str] = {}
        self._new_objects: dict[str, bytes] = {}
        self._linking: dict[str, tuple[str, bytes]] = {}
        """The type and the content of each object that is no blob."""
        for object_id, kind, content in _all_objects(root):
            erased = self._erased(kind, content)
            if erased != content:
                self.holding[object_id] = kind
            if kind != "blob":
                self._linking[object_id] = kind, erased
            elif erased != content:
                self._new_ids[object_id] = self._add(kind, erased)
        listing = run_git(root, "for-each-ref", "--format=%(refname) %(objectname)")
        self._refs = dict(map(str.split, os.fsdecode(listing).splitlines()))

    def refs_holding(self) -> list[str]:
        return [name for name in self._refs if self._eraser.text(name) != name]

    def commits_among(self, ids: Iterable[str]) -> set[str]:
        return {one for one in ids if self._linking.get(one, ("", b""))[0] == "commit"}

    def store(self, cited: set[str]) -> dict[str, str]:
        """Adds the new objects, and maps the id of each commit that changed to its new one."""
        commits = self._commits([*self._refs.values(), *cited])
        changed = {old: new for old in commits if (new := self.new_id(old)) != old}
        for target in self._refs.values():
            self.new_id(target)
        if self._new_objects:
            pack = b"".join(
                [
                    b"PACK",
                    struct.pack(">II", 2, len(self._new_objects)),
                    *self._new_objects.values(),
                ]
            )
            checksum = hashlib.sha1(pack, usedforsecurity=False).digest()
            run_git(self._root, "index-pack", "--stdin", feed=pack + checksum)
        return changed

    def keeping(self, cited: set[str], besides: Iterable[str] = ()) -> dict[str, str | None]:
        """Gives the refs that keep the new cited commits, unless a tip `besides` leads to them."""
        tips = [*map(self.new_id, cited), *(f"^{tip}" for tip in besides)]
        commits = self._commits(tips)
        parents = {parent for its_parents in commits.values() for parent in its_parents}
        return {_CITED + commit: commit for commit in commits if commit not in parents}

    def final_refs(self, cited: set[str]) -> dict[str, str | None]:
        """Gives each ref's new target, or None for a ref that is to go."""
        moved = {
            self._eraser.text(name).replace(MARK, "erased"): self.new_id(target)
            for name, target in self._refs.items()
            if not name.startswith(_CITED)
        }
        gone = dict.fromkeys([*self._refs, *self.keeping(cited)])
        return gone | moved | self.keeping(cited, besides=moved.values())

    def new_id(self, object_id: str) -> str:
        """Gives an object's id in the new history. A commit's parents must be asked for first."""
        if object_id not in self._linking:
            return self._new_ids.get(object_id, object_id)
        if object_id not in self._new_ids:
            kind, content = self._linking[object_id]
            relinked = self._relinked_tree(content) if kind == "tree" else self._relinked(content)
            is_same = relinked == content and object_id not in self.holding
            self._new_ids[object_id] = object_id if is_same else self._add(kind, relinked)
        return self._new_ids[object_id]

    def _commits(self, tips: Iterable[str]) -> dict[str, list[str]]:
        """Gives the parents of each commit that leads to the tips, oldest commit first."""
        feed = "".join(f"{tip}\n" for tip in tips).encode()
        options = ("--topo-order", "--reverse", "--parents", "--stdin")
        rows = run_git(self._root, "rev-list", *options, feed=feed).decode().splitlines()
        return {commit: parents for commit, *parents in map(str.split, rows)}

    def _erased(self, kind: str, content: bytes) -> bytes:
        if kind == "blob":
            return self._eraser.file(content)
        if kind == "tree":
            entries = _TREE_ENTRY.findall(content)
            names = b"/".join(name for _, name, _ in entries)
            if self._words(names) == names:
                return content
            return _tree((mode, self._words(name), target) for mode, name, target in entries)
        head, gap, message = content.partition(b"\n\n")
        head = _NAMED.sub(lambda line: line[1] + self._words(line[2]), head)
        return head + gap + self._words(message)

    def _words(self, data: bytes) -> bytes:
        return os.fsencode(self._eraser.text(os.fsdecode(data)))

    def _relinked(self, content: bytes) -> bytes:
        def relink(link: re.Match[bytes]) -> bytes:
            return b"%b %b" % (link[1], self.new_id(link[2].decode()).encode())

        head, gap, message = content.partition(b"\n\n")
        return _LINK.sub(relink, head) + gap + message

    def _relinked_tree(self, content: bytes) -> bytes:
        return b"".join(
            b"%b %b\0%b" % (mode, name, bytes.fromhex(self.new_id(target.hex())))
            for mode, name, target in _TREE_ENTRY.findall(content)
        )

    def _add(self, kind: str, content: bytes) -> str:
        framed = b"%b %d\0%b" % (kind.encode(), len(content), content)
        object_id = hashlib.sha1(framed, usedforsecurity=False).hexdigest()
        self._new_objects[object_id] = _packed(kind, content)
        return object_id


def _all_objects(root: Path) -> Iterator[tuple[str, str, bytes]]:
    """Yields each object's id, type and content, reading a few at a time."""
    listing = run_git(root, "cat-file", "--batch-all-objects", "--unordered", "--batch-check")
    rows = [row.split() for row in listing.decode().splitlines()]
    batch: dict[str, str] = {}
    total = 0
    for number, (object_id, kind, size) in enumerate(rows, 1):
        batch[object_id] = kind
        total += int(size)
        if total > _BATCH_BYTES or number == len(rows):
            yield from zip(batch, batch.values(), read_objects(root, list(batch)), strict=True)
            batch = {}
            total = 0


def _tree(entries: Iterable[tuple[bytes, bytes, bytes]]) -> bytes:
    """Writes a tree in git's order, in which a folder's name ends in a slash."""
    by_name = {}
    for mode, name, target in entries:
        key = name + b"/" if mode == b"40000" else name
        by_name[key] = b"%b %b\0%b" % (mode, name, target)
    return b"".join(by_name[key] for key in sorted(by_name))


def _packed(kind: str, content: bytes) -> bytes:
    """Writes an object as an entry of a pack: its type and size, seven bits a byte, then itself."""
    header = [_PACK_TYPES[kind] << 4 | len(content) & 0x0F]
    size = len(content) >> 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header) + zlib.compress(content, 1)
