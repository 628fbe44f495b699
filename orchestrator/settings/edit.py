"""Changes one setting in a file, keeping the operator's comments."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from orchestrator.errors import TorporError
from orchestrator.home.disk import lock, write_file
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.settings.files import (
    check_file,
    creature_settings,
    described,
    home_settings,
    read_values,
    unknown_setting,
)
from orchestrator.settings.schema import FORMAT, ModelFacts
from orchestrator.text import decode, storable


@dataclass(frozen=True)
class Setting:
    key: str
    value: Any
    source: str
    """`default`, `home` or `creature`."""
    description: str


def all_settings(home: Home, creature: CreaturePaths | None) -> Iterator[Setting]:
    settings = creature_settings(creature) if creature else home_settings(home)
    files = {"creature": read_values(creature.settings)} if creature else {}
    files["home"] = read_values(home.settings)
    values = settings.model_dump()
    for pattern, field in described():
        keys = [pattern]
        if '"ID"' in pattern:
            keys = [pattern.replace("ID", model) for model in settings.models]
        elif pattern == "permissions":
            keys = [f"permissions.{name}" for name in settings.permissions]
        for key in keys:
            path = _path(key)
            source = next((name for name in files if _at(files[name], path) is not None), "default")
            yield Setting(key, _at(values, path), source, field.description or "")


def find_setting(home: Home, creature: CreaturePaths | None, key: str) -> Setting:
    path = _path(key)
    found = (setting for setting in all_settings(home, creature) if _path(setting.key) == path)
    return next(found, Setting(key, None, "default", ""))


def change_setting(home: Home, creature: CreaturePaths | None, key: str, text: str | None) -> None:
    """None takes the setting out. Nothing is written unless the whole file is then valid."""
    file = creature.settings if creature else home.settings
    path = _path(key)
    readings = [None] if text is None else _readings(storable(text))
    home.root.mkdir(parents=True, exist_ok=True)
    with lock(home.root / ".locks" / "settings"):
        problems = []
        for value in readings:
            changed = _changed(file, path, value)
            try:
                check_file(tomllib.loads(changed), file, "Not set")
            except TorporError as error:
                problems.append(error)
            else:
                write_file(file, changed.encode(), 0o600)  # Alert addresses hold secrets.
                return
        raise problems[0]


def change_section(creature: CreaturePaths, section: str, values: Mapping[str, Any]) -> None:
    """Replaces a section of a creature's settings in one write, for values that belong together."""
    file = creature.settings
    with lock(creature.home.root / ".locks" / "settings"):
        changed = _changed(file, [section], dict(values) or None)
        check_file(tomllib.loads(changed), file, "Not set")
        write_file(file, changed.encode(), 0o600)


def change_permissions(creature: CreaturePaths, values: Mapping[str, str | None]) -> None:
    """Sets any number of a creature's permissions in one write. None takes one out."""
    if not values:
        return
    file = creature.settings
    with lock(creature.home.root / ".locks" / "settings"):
        changed = _changed_in(file, ["permissions"], values)
        check_file(tomllib.loads(changed), file, "Not set")
        write_file(file, changed.encode(), 0o600)


def _readings(text: str) -> Iterator[object]:
    """Gives each value that the text may mean, so that nobody has to type TOML's quotes."""
    try:
        yield tomllib.loads(f"value = {text.lower() if text.isalpha() else text}")["value"]
    except tomllib.TOMLDecodeError:
        if text.strip("$ ").replace(".", "", 1).isdecimal():
            yield float(text.strip("$ "))
    yield text
    yield text.split()


def _changed(file: Path, path: list[str], value: object) -> str:
    return _changed_in(file, path[:-1], {path[-1]: value})


def _changed_in(file: Path, section: list[str], values: Mapping[str, object]) -> str:
    try:
        document = tomlkit.parse(
            decode(file.read_bytes()) if file.exists() else f"format = {FORMAT}\n"
        )
        table: Any = document
        for name in section:
            table = table.setdefault(name, tomlkit.table(is_super_table=name == "models"))
        for key, value in values.items():
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value
    except (TOMLKitError, TypeError, AttributeError) as error:
        raise TorporError(
            f"{file} cannot be changed as it is ({error}). Mend it by hand."
        ) from None
    return tomlkit.dumps(document)


def _path(key: str) -> list[str]:
    """A model's id may have dots in it, and may or may not be quoted."""
    section, _, rest = key.partition(".")
    model, _, fact = rest.rpartition(".")
    if section == "models" and model and fact in ModelFacts.model_fields:
        return [section, model.strip("\"'"), fact]
    if section == "permissions" and rest:
        return [section, rest.strip("\"'")]
    if key not in dict(described()):
        raise TorporError(unknown_setting(key).replace("there", "There", 1))
    return key.split(".")


def _at(values: Any, path: list[str]) -> Any:
    for name in path:
        values = values.get(name) if isinstance(values, dict) else None
    return values
