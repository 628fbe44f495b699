"""Reads torpor.toml and creature.toml. The creature's values win over the home's."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from orchestrator.errors import TorporError
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.versions import require_known_version
from orchestrator.settings.schema import FORMAT, HOME_ONLY, ModelFacts, Section, Settings
from orchestrator.text import brief, decode

_SIZE_LIMIT = 1_000_000


def home_settings(home: Home) -> Settings:
    return validate(read_values(home.settings), str(home.settings))


def creature_settings(creature: CreaturePaths) -> Settings:
    merged = overlay(read_values(creature.home.settings), read_values(creature.settings))
    return validate(merged, str(creature.settings))


def overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = overlay(merged[key], value) if both_tables else value
    return merged


def validate(values: Mapping[str, Any], source: str) -> Settings:
    try:
        return Settings.model_validate(values, strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise TorporError(f"{source}: {unknown_setting(key, problem['input'])}") from None
        demand = problem["msg"].removeprefix("Value error, ").replace("Input ", "it ", 1)
        if problem["type"] in ("model_type", "dict_type"):
            demand = f"it should be a section, written [{key}]"
        elif problem["type"] == "string_pattern_mismatch":
            demand = "it should be a model's id, such as claude-sonnet-5-6"
        found = "wrong" if key.startswith("alerts.urls") else brief(repr(problem["input"]), 60)
        raise TorporError(f"{source}: {key} is {found}, but {demand}.") from None


def described() -> Iterator[tuple[str, FieldInfo]]:
    """Gives every setting's dotted key and its field."""
    for name, field in Settings.model_fields.items():
        if name == "models":
            yield from ((f'models."ID".{k}', f) for k, f in ModelFacts.model_fields.items())
        elif isinstance(field.default, Section):
            yield from ((f"{name}.{k}", f) for k, f in type(field.default).model_fields.items())
        else:
            yield name, field


def unknown_setting(key: str, value: object = None) -> str:
    if isinstance(value, dict) and value:
        key = f"{key}.{next(iter(value))}"
    known = [name for name, _ in described()]
    misplaced = [name for name in known if name.split(".")[-1] == key.split(".")[-1].lower()]
    cutoff = 0 if misplaced else 0.6
    close = difflib.get_close_matches(key.lower(), misplaced or known, n=1, cutoff=cutoff)
    hint = f"Did you mean {close[0]}?" if close else "`torpor config` lists them."
    return f"there is no setting {brief(key, 80)}. {hint}"


def read_values(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _SIZE_LIMIT:
            raise TorporError(f"{path} is over 1 MB, too large for a settings file.")
        values = tomllib.loads(decode(path.read_bytes(), path))
    except FileNotFoundError:
        return {}
    except tomllib.TOMLDecodeError as error:
        raise TorporError(f"{path} is not valid TOML: {error}.") from None
    check_file(values, path, str(path))
    return values


def check_file(values: Mapping[str, Any], path: Path, source: str) -> None:
    require_known_version(path, values.get("format"), FORMAT)
    validate(values, source)
    if path.name != "creature.toml":
        return
    for key in HOME_ONLY:
        section, _, name = key.partition(".")
        if section in values and (not name or name in values[section]):
            hint = " A creature's own zone is schedule.timezone." if key == "timezone" else ""
            raise TorporError(f"{source}: {key} is for the whole home, in torpor.toml.{hint}")


def settings_stamp(creature: CreaturePaths) -> str:
    """Changes whenever either of a creature's settings files does."""
    return f"{_written(creature.home.settings)} {_written(creature.settings)}"


def settings_stamps(home: Home) -> dict[str, str]:
    shared = _written(home.settings)
    return {name: f"{shared} {own}" for name, own in home.settings_times().items()}


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
