"""The error for a stored file that is missing or cannot be read."""

from pathlib import Path

from orchestrator.errors import TorporError

KEPT_BY_A_REPAIR = "damaged.d"
"""The folder for the files that a repair replaces. No creature's name has a dot."""


class Damaged(TorporError):
    """A file of the home is missing or damaged, and `torpor repair` is the cure."""

    def __init__(self, path: Path, problem: str) -> None:
        """`problem` completes a sentence that begins with the path, as "is missing" does."""
        self.path = path
        self.problem = problem
        self.cause = f"{path} {problem}."
        super().__init__(f"{self.cause} Run `torpor repair`, which shows what it can mend.")
