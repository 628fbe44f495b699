"""Makes an exam's plan, and stores all that it needs, so that nothing changes under it later."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from orchestrator import bundled
from orchestrator.clock import Clock
from orchestrator.creator import sources
from orchestrator.creator.patch import Files, Patch
from orchestrator.errors import TorporError
from orchestrator.exam.budget import estimate
from orchestrator.exam.course import Course
from orchestrator.exam.records import Arm, ExamCourse, ExamFolder, ExamPlan, damaged, new_exam
from orchestrator.home.disk import write_file, write_folder
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.settings.files import home_settings, overlay, read_values, validate
from orchestrator.settings.schema import Settings
from orchestrator.text import short_hash

_MEASURED = ("model", "memory", "dream", "wake", "trial")
"""The sections of the settings that stay as they were when the exam was set up."""
_MARGIN = 2
_LEAST_BUDGET_USD = 1


@dataclass(frozen=True)
class Draft:
    plan: ExamPlan
    settings: Settings
    courses: list[Course]
    genome: Files


def settings_with(home: Home, model: str | None) -> Settings:
    """Gives the home's settings. A `model` takes every phase."""
    values = read_values(home.settings)
    if model is not None:
        efforts = {k: v for k, v in values.get("model", {}).items() if "effort" in k}
        values["model"] = {**efforts, "default": model}
    settings = validate(values, "Cannot set up the exam")
    # With a fallback, the report would name one model and measure another.
    alone = settings.model.model_copy(update={"fallback": None})
    return settings.model_copy(update={"model": alone})


def read_genome(home: Home, given: str | Path | None, clock: Clock) -> tuple[str, Files]:
    """Gives a label and the files of a creature's genome, a folder's, a URL's or Torpor's own."""
    if given is None:
        label = "bundled"
        files: Files = bundled.genome_files()
    elif given in home.names():
        label = str(given)
        with Records(home.creature(label), clock) as records:
            files = records.genome()
    else:
        label = Path(given).name  # A URL may hold a password.
        patch = Patch.checked({}, sources.read_genome(str(given)).files, by_operator=True)
        if patch.problems:
            raise TorporError(f"That genome cannot be used: {patch.problems[0]}")
        files = patch.after
    return f"{label} {short_hash(repr(sorted(files.items())).encode())[:7]}", files


def draft(
    settings: Settings,
    courses: Sequence[tuple[int, Course]],
    arms: list[Arm],
    genome: tuple[str, Files],
    budget: float | None,
    now: datetime,
) -> Draft:
    """Each course comes with its seed. The budget is twice the estimate, unless one is given."""
    listed = [
        ExamCourse(
            name=course.name,
            seed=seed,
            episodes=len(course.episodes),
            digest=short_hash(course.model_dump_json().encode()),
        )
        for seed, course in courses
    ]
    if len({(course.name, course.seed) for course in listed}) < len(listed):
        raise TorporError("Two of the courses have the same name. Give each once.")
    label, files = genome
    plan = ExamPlan(
        at=now,
        model=settings.model.of(Phase.WAKE),
        dream_model=settings.model.of(Phase.DREAM),
        genome=label,
        courses=listed,
        arms=arms,
        budget_usd=0,
        estimate_usd=0,
    )
    plan.estimate_usd = estimate(settings, plan.wakes, plan.dreams)
    ample = max(math.ceil(_MARGIN * plan.estimate_usd), _LEAST_BUDGET_USD)
    plan.budget_usd = ample if budget is None else budget
    return Draft(plan, settings, [course for _, course in courses], files)


def store(home: Home, drafted: Draft) -> ExamFolder:
    exam = new_exam(home)
    with TorporDb(home) as index:
        index.forget(exam.payer)  # An exam whose folder was deleted by hand may have had this id.
    for listed, course in zip(drafted.plan.courses, drafted.courses, strict=True):
        exam.store_course(listed, course)
    write_folder(exam.genome, drafted.genome)
    measured = drafted.settings.model_dump_json(include=set(_MEASURED), indent=1)
    write_file(exam.settings, measured.encode())
    exam.store_plan(drafted.plan)
    return exam


def stored_genome(exam: ExamFolder) -> Files:
    if not (exam.genome / "main.py").is_file():
        raise damaged(exam.genome)
    paths = [path for path in exam.genome.rglob("*") if path.is_file()]
    return {path.relative_to(exam.genome).as_posix(): path.read_bytes() for path in paths}


def stored_settings(exam: ExamFolder) -> Settings:
    """Gives what the exam measures as it was, and the caps, prices and sandbox as they are."""
    try:
        measured = json.loads(exam.settings.read_bytes())
    except (FileNotFoundError, ValueError):
        raise damaged(exam.settings) from None
    present = home_settings(exam.home).model_dump()
    return validate(overlay(present, measured), str(exam.settings))
