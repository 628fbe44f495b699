"""How far a creature's events, wakes and proposals have been numbered.

The numbers are also kept beside the journal, so that an older copy of it can be told from the
present one.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from orchestrator.home import versions
from orchestrator.home.disk import write_file

FILE = ".numbering.json"
MOST = 10**9


@dataclass(frozen=True)
class Numbering:
    """The highest number that has been given to each."""

    event: int = 0
    wake: int = 0
    proposal: int = 0

    def at_least(self, other: "Numbering") -> "Numbering":
        return Numbering(
            event=max(self.event, other.event),
            wake=max(self.wake, other.wake),
            proposal=max(self.proposal, other.proposal),
        )


def is_a_number(value: object) -> bool:
    return isinstance(value, int) and 0 <= value < MOST


def read_numbering(folder: Path) -> Numbering:
    """Gives zeros if the file is missing or damaged. The next event writes it again."""
    try:
        stored = json.loads((folder / FILE).read_bytes())
        numbers = [stored["event"], stored["wake"], stored["proposal"]]
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return Numbering()
    return Numbering(*numbers) if all(map(is_a_number, numbers)) else Numbering()


def write_numbering(folder: Path, numbering: Numbering) -> None:
    stored = {"format": versions.NUMBERING, **asdict(numbering)}
    write_file(folder / FILE, json.dumps(stored).encode())
