"""The task with which the Creator shows a failure. The descriptions here are prompts."""

from pathlib import Path

from pydantic import BaseModel, Field, field_validator

from orchestrator.creator.tasks import COMMAND, Task, checked_files
from orchestrator.errors import TorporError
from orchestrator.memory.entries import PURPOSE_LIMIT

NAME = "the Creator's own"


class TaskFile(BaseModel):
    path: str = Field(max_length=255)
    text: str = Field(max_length=8000)


class OwnTask(BaseModel):
    purpose: str = Field(
        pattern=r"\S", max_length=PURPOSE_LIMIT, description="For a newborn's one wake, offline."
    )
    files: list[TaskFile] = Field(default=[], max_length=10, description="Its workspace.")
    check: str = Field(
        pattern=COMMAND,
        max_length=4000,
        description="A command, run in that workspace afterwards, that exits 0 on success.",
    )
    with_memory: bool = Field(default=False, description="Give it a copy of the creature's memory.")

    @field_validator("files")
    @classmethod
    def _fit_in_a_workspace(cls, files: list[TaskFile]) -> list[TaskFile]:
        try:
            _contents(files)
        except TorporError as error:
            raise ValueError(str(error)) from None
        return files

    def as_task(self) -> Task:
        return Task(NAME, "", self.purpose, self.check, _contents(self.files), frozenset())

    def parts(self) -> list[tuple[str, str]]:
        """Gives all of the task under headings, because a reviewer must judge if it is fair."""
        files = [(f"File {file.path}", file.text) for file in self.files]
        return [("Purpose", self.purpose), *files, ("Check", self.check)]


def _contents(files: list[TaskFile]) -> dict[str, bytes]:
    texts = {file.path: file.text for file in files}
    return checked_files(Path("task"), texts, {})
