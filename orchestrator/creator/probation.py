"""Judges a new genome by its first wakes, and rolls back to the last good one."""

from dataclasses import dataclass

from orchestrator.creator import lineage
from orchestrator.creator.lineage import Generation
from orchestrator.creator.patch import Patch
from orchestrator.creator.proposals import find, sync_with_git
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.history import Author
from orchestrator.home.snapshot import blob_hash
from orchestrator.host import GENOME, Records
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import ModelReplied
from orchestrator.text import brief, fold
from orchestrator.waking.ending import Outcome
from orchestrator.waking.wake_log import finished_wakes

# Any other outcome is the fault of the model, the engine, the budget or nobody.
_SURVIVED = (Outcome.SLEPT, Outcome.FORCED, Outcome.LOOP)


@dataclass(frozen=True)
class Probation:
    wakes_left: int
    failure: str = ""


@dataclass(frozen=True)
class Rollback:
    to: Generation
    undone: list[Generation]
    saved_edits: str | None
    """The branch that holds the operator's uncommitted edits, if they were in the way."""


def probation(records: Records, generation: Generation) -> Probation:
    """Works out how many wakes a generation has yet to survive, and whether it has failed."""
    left = generation.probation_wakes
    if not left:
        return Probation(left)
    for started, ended in finished_wakes(records.journal, generation.event):
        if started.data["genome"] != generation.version:
            continue
        outcome = ended.data["outcome"]
        if outcome == Outcome.CRASHED:
            return Probation(left, f"Wake {ended.wake} crashed ({ended.label}). {ended.text}")
        if outcome not in _SURVIVED:
            continue
        if _asked_the_model(records, started, ended):
            left -= 1
            if left == 0:
                break
        elif started.data["messages_waiting"]:
            return Probation(left, f"Wake {ended.wake} slept on your message without reading it.")
    return Probation(left)


def wakes_left(records: Records) -> int:
    with records.history.exclusive():
        return probation(records, lineage.generations_in_force(records)[-1]).wakes_left


def enforce(records: Records) -> None:
    """Rolls back a genome that has failed its probation.

    It judges by the journal alone, so it also finishes what a killed host did not get to.
    """
    with records.history.exclusive():
        sync_with_git(records)
        line = lineage.generations_in_force(records)
        if failure := probation(records, line[-1]).failure:
            why = f"It failed its probation. {failure}"
            _return_to(records, line, last_good(records, line), Author.HOST, why)
            sync_with_git(records)


def roll_back(records: Records, before: str | None, why: str) -> Rollback:
    """Returns to the genome just before a proposal, if one is named.

    Otherwise it returns to the last good genome during a probation, and by one step outside one.
    """
    proposal = find(records, before) if before else None
    with records.history.exclusive():
        sync_with_git(records)  # So that each merge is on record before it is taken back.
        line = lineage.generations_in_force(records)
        before_each = {generation.event: at for at, generation in enumerate(line[1:])}
        if proposal and proposal.generation not in before_each:
            state = proposal.state.replace("_", " ")
            raise TorporError(f"{proposal.id} is not in the genome. Its state is: {state}.")
        if proposal and proposal.generation:
            place = before_each[proposal.generation]
        elif len(line) == 1:
            raise TorporError(f"{records.name} has the genome that it was born with.")
        else:
            unproven = probation(records, line[-1]).wakes_left
            place = last_good(records, line) if unproven else len(line) - 2
        if line[place].version == line[-1].version:
            raise TorporError("That genome has the same files as the present one.")
        reason = f"The operator rolled it back. {brief(why, 2000)}".strip()
        done = _return_to(records, line, place, Author.OPERATOR, reason)
        sync_with_git(records)
    return done


def _asked_the_model(records: Records, started: Event, ended: Event) -> bool:
    reply = next(records.journal.since(started.id, ModelReplied), None)
    return reply is not None and reply.id < ended.id


def last_good(records: Records, line: list[Generation]) -> int:
    """Gives the place in the line of the latest earlier genome that passed its probation."""
    earlier = reversed(range(len(line) - 1))
    return next(place for place in earlier if not probation(records, line[place]).wakes_left)


def _return_to(
    records: Records, line: list[Generation], place: int, author: Author, why: str
) -> Rollback:
    history = records.history
    target = line[place]
    present = history.files(history.head(), GENOME)
    patch = Patch(present, history.files(target.commit, GENOME))
    if not patch.changes:  # The operator had put the same files back, so there is no better one.
        return Rollback(target, [], None)
    edits = {path: data for path, data in records.genome_edits().items() if path in patch.commits}
    saved = None
    if edits:
        saved = _set_aside(records, edits)
        why += f" Your uncommitted edits are on the branch {saved}."
    title = f"{lineage.ROLLBACK}{target.commit[:10]}: {brief(target.title, 100)}"
    history.commit(patch.commits, author, f"{title}\n\n{fold(why)}")
    return Rollback(target, line[place + 1 :], saved)


def _set_aside(records: Records, edits: dict[str, bytes | None]) -> str:
    """Moves the operator's uncommitted edits to a new branch, and gives its name."""
    history = records.history
    branch = f"set-aside/{blob_hash(repr(edits).encode())[:12]}"
    history.branch(branch, history.head(), edits, Author.OPERATOR, "Edits that a rollback met")
    for path in edits:
        committed = history.file(path)
        if committed is None:
            (records.creature.root / path).unlink(missing_ok=True)
        else:
            write_file(records.creature.root / path, committed)
    return branch
