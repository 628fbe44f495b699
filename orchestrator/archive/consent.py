"""Decides which settings an archive carries, and which need the new operator's consent."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import require_apps
from orchestrator.sandbox.operator_folders import mountable_folders
from orchestrator.sandbox.protocol import CannotProvide, Network, Sandbox
from orchestrator.settings.files import overlay, read_values, validate
from orchestrator.settings.schema import FORMAT, HOME_ONLY, Settings

Key = tuple[str, ...]
# Each harmless setting is named by itself, so that one that is added later needs consent.
_HARMLESS = {
    "model": "default wake dream creator reflection referee reader effort referee_effort "
    "reader_effort retries long_conversation_tokens",
    "wake": "max_minutes max_output_tokens check_every warn_at sleep_at max_turns loop_warn_at "
    "loop_sleep_at max_command_seconds silence_seconds effort linger_seconds",
    "sleep": "min_seconds max_seconds short_seconds max_backoff_seconds",
    "dream": "effort turns max_minutes max_output_tokens",
    "creator": "effort every turns max_minutes max_output_tokens max_waiting max_patch_lines",
    "memory": "observation_characters green_hours max_rules new_per_dream red_per_dream "
    "hold_share max_skills skill_characters pool_characters promote lock_purpose "
    "page_characters reminder_characters",
    "night": "hour min_sightings min_contexts min_days min_score sightings_weight days_weight "
    "contexts_weight recency_weight half_life_days lesson_days stale_days rechecks recheck_seconds",
    "reflection": "effort max_minutes max_output_tokens every_days min_entries max_entries "
    "max_insights min_confidence share_confidence",
}
_NEED_NO_CONSENT = {
    (section, name) for section, names in _HARMLESS.items() for name in names.split()
}
_NOT_EXPORTED = (*HOME_ONLY, "format", "app.port", "sandbox.backend", "kubernetes")


@dataclass
class ConsentItem:
    """Something that an imported creature asks for, and that the operator may refuse."""

    key: str
    asked: Any
    here: Any
    """What it has without consent."""
    granted: bool = False
    trouble: str = ""
    """Why this machine cannot grant it."""


Consent = Callable[[list[ConsentItem]], bool]


def exported_settings(creature: CreaturePaths) -> dict[str, Any]:
    """Gives the creature's settings laid over its home's, since the next home's may differ."""
    values = overlay(read_values(creature.home.settings), read_values(creature.settings))
    return {"format": FORMAT, **_nested(dict(_leaves(values)))}


def _leaves(values: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Gives each value that an archive may carry, with its path through the nested tables."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, name))
        elif value is not None and not _is_among((*above, name), _NOT_EXPORTED):
            yield (*above, name), value


def _is_among(key: Key, names: tuple[str, ...]) -> bool:
    return key[0] in names or ".".join(key[:2]) in names


def _value_at(values: Mapping[str, Any], key: Key) -> Any:
    found: Any = values
    for name in key:
        found = (found or {}).get(name)
    return found


def _nested(leaves: Mapping[Key, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for (*sections, name), value in leaves.items():
        table = values
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = value
    return values


class ImportedSettings:
    """Compares an imported creature's settings with the home's, and tracks what is granted."""

    def __init__(self, home: Home, values: Mapping[str, Any], source: str) -> None:
        self._home = home
        self._shared = read_values(home.settings)
        validate(values, source)
        self._asked = dict(_leaves(values))
        here = validate(self._shared, source).model_dump()
        self.habits: dict[Key, Any] = {}
        """The settings that need no consent."""
        self._items: dict[Key, ConsentItem] = {}
        for key, value in self._asked.items():
            present = _value_at(here, key)
            if key in _NEED_NO_CONSENT or (key[0] == "permissions" and value == "deny"):
                self.habits[key] = value
            elif value != present:
                self._items[key] = ConsentItem(".".join(key), value, present)
        self.terms = list(self._items.values())
        """What needs consent. A caller may add items that are no settings."""
        self._is_accepted = False

    def put_to(self, consent: Consent) -> None:
        """Asks the operator, who grants either all of the items or none."""
        self._is_accepted = bool(self.terms) and consent(self.terms)
        for item in self.terms:
            item.granted = self._is_accepted

    def fit_to(self, sandbox: Sandbox) -> None:
        """Takes back what was granted and cannot be had here, as an allowlist in bubblewrap."""
        wanted = self.settings()
        limits = wanted.sandbox
        plain_image = layout.image(layout.plain(limits))
        self._revoke_on_failure(
            ("sandbox.mounts",),
            lambda: mountable_folders(limits.mounts, self._home, sandbox),
        )
        self._revoke_on_failure(
            ("network",),
            lambda: sandbox.provide(plain_image, Network(wanted.network.mode)),
        )
        self._revoke_on_failure(
            ("sandbox.packages", "sandbox.browser", "sandbox.image"),
            lambda: sandbox.provide(layout.image(limits), Network()),
        )
        self._revoke_on_failure(("app",), lambda: require_apps(sandbox.name))

    def _revoke_on_failure(self, names: tuple[str, ...], attempt: Callable[[], object]) -> None:
        """Makes the attempt if any of these settings was granted, and revokes them if it fails."""
        granted = [
            item for key, item in self._items.items() if item.granted and _is_among(key, names)
        ]
        if not granted:
            return
        try:
            attempt()
        except CannotProvide as error:
            for item in granted:
                item.granted = False
                item.trouble = str(error)

    def values(self) -> dict[str, Any]:
        """Gives the values for the creature's creature.toml.

        Without consent it leaves out even those that equal the home's, so that they keep following
        the home.
        """
        refused = {key for key, item in self._items.items() if not item.granted}
        taken = self._asked if self._is_accepted else self.habits
        return _nested({key: value for key, value in taken.items() if key not in refused})

    def settings(self) -> Settings:
        return validate(overlay(self._shared, self.values()), "Cannot import")
