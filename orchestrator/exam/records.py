"""What is stored of an exam, in its folder under exams.d/."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from orchestrator.errors import NotFound, TorporError
from orchestrator.exam.course import Course
from orchestrator.home.disk import write_file
from orchestrator.home.paths import Folder, Home
from orchestrator.home.versions import require_known_version
from orchestrator.text import brief

FORMAT = 1
Arm = Literal["torpor", "notes", "reset"]
ARMS: tuple[Arm, ...] = get_args(Arm)
_ID = re.compile(r"x[1-9][0-9]{0,8}")
_FORMAT_IN_JSON = re.compile(rb'"format"\s*:\s*(\d{1,18})')
_Stored = TypeVar("_Stored", bound=BaseModel)


class ExamCourse(BaseModel):
    """One course of an exam, as it was made for one seed."""

    name: str
    seed: int
    episodes: int
    digest: str
    """Equal for two exams only if they had the very same episodes."""


class ExamPlan(BaseModel):
    """What an exam runs, and the most that it may spend."""

    format: int = FORMAT
    at: datetime
    model: str
    dream_model: str
    genome: str
    courses: list[ExamCourse]
    arms: list[Arm]
    budget_usd: float
    estimate_usd: float
    """A guess from the model's prices and the size of a typical wake and dream."""

    @property
    def wakes(self) -> int:
        return len(self.arms) * sum(course.episodes for course in self.courses)

    @property
    def dreams(self) -> int:
        if "torpor" not in self.arms:
            return 0
        return sum(course.episodes for course in self.courses)


class EpisodeResult(BaseModel):
    """How one arm did in one episode."""

    course: str
    seed: int
    arm: Arm
    episode: int
    passed: bool
    steps: int
    """The actions up to and including the handing in."""
    actions: int
    """All actions, also those after the verdict, such as writing notes."""
    cost_usd: float
    """The wake, and the dream with its referee."""
    outcome: str
    """How the wake ended."""
    verdict: str


@dataclass(frozen=True)
class DamagedExam:
    """Stands in a listing for an exam whose records cannot be read."""

    id: str
    problem: str
    state: Literal["damaged"] = "damaged"


class _Results(BaseModel):
    format: int = FORMAT
    results: list[EpisodeResult]


@dataclass(frozen=True)
class Track:
    """One arm's way through one course. Tracks share nothing, so they can run side by side."""

    course: ExamCourse
    arm: Arm
    root: Path

    def results(self) -> list[EpisodeResult]:
        path = self.root / "results.json"
        return _load(path, _Results).results if path.exists() else []

    def add(self, result: EpisodeResult) -> None:
        _store(self.root / "results.json", _Results(results=[*self.results(), result]))

    def after(self, episode: int) -> Path:
        """Gives the folder with the creature's records and notes as that episode left them."""
        return self.root / f"after-{episode}"


class ExamFolder(Folder):
    def __init__(self, home: Home, exam_id: str) -> None:
        super().__init__(home.exams / exam_id)
        self.home = home
        self.id = exam_id
        self.payer = f"exam {exam_id}"
        """Its name in the ledger, which no creature can have."""
        self.settings = self.root / "settings.json"
        self.genome = self.root / "genome"

    def plan(self) -> ExamPlan:
        return _load(self.root / "exam.json", ExamPlan)

    def store_plan(self, plan: ExamPlan) -> None:
        _store(self.root / "exam.json", plan)

    def course(self, course: ExamCourse) -> Course:
        return _load(self._folder_of(course) / "course.json", Course)

    def store_course(self, course: ExamCourse, content: Course) -> None:
        _store(self._folder_of(course) / "course.json", content)

    def tracks(self) -> list[Track]:
        plan = self.plan()
        return [Track(c, arm, self._folder_of(c) / arm) for c in plan.courses for arm in plan.arms]

    def results(self) -> list[EpisodeResult]:
        return [result for track in self.tracks() for result in track.results()]

    def _folder_of(self, course: ExamCourse) -> Path:
        return self.root / f"{course.name}.{course.seed}"


def exam_ids(home: Home) -> list[str]:
    found = (path.parent.name for path in home.exams.glob("*/exam.json"))
    return sorted(filter(_ID.fullmatch, found), key=lambda name: int(name[1:]))


def find_exam(home: Home, exam_id: str | None) -> ExamFolder:
    """Gives the exam with this id, or else the latest."""
    known = exam_ids(home)
    if exam_id is None and not known:
        raise NotFound("There is no exam yet. `torpor exam` runs one.")
    if exam_id is not None and exam_id not in known:
        raise NotFound(f"There is no exam {brief(exam_id, 30)!r}. `torpor exam list` lists them.")
    return ExamFolder(home, exam_id or known[-1])


def new_exam(home: Home) -> ExamFolder:
    """Takes the first free id after the latest. The exam exists once its plan is stored."""
    home.exams.mkdir(parents=True, exist_ok=True)
    number = max((int(name[1:]) for name in exam_ids(home)), default=0)
    while True:
        number += 1
        exam = ExamFolder(home, f"x{number}")
        try:
            exam.root.mkdir()
        except FileExistsError:
            continue
        return exam


def _store(path: Path, value: BaseModel) -> None:
    write_file(path, value.model_dump_json(indent=1).encode())


def _load(path: Path, shape: type[_Stored]) -> _Stored:
    try:
        data = path.read_bytes()
        version = _FORMAT_IN_JSON.search(data)
        require_known_version(path, version and int(version[1]), FORMAT)
        return shape.model_validate_json(data)
    except (FileNotFoundError, ValidationError):
        raise damaged(path) from None


def damaged(path: Path) -> TorporError:
    return TorporError(f"{path} is missing or damaged. `torpor exam remove` removes its exam.")
