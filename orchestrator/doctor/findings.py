"""The result of one of the doctor's checks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from orchestrator.errors import FAULTS, CheckWarning

Grade = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    check: str
    grade: Grade
    text: str


def run_check(name: str, look: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", look())
    except CheckWarning as warning:
        return Finding(name, "warning", str(warning))
    except FAULTS as error:
        return Finding(name, "failed", str(error))
