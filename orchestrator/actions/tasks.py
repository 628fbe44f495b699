"""The tasks that trials run."""

from pathlib import Path

from orchestrator.creator.tasks import Task, add_examples, tasks
from orchestrator.home.paths import Home


class TaskActions:
    """`home.tasks`: the tasks on which a trial compares two genomes."""

    def __init__(self, home: Home) -> None:
        self.folder = home.tasks
        self._home = home

    def all(self, creature: str | None = None) -> list[Task]:
        """Gives the home's tasks, and with a name that creature's own too."""
        return tasks(self._home, None if creature is None else self._home.creature(creature))

    def add_examples(self) -> list[Path]:
        """Copies the example tasks into the home, and gives those that were new."""
        return add_examples(self._home)
