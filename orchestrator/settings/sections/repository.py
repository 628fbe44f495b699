"""The settings of the git repository that a creature works on."""

import re
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, Field

from orchestrator.settings.sections.base import Section

_ADDRESS = re.compile(
    r"/[^\x00-\x1f]*"
    r"|(?:https?|git)://[\w\[][^/@\s]*/\S*"
    r"|ssh://(?:\w[\w.+-]*@)?[\w\[][^/@\s]*/\S+"
    r"|(?:\w[\w.+-]*@)?\w[\w.-]*:(?![:-]|//)\S+"
)
_BRANCH_PART = r"(?!HEAD(?:/|$))\w[\w.+@#=,-]*(?<!\.lock)(?<!\.)"
_BRANCH = re.compile(rf"{_BRANCH_PART}(?:/{_BRANCH_PART})*")
_LONGEST_BRANCH_BYTES = 200


def is_plain_branch(name: str) -> bool:
    """Says whether git takes this name, and no shell, terminal or option parser misreads it."""
    if not _BRANCH.fullmatch(name) or ".." in name:
        return False
    return len(name.encode()) <= _LONGEST_BRANCH_BYTES


def _valid_address(url: str) -> str:
    if not _ADDRESS.fullmatch(url):
        raise ValueError("it should be a full path, or an https or ssh address with no password")
    return url


def _valid_branch(name: str) -> str:
    if not is_plain_branch(name):
        raise ValueError("it should be the name of a branch, such as main")
    return name


def _valid_folder(folder: str) -> str:
    path = PurePosixPath(folder)
    if path.is_absolute() or ".." in path.parts or not folder.isprintable():
        raise ValueError("it should be a folder inside the workspace, such as project")
    return str(path)


class RepositorySettings(Section):
    url: Annotated[str, AfterValidator(_valid_address)] | None = Field(
        default=None, description="Upstream, which is fetched at each wake. `repo set` sets it."
    )
    branch: Annotated[str, AfterValidator(_valid_branch)] | None = Field(
        default=None, description="The branch that work starts from. Unset means upstream's own."
    )
    secret: str | None = Field(
        default=None, description="The name of the secret that holds the token for upstream."
    )
    username: str | None = Field(
        default=None, description="The user that goes with the token, if the server needs one."
    )
    folder: Annotated[str, AfterValidator(_valid_folder)] = Field(
        default=".", description="Where the checkout is in the workspace."
    )
    bundle_mb: int = Field(
        default=100,
        ge=1,
        le=100_000,
        description="The most that its commits may bring out at once.",
    )
    fetch_seconds: int = Field(
        default=600, ge=1, le=86_400, description="The time for a fetch at a wake."
    )
