"""What an app's keeper tells other processes. It counts only while the keeper's lock is held."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from orchestrator.home import app_files
from orchestrator.home.disk import is_locked, write_file
from orchestrator.home.paths import CreaturePaths

RunState = Literal["starting", "running", "restarting", "blocked"]


class Report(BaseModel):
    order: int
    """The event that asked for the command."""
    state: RunState
    since: datetime
    port: int | None = None
    inner_ports: list[int] = []
    crashes: int = 0
    trouble: str = ""


def _file(creature: CreaturePaths) -> Path:
    return creature.lock("app-report")


def publish(creature: CreaturePaths, report: Report) -> None:
    write_file(_file(creature), report.model_dump_json().encode())


def withdraw(creature: CreaturePaths) -> None:
    _file(creature).unlink(missing_ok=True)


def read_report(creature: CreaturePaths) -> Report | None:
    if not is_locked(creature.lock(app_files.KEEPER_LOCK)):
        return None
    try:
        return Report.model_validate_json(_file(creature).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
