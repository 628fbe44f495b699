"""A group's shared insights: one text file a group, with a git history of its own."""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.disk import lock, make_folder, write_file
from orchestrator.home.history import Author, History
from orchestrator.home.paths import NAME, Folder, Home
from orchestrator.home.snapshot import Snapshot
from orchestrator.home.versions import require_known_version
from orchestrator.memory.entries import FORMAT, Memory, Observation, same_text
from orchestrator.memory.files import tidy
from orchestrator.text import assumed_encoding, brief, decode, fold

_FOLDER = "pools"
_TITLE = "# Shared insights of"
_REMARK = re.compile(r"(?ms)^<!--.*?-->|^#[^\n]*")
_HEADER = (
    f"<!-- Format {FORMAT}. One insight a line, after its origin. Delete a line to take it out. "
    "A line that you add or reword without an origin counts as yours. -->"
)
_ORIGIN = re.compile(r"\[([\w-]+(?: \(destroyed\))?):(o\d+) (\d{4}-\d\d-\d\d)\]\s*")
_BULLET = r"(?:[-*+•]|\d+[.)])\s+"


@dataclass(frozen=True)
class Shared:
    text: str
    creature: str = ""
    """The creature that shared it. It is empty for a line of the operator's."""
    entry: str = ""
    date: str = ""

    @property
    def origin(self) -> str:
        return f"{self.creature}:{self.entry}" if self.creature else "operator"


class Pools:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._home = home
        self._clock = clock
        self.folder = home.groups / _FOLDER

    def groups(self) -> list[str]:
        return sorted(filter(NAME.fullmatch, (path.stem for path in self.folder.glob("*.md"))))

    def read(self, group: str | None) -> list[Shared]:
        """Gives a group's insights, oldest first."""
        if group is not None and not NAME.fullmatch(group):
            raise TorporError(f"{brief(group, 50)!r} cannot be a group's name.")
        return _parse(self._saved(group)) if group else []

    def _saved(self, group: str) -> str:
        """Gives a pool's text. If its file is not in a Unicode encoding, the last commit's."""
        file = self.folder / f"{group}.md"
        saved = file.read_bytes() if file.is_file() else b""
        if assumed_encoding(saved):
            saved = self._history().file(f"{_FOLDER}/{file.name}") or saved
        return tidy(decode(saved))

    def not_unicode(self, group: str) -> list[Path]:
        """Gives the versions of a pool's file that are not used, because of their encoding."""
        versions = (self.folder / f"{group}.md", self._aside(group))
        return [file for file in versions if file.is_file() and assumed_encoding(file.read_bytes())]

    def _aside(self, group: str) -> Path:
        return self._home.groups / "set-aside" / f"{group}.md"

    def _set_aside_what_is_not_unicode(self) -> None:
        for group in self.groups():
            file = self.folder / f"{group}.md"
            if file in self.not_unicode(group):
                write_file(self._aside(group), file.read_bytes())
                write_file(file, f"{self._saved(group)}\n".encode())

    def share(self, group: str, creature: str, insights: Sequence[Observation]) -> None:
        def add(pool: list[Shared]) -> list[Shared]:
            fresh = (i for i in insights if not any(same_text(i.text, s.text) for s in pool))
            return pool + [Shared(i.text, creature, i.id, str(i.at.date())) for i in fresh]

        self._change(group, add, Author.REFLECTION, f"Share insights of {creature}")

    def _remove(self, group: str, unwanted: Sequence[Shared], author: Author, why: str) -> None:
        self._change(group, lambda pool: [s for s in pool if s not in unwanted], author, why)

    def take_out(self, group: str, number: int) -> Shared:
        """Removes the insight that the operator names by its number in the list."""
        pool = self.read(group)
        if not 0 < number <= len(pool):
            raise TorporError(
                f"The pool has no insight {number}. `torpor pool list {group}` numbers them."
            )
        self._remove(group, [pool[number - 1]], Author.OPERATOR, "Take an insight out")
        return pool[number - 1]

    def withdraw(self, creature: str, memory: Memory) -> None:
        """Takes out what the creature has retired, rewritten or come to doubt."""

        def is_void(shared: Shared) -> bool:
            entry = memory.observations.get(shared.entry)
            return entry is None or not entry.sources or bool(memory.doubt(entry))

        if not memory.marks.has_shared:
            return
        for group in self.groups():
            if void := [s for s in self.read(group) if s.creature == creature and is_void(s)]:
                self._remove(group, void, Author.NIGHT_PASS, f"Withdraw what {creature} gave up")

    def disown(self, creature: str) -> None:
        """Keeps a destroyed creature's insights from being taken for those of a namesake."""

        def renamed(pool: list[Shared]) -> list[Shared]:
            gone = f"{creature} (destroyed)"
            return [replace(s, creature=gone) if s.creature == creature else s for s in pool]

        for group in self.groups():
            self._change(group, renamed, Author.OPERATOR, f"Note that {creature} was destroyed")

    def _change(
        self, group: str, edit: Callable[[list[Shared]], list[Shared]], author: Author, why: str
    ) -> None:
        history = self._history()
        with history.exclusive():
            self._set_aside_what_is_not_unicode()
            if edits := history.hand_edits(_FOLDER, Snapshot(self.folder)):
                history.commit(edits, Author.OPERATOR, "Edit a pool by hand")
            pool = self.read(group)
            edited = edit(pool)
            if edited != pool:
                text = _file_content(group, edited, _remarks(self._saved(group)))
                history.commit({f"{_FOLDER}/{group}.md": text}, author, why)

    def _history(self) -> History:
        root = self._home.groups
        with lock(self._home.root / ".locks" / "groups"):
            if not (root / ".git").exists():  # Made aside, so that it is whole or absent.
                draft = root / ".new"
                shutil.rmtree(draft, ignore_errors=True)
                make_folder(draft)
                History(Folder(draft), self._clock, (_FOLDER,)).begin({}, "Begin the pools")
                (draft / ".git").rename(root / ".git")
                draft.rmdir()
        return History(Folder(root), self._clock, (_FOLDER,))


def _remarks(text: str) -> list[str]:
    """Gives the operator's headings and comments, which are in no prompt and stay in the file."""
    return [r for r in _REMARK.findall(text) if not r.startswith((_TITLE, "<!-- Format "))]


def _file_content(group: str, pool: list[Shared], remarks: list[str]) -> bytes:
    lines = []
    for shared in pool:
        origin = f"[{shared.origin} {shared.date}] " if shared.creature else ""
        lines.append(f"- {origin}{shared.text}")
    return "\n".join([f"{_TITLE} {group}", "", _HEADER, *remarks, "", *lines, ""]).encode()


def _parse(text: str) -> list[Shared]:
    if version := re.search(r"(?m)^<!-- Format (\d{1,9})", text):
        require_known_version("A group's pool", int(version[1]), FORMAT)
    found = []
    # A line goes on until a blank line, a bullet, an origin or a new sentence at the margin.
    ends = rf"\n\s*\n|\n(?=\s*(?:{_BULLET}|\[[\w-]+:o\d))|(?<=[.!?。])\n(?=\S)"
    for part in re.split(ends, _REMARK.sub("", text)):
        if line := re.sub(rf"^{_BULLET}", "", fold(part)):
            origin = _ORIGIN.match(line)
            found.append(Shared(line[origin.end() :], *origin.groups()) if origin else Shared(line))
    return found
