"""What each trigger last saw. It is a file, because a quiet look must not grow the journal."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel, ValidationError

from orchestrator.home import versions
from orchestrator.home.disk import write_file
from orchestrator.home.paths import CreaturePaths
from orchestrator.journal.mail_and_watches import SLEEP_WATCH


class State(BaseModel):
    target: str = ""
    """A state counts only for the target that it was kept for."""
    sleep: int = 0
    """The end of the wake after which it was last checked."""
    checked: datetime | None = None
    """When it last looked or, for a timed trigger, fired."""
    text: str | None = None
    """What it last saw, as a model is shown it."""
    whole: str | None = None
    """The same in full, if `text` is shortened."""
    failures: int = 0


class StatesFile(State):
    """The sleep's watch stands at the top, where it has stood since the first release."""

    format: int = versions.WATCH
    standing: dict[str, State] = {}


def read_states(creature: CreaturePaths, targets: Mapping[str, str]) -> dict[str, State]:
    """Gives a state for each trigger in `targets`, which maps ids to targets."""
    stored: dict[str, State] = defaultdict(State)
    with suppress(FileNotFoundError, ValidationError):
        file = StatesFile.model_validate_json(creature.watch.read_bytes())
        stored.update(file.standing)
        stored[SLEEP_WATCH] = State(**file.model_dump(include=set(State.model_fields)))
    states = {}
    for trigger_id, target in targets.items():
        state = stored[trigger_id]
        states[trigger_id] = state if state.target == target else State(target=target)
    if SLEEP_WATCH not in states:  # The next sleep may name the same watch again.
        states[SLEEP_WATCH] = stored[SLEEP_WATCH]
    return states


def write_states(creature: CreaturePaths, states: Mapping[str, State]) -> None:
    """Only the holder of the creature's run lock may call this."""
    standing = dict(states)
    file = StatesFile(**standing.pop(SLEEP_WATCH).model_dump(), standing=standing)
    write_file(creature.watch, file.model_dump_json().encode())
