"""Makes a paused dreamer from another system's agent."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from orchestrator import bundled
from orchestrator.archive.consent import ImportedSettings
from orchestrator.archive.staging import ImportReport, ImportRequest, staged_import, staged_records
from orchestrator.errors import TorporError
from orchestrator.home.history import Author
from orchestrator.home.paths import CreaturePaths, is_a_home
from orchestrator.host import Records, create_records
from orchestrator.importers import detect
from orchestrator.importers.fit_memory import NO_PURPOSE, FittedMemory
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import split_text
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.payloads import Heard, Imported
from orchestrator.journal.stand_ins import Row
from orchestrator.life import birth
from orchestrator.life.draft import require_free
from orchestrator.memory.entries import Memory, Purpose
from orchestrator.memory.files import tidy
from orchestrator.memory.page_file import Page
from orchestrator.memory.render import fullness
from orchestrator.redaction.credential_shapes import has_a_token
from orchestrator.sandbox import transfer
from orchestrator.sandbox.inside.pieces import SIZE
from orchestrator.sandbox.protocol import Sandbox
from orchestrator.sandbox.workspaces import open_workspace
from orchestrator.settings.schema import SandboxSettings
from orchestrator.text import brief, count

_LONGEST_EVENT = 16_000
_KEEPS_CREDENTIALS = re.compile(
    r"\.env(?:\.(?!example|sample).*)?|.*\.(?:env|p12|pfx|kdbx)|\.(?:netrc|pgpass|git-credentials)"
    r"|\.(?:ssh|aws|gnupg)|(?:credentials?|secrets?|cookies|tokens?)(?:\.(?:json|ya?ml|toml|txt))?",
    re.IGNORECASE,
)


def create_from_agent(path: Path, request: ImportRequest) -> ImportReport:
    assert request.name
    creature = request.home.place_for(request.name)
    require_free(creature)
    given = None
    if request.purpose is not None:
        given = tidy(request.purpose)
        birth.require_valid_purpose(given)
    source = FolderReader(path if path.is_dir() else path.parent, request.gauge)
    agent = detect.read_folder(source) if path.is_dir() else detect.read_file(source, path.name)
    offer = ImportedSettings(request.home, agent.settings, "Cannot import")
    now = request.clock.now()
    fitted = FittedMemory(agent, source, offer.settings().memory, now)
    report = ImportReport(creature.name, agent.system, request.dry_run, fitted.purpose(given))
    words = {"text": report.purpose, "operator_text": report.purpose}
    memory = Memory(purpose=Purpose(**words, at=now, author=Author.OPERATOR))
    fitted.fill(memory)
    pages = [*fitted.pages().values()]
    taken = _counted(memory, fitted)
    taken["pages"] = len(pages)
    if not (taken.total() or agent.purpose or fitted.overflow or any(agent.history)):
        why = "".join(f" {x.where}: {x.why}" for x in source.left_out(with_the_rest=False)[:3])
        raise TorporError(f"There is nothing to import in {path}.{why}")
    offer.put_to(request.consent)
    limits = offer.settings().sandbox
    unwanted = _sift_workspace(source, agent.workspace, limits, taken)
    if request.dry_run:
        for _ in _history(fitted, taken):
            pass
    else:
        with staged_import(creature, offer, request, report) as (draft, sandbox):
            create_records(draft, report.purpose, bundled.genome_files(), request.clock)
            with staged_records(draft, request.clock) as records:
                records.journal.extend(_history(fitted, taken))
                _remember(records, memory, fitted, pages)
            if agent.workspace:
                _copy(sandbox, draft, limits, source.root / agent.workspace, unwanted)
    report.taken = dict(taken)
    report.terms = offer.terms
    report.left_out = source.left_out(with_the_rest=path.is_dir())
    report.notes += _notes(memory, fitted, report)
    return report


def _counted(memory: Memory, fitted: FittedMemory) -> Counter[str]:
    return Counter(
        observations=len(memory.observations),
        rules=len(memory.rules),
        skills=len(memory.skills),
        candidates=len(memory.candidates),
        days=sum(name.startswith("days/") for name in fitted.appends),
        diaries=len(fitted.estate.diary),
        briefings=len(fitted.estate.briefing),
        events=0,
    )


def _history(fitted: FittedMemory, taken: Counter[str]) -> Iterator[Row]:
    """As things that it heard from another: recall finds those, and they are never evidence."""
    for past in chain(*fitted.estate.history, fitted.overflow):
        facts = Heard(event=0, sender=fitted.estate.system, what=past.what)
        for text in split_text(past.text, _LONGEST_EVENT):
            taken["events"] += 1
            yield min(past.at, fitted.now), Phase.ELSEWHERE, Kind.HEARD, text, facts


def _remember(
    records: Records, inherited: Memory, fitted: FittedMemory, pages: list[tuple[Page, str]]
) -> None:
    system = fitted.estate.system
    last = records.journal.append(Phase.OPERATOR, Imported, system, proposals={})
    with records.memory.change(Author.IMPORT, f"Import from {system}") as change:
        memory = change.memory
        change.appends = fitted.appends
        change.skill_files = fitted.skill_files
        for page, origin in reversed(pages):  # The prompt lists the last ones first.
            change.pages.put(page, origin)
        for item in (*inherited.entries(), *inherited.candidates.values()):
            memory.put(item, *inherited.remarks[item.id])
        memory.briefing = inherited.briefing
        memory.marks.last_ids = inherited.marks.last_ids
        # No dream has to read through the other system's events to find the first wake's.
        memory.marks.dreamed_through = memory.marks.attempted_through = last.id


def _sift_workspace(
    source: FolderReader, folder: str | None, limits: SandboxSettings, taken: Counter[str]
) -> set[Path]:
    """Gives the files that stay behind, and counts the others."""
    if folder is None:
        return set()
    top = source.root / folder
    unwanted = set[Path]()

    def is_unwanted(path: Path) -> bool:
        if why := _why_left_out(path):
            source.leave_out(path.relative_to(source.root).as_posix(), why)
            unwanted.add(path)
        return bool(why)

    copied = transfer.Copied(folder, limits.workspace_mb)
    for _ in transfer.read_from_host(top, copied, is_unwanted):
        pass
    taken["workspace_files"] = copied.files
    return unwanted


def _why_left_out(path: Path) -> str:
    if path.is_symlink():  # It arrives as a link, and only a sandbox ever follows it.
        return ""
    if _KEEPS_CREDENTIALS.fullmatch(path.name) and (path.name[0] == "." or not path.is_dir()):
        return "By its name, it holds credentials."
    try:
        if is_a_home(path):
            return "It is a home of Torpor's."
        if path.is_dir():
            next(path.iterdir(), None)
            return "It is too deep in folders." if len(path.parts) > 200 else ""
        if not path.is_file():
            return "It is a pipe, a socket or a device."
        with path.open("rb") as file:
            tail = b""
            while data := file.read(SIZE):
                if has_a_token((tail + data).decode("latin-1")):
                    return "It holds what looks like a credential."
                tail = data[-1000:]
    except OSError as error:
        return f"It cannot be read: {error.strerror}."
    return ""


def _copy(
    sandbox: Sandbox, draft: CreaturePaths, limits: SandboxSettings, top: Path, unwanted: set[Path]
) -> None:
    with open_workspace(sandbox, draft, limits, writable=True) as runner:
        place = transfer.inside("")
        most = limits.workspace_mb
        transfer.copy_in(runner, top, place, most, draft.home, unwanted.__contains__)


def _notes(memory: Memory, fitted: FittedMemory, report: ImportReport) -> Iterator[str]:
    if report.purpose == NO_PURPOSE:
        yield "Its files state no purpose. Pass --purpose, or edit its .self/PURPOSE.md."
    for skill in fitted.estate.skills:
        if memory.skill(skill.name) and (paths := skill.possible_credentials()):
            yield f"Look for a password in the skill {skill.name}: {brief(', '.join(paths), 200)}"
    if beyond := fullness(memory, fitted.limits).left_out:
        yield (
            f"Memory is full: the prompt leaves out {count(beyond, 'observation')}. "
            "They stay in memory, and recall finds them."
        )
