"""The settings that travel, and those among them that wait for the new operator's consent."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel, Field

from orchestrator.archive.container import TASKS, InvalidArchive, LeftOut, Reader, Writer
from orchestrator.archive.redaction import ExportRedactor
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.sandbox import layout
from orchestrator.sandbox.operator_folders import operator_folders
from orchestrator.sandbox.protocol import CannotProvide, Network, Sandbox
from orchestrator.settings.files import overlay, read_values, validate
from orchestrator.settings.schema import FORMAT, HOME_ONLY, Settings
from orchestrator.text import brief

Key = tuple[str, ...]
# A list of what needs no consent, so that a setting that is added later does need it.
_HABITS = (
    *("model", "wake", "sleep", "memory", "night", "reflection"),
    *("dream.turns", "dream.max_minutes", "dream.max_output_tokens"),
    *("creator.every", "creator.turns", "creator.max_minutes", "creator.max_output_tokens"),
    *("creator.max_waiting", "creator.max_patch_lines"),
)
_STAYING = (*HOME_ONLY, "format", "sandbox.backend")
_MOST_TASK_FILES = 10_000


@dataclass
class ConsentItem:
    """Something that a newcomer asks for."""

    key: str
    asked: Any
    here: Any
    """What it has without consent."""
    granted: bool = False
    trouble: str = ""
    """Why this machine cannot grant it."""


Consent = Callable[[list[ConsentItem]], bool]


def exported_settings(creature: CreaturePaths) -> dict[str, Any]:
    """Its own settings over its home's, since the next home's may differ."""
    values = overlay(read_values(creature.home.settings), read_values(creature.settings))
    return {"format": FORMAT, **_nested(dict(_leaves(values)))}


def _leaves(values: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, name))
        elif value is not None and not _is_among((*above, name), _STAYING):
            yield (*above, name), value


def _is_among(key: Key, names: tuple[str, ...]) -> bool:
    return key[0] in names or ".".join(key[:2]) in names


def _nested(leaves: Mapping[Key, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for (*sections, name), value in leaves.items():
        table = values
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = value
    return values


class ImportedSettings:
    """A newcomer's settings, set against a home's."""

    def __init__(self, home: Home, values: Mapping[str, Any], source: str) -> None:
        self._home, self._shared = home, read_values(home.settings)
        validate(values, source)
        self._asked, here = dict(_leaves(values)), validate(self._shared, source).model_dump()
        self._terms: dict[Key, ConsentItem] = {}
        self.habits = {key: v for key, v in self._asked.items() if _is_among(key, _HABITS)}
        for key, value in self._asked.items():
            present: Any = here
            for name in key:
                present = (present or {}).get(name)
            if key not in self.habits and value != present:
                self._terms[key] = ConsentItem(".".join(key), value, present)
        self.terms = list(self._terms.values())
        """Others than settings may be added."""
        self._is_accepted = False

    def put_to(self, consent: Consent) -> None:
        self._is_accepted = bool(self.terms) and consent(self.terms)
        for term in self.terms:
            term.granted = self._is_accepted

    def fit_to(self, sandbox: Sandbox) -> None:
        """Takes back what was granted and cannot be had here, as an allowlist in bubblewrap."""
        wanted = self.settings()
        limits, plain = wanted.sandbox, layout.image(layout.plain(wanted.sandbox))
        trials: dict[tuple[str, ...], Callable[[], object]] = {
            ("sandbox.mounts",): lambda: operator_folders(
                limits.mounts, self._home, sandbox.socket
            ),
            ("network",): lambda: sandbox.provide(plain, Network(wanted.network.mode)),
            ("sandbox.packages", "sandbox.browser", "sandbox.image"): lambda: sandbox.provide(
                layout.image(limits), Network()
            ),
        }
        for names, trial in trials.items():
            granted = [t for key, t in self._terms.items() if t.granted and _is_among(key, names)]
            try:
                if granted:
                    trial()
            except CannotProvide as error:
                for term in granted:
                    term.granted, term.trouble = False, str(error)

    def values(self) -> dict[str, Any]:
        """For its creature.toml. Unaccepted, even what equals the home's keeps following it."""
        refused = {key for key, term in self._terms.items() if not term.granted}
        taken = self._asked if self._is_accepted else self.habits
        return _nested({key: value for key, value in taken.items() if key not in refused})

    def settings(self) -> Settings:
        return validate(overlay(self._shared, self.values()), "Cannot import")


class _TaskFile(BaseModel):
    path: str = Field(max_length=1000)
    executable: bool = False


def _is_a_tasks(path: str) -> bool:
    parts = path.split("/")
    return all(
        part not in ("", ".", "..") and part.lower() not in (".git", "head") for part in parts
    )


def write_tasks(creature: CreaturePaths, archive: Writer, scrub: ExportRedactor) -> list[LeftOut]:
    left_out = []
    with archive.member(TASKS) as put:
        for file in sorted(path for path in creature.tasks.rglob("*") if not path.is_dir()):
            name = os.fsencode(file.relative_to(creature.tasks)).decode(errors="replace")
            if file.is_symlink() or not file.is_file() or not _is_a_tasks(name):
                left_out.append(LeftOut(where=f"tasks/{name}", why="It is a link, or git's own."))
            elif found := scrub.found_in(data := file.read_bytes()):
                left_out.append(LeftOut(where=f"tasks/{name}", why=f"It holds the secret {found}."))
            else:
                put(_TaskFile(path=name, executable=bool(file.stat().st_mode & 0o100)), data)
    return left_out


def task_names(archive: Reader) -> list[str]:
    """Raises Unfit, unless all their files are safe to write."""
    names = []
    for number, (file, _) in enumerate(archive.records(TASKS, _TaskFile)):
        if not _is_a_tasks(file.path):
            raise InvalidArchive(f"its tasks have the forbidden path {brief(file.path, 100)!r}")
        if number >= _MOST_TASK_FILES:
            raise InvalidArchive(f"its tasks may have {_MOST_TASK_FILES:,} files")
        names.append(PurePosixPath(file.path).parts[0].removesuffix(".toml"))
    return sorted(set(names))


def restore_tasks(archive: Reader, creature: CreaturePaths) -> None:
    for file, data in archive.records(TASKS, _TaskFile):
        try:
            write_file(creature.tasks / file.path, data, 0o755 if file.executable else 0o644)
        except OSError as error:
            raise TorporError(f"Could not write its tasks: {error.strerror}.") from None
