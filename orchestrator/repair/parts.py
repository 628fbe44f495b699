"""The parts of a home and of a creature that can be damaged, in the order of their repair."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.messengers.connection import SERVICES
from orchestrator.repair import feature_files, history, journal, memory, other_files, settings
from orchestrator.repair.workshop import Workshop

Owner = TypeVar("Owner", Home, CreaturePaths)


@dataclass(frozen=True)
class Part(Generic[Owner]):
    check: Callable[[Owner], None]
    """Raises Damaged, and changes nothing."""
    mend: Callable[[Owner, Workshop], str]
    """Gives what is lost. It may count on all earlier parts."""
    action: str
    stops_cycles: bool = True

    def damage(self, owner: Owner) -> Damaged | None:
        try:
            self.check(owner)
        except Damaged as damage:
            return damage
        return None


_KEEP_LINES = "Keep the settings that can be used, and turn the other lines into comments."
_REBUILD_HISTORY = (
    "Build the git history again from its sound objects and the present files. Earlier versions "
    "and waiting patches that need a lost object are lost."
)
DATABASE = Part(
    other_files.check_database,
    other_files.mend_database,
    "Start a new one, and fill it from the journals. Past alerts are lost.",
)
HOME_PARTS: Sequence[Part[Home]] = (
    Part(settings.check_home, settings.mend_home, _KEEP_LINES),
    DATABASE,
    Part(history.check_pools, history.mend_pools, _REBUILD_HISTORY),
    *(
        Part(
            partial(feature_files.check_connection, service),
            partial(feature_files.mend_connection, service),
            "Put it aside. You then connect the phone again.",
            stops_cycles=False,
        )
        for service in SERVICES
    ),
)
CREATURE_PARTS: Sequence[Part[CreaturePaths]] = (
    Part(settings.check_creature, settings.mend_creature, _KEEP_LINES),
    Part(settings.check_backend, settings.mend_backend, "Name the one that a newborn would get."),
    Part(
        other_files.check_secrets,
        other_files.mend_secrets,
        "Put it aside. You then set the secrets again.",
    ),
    Part(
        other_files.check_mcp_servers,
        other_files.mend_mcp_servers,
        "Put it aside. You then add the servers again.",
    ),
    Part(history.check_creature, history.mend_creature, _REBUILD_HISTORY),
    Part(memory.check_folders, memory.mend_folders, "Write it out again from git."),
    Part(memory.check_record, memory.mend_record, "Put memory back to its last sound commit."),
    Part(
        journal.check_file,
        journal.rebuild,
        "Build the journal again from the events that can be read. The others are lost.",
    ),
    Part(
        journal.check_commits,
        journal.rebuild,
        "Build the journal again without the genomes and patches of those commits.",
        stops_cycles=False,
    ),
    Part(
        journal.check_end,
        journal.mend_end,
        "Go on numbering after the lost events, as the next cycle would.",
        stops_cycles=False,
    ),
    Part(other_files.check_workspace, other_files.mend_workspace, "Make an empty one."),
    Part(
        feature_files.check_trigger_states,
        feature_files.mend_trigger_states,
        "Put it aside. The triggers stay, and each watch takes a first look again.",
        stops_cycles=False,
    ),
    Part(
        feature_files.check_calls,
        feature_files.mend_calls,
        "List the waiting calls again, and reject those whose file is lost.",
        stops_cycles=False,
    ),
    Part(
        feature_files.check_mirror,
        feature_files.mend_mirror,
        "Put it aside. The next fetch makes a new one.",
        stops_cycles=False,
    ),
    Part(
        other_files.check_schedule,
        other_files.mend_schedule,
        "Plan the creature again from its journal.",
        stops_cycles=False,
    ),
)


def damaged_parts(
    owner: Owner, parts: Sequence[Part[Owner]], *, home_is_damaged: bool = False
) -> Iterator[tuple[Part[Owner], Damaged]]:
    """Yields each damage once, however many checks it trips."""
    seen: set[Path] = set()
    for part in parts:
        try:
            damage = part.damage(owner)
        except (TorporError, OSError):
            if not (seen or home_is_damaged):
                raise
            continue  # It can be checked only once the earlier damage is mended.
        if damage and damage.path not in seen:
            seen.add(damage.path)
            yield part, damage
