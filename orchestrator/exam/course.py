"""A course: a series of episodes that share things which only experience can teach."""

from base64 import urlsafe_b64decode
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from orchestrator.home.paths import NAME
from orchestrator.journal.inbox import MESSAGE_LIMIT
from orchestrator.memory.entries import PURPOSE_LIMIT
from orchestrator.text import brief

FORMAT = 1
FEWEST_EPISODES = 2
MOST_EPISODES = 50
_LONGEST_NAME = 255


def _plain_paths(files: dict[str, bytes]) -> dict[str, bytes]:
    plain = {str(PurePosixPath(name)): data for name, data in files.items()}
    for name in plain:
        path = PurePosixPath(name)
        is_outside = path.is_absolute() or ".." in path.parts or not path.parts
        if is_outside or "\0" in name or len(name.encode()) > _LONGEST_NAME:
            raise ValueError(f"{brief(name, 80)!r} is not a short path inside the folder")
        if any(str(parent) in plain for parent in path.parents):
            raise ValueError(f"the folder of {brief(name, 80)!r} is a file too")
    return plain


def _not_blank(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("it should be some text")
    return text.strip()


def _from_stored(value: object, info: ValidationInfo) -> object:
    """A stored course is JSON, with its files in base64. Anywhere else a text is itself."""
    return urlsafe_b64decode(value) if info.mode == "json" and isinstance(value, str) else value


_Content = Annotated[bytes, BeforeValidator(_from_stored)]
_Files = Annotated[dict[str, _Content], AfterValidator(_plain_paths)]
_Text = Annotated[str, AfterValidator(_not_blank)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_bytes="base64")


class CourseEpisode(_Part):
    """One piece of work. Its files are laid over those of the course."""

    request: _Text = Field(max_length=MESSAGE_LIMIT)
    """The operator's message that sets the work."""
    check: _Text = Field(max_length=50_000)
    """A command that exits 0 on success. What it prints is the operator's verdict."""
    files: _Files = {}
    hidden: _Files = {}


class CourseTool(_Part):
    """A program that the creature can call and cannot read."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    description: _Text = Field(max_length=2000)
    command: _Text = Field(max_length=50_000)
    """It runs beside the hidden files, and finds what the creature typed in $ARGUMENTS."""


class Course(_Part):
    """What an exam teaches and tests. `files` go into the workspace, and `hidden` never do."""

    format: int = FORMAT
    name: str = Field(pattern=f"^{NAME.pattern}$")
    purpose: _Text = Field(max_length=PURPOSE_LIMIT)
    episodes: list[CourseEpisode] = Field(min_length=FEWEST_EPISODES, max_length=MOST_EPISODES)
    files: _Files = {}
    hidden: _Files = {}
    tool: CourseTool | None = None
