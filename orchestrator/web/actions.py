"""What a form or the JSON API can change.

A function's name is its operation's id in the OpenAPI description, the type of its `result` is the
schema of its answer, and the first line of its docstring goes into the manual.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from pydantic import Base64Bytes, Field

from orchestrator.actions.creature import Creature
from orchestrator.actions.triggers import NewTrigger
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.creator.probation import Rollback
from orchestrator.creator.proposals import Proposal, Trial
from orchestrator.decisions.decision import DecisionResult
from orchestrator.errors import TorporError
from orchestrator.home.app_files import AppStatus
from orchestrator.journal.events import Event, Kind
from orchestrator.journal.told_credentials import credential_warning
from orchestrator.memory.operator_edits import EditResult
from orchestrator.text import count
from orchestrator.tools.permissions import ToolPermission
from orchestrator.views.status import Status
from orchestrator.views.triggers import TriggerRow
from orchestrator.web.message_files import MESSAGES
from orchestrator.web.routing import CREATURE, Handlers, Site
from orchestrator.web.schemas import EventJson, Fork, PurposeText, StopResult

Result_co = TypeVar("Result_co", covariant=True)
UpToAHundred = Annotated[int | None, Field(ge=1, le=100)]


@dataclass(frozen=True)
class ActionResult(Generic[Result_co]):
    result: Result_co
    """The API answers with this."""
    notice: str
    """The next page shows this."""
    page: str | None = None
    """The browser goes here next. Without it, the browser goes back."""
    undo: str | None = None
    """This is the path of the action that takes the change back."""


ACTIONS: Handlers[ActionResult[object]] = Handlers()
_ENTRY = f"{CREATURE}/memory/{{id}}"
_PROPOSAL = f"{CREATURE}/proposals/{{id}}"


@ACTIONS.at("/creatures")
def spawn_creature(
    site: Site,
    name: str = "",
    purpose: str = "",
    budget: float | None = None,
    model: str | None = None,
    schedule: str | None = None,
    allow: str = "",
) -> ActionResult[Status]:
    """Makes a creature, as `torpor spawn` does. `allow` holds hosts, with commas between."""
    warnings: list[str] = []
    creature = site.torpor.spawn(
        name.strip(),
        purpose,
        budget=budget,
        model=model,
        schedule=schedule,
        allow=[allow] if allow.strip() else [],
        on_warning=warnings.append,
    )
    notes = [f"Spawned {creature.name}.", creature.why_not_now(), *warnings]
    return ActionResult(creature.status(), " ".join(notes), page=f"/creatures/{creature.name}")


@ACTIONS.at(f"{CREATURE}/tell")
def tell_creature(creature: Creature, text: str = "") -> ActionResult[EventJson]:
    """Sends a message, as `torpor tell` does."""
    message = creature.tell(text)
    notice = f"{creature.name} will read that at its next turn. {creature.why_not_now()}"
    warning = credential_warning(creature.name, message.text)
    return ActionResult(message.as_json(), f"{notice} {warning}".strip())


@ACTIONS.at("/decisions/{id}")
def decide(site: Site, id: str, choice: str = "", text: str = "") -> ActionResult[DecisionResult]:
    """Decides on what was shown, as `torpor decide` does. `text` is a reason, or an answer."""
    with site.long_request():
        result = site.torpor.decide(id, choice, text=text)
    return ActionResult(result, result.message, page="/needs")


@ACTIONS.at(f"{CREATURE}/permissions")
def set_permission(
    creature: Creature, permission: str, value: str
) -> ActionResult[list[ToolPermission]]:
    """Sets a permission to allow, ask or deny, as `torpor permission set` does."""
    rows = creature.permissions.set(permission, value)
    return ActionResult(rows, f"Set {count(len(rows), 'permission')} to {value}.")


@ACTIONS.at(f"{CREATURE}/wake")
def wake_creature(creature: Creature) -> ActionResult[Status]:
    """Makes it due now, as `torpor wake` does."""
    creature.wake()
    notice = f"{creature.name} is due to wake now. {creature.why_not_now()}"
    return ActionResult(creature.status(), notice)


@ACTIONS.at(f"{CREATURE}/pause")
def pause_creature(creature: Creature) -> ActionResult[Status]:
    """Keeps it asleep, as `torpor pause` does."""
    creature.pause()
    return ActionResult(creature.status(), creature.after_pausing())


@ACTIONS.at(f"{CREATURE}/resume")
def resume_creature(creature: Creature) -> ActionResult[Status]:
    """Lets it wake again, as `torpor resume` does."""
    creature.resume()
    notice = f"{creature.name} may wake again. {creature.why_not_now()}"
    return ActionResult(creature.status(), notice)


@ACTIONS.at(f"{CREATURE}/fork")
def fork_creature(
    site: Site,
    creature: Creature,
    new: str | None = None,
    count: UpToAHundred = None,
    model: str | None = None,
    budget: float | None = None,
    paused: bool = False,
) -> ActionResult[list[Fork]]:
    """Copies it, as `torpor fork` does. `new` is the copy's name."""
    with site.long_request():
        children = creature.fork(new, count=count, model=model, budget=budget, paused=paused)
    forks = [Fork(child.name, str(child.paths.root), creature.name) for child in children]
    names = ", ".join(fork.name for fork in forks)
    notice = f"Forked {names} from {creature.name}. {site.torpor.budget_warning()}"
    return ActionResult(forks, notice)


def edited(creature: Creature, edit: EditResult, notice: str) -> ActionResult[EditResult]:
    if edit.id is None:
        return ActionResult(edit, " ".join(["Nothing had to change.", *edit.notes]))
    undo_path = f"/creatures/{creature.name}/changes/{edit.id}/undo"
    return ActionResult(edit, " ".join([notice, *edit.notes]), undo=undo_path)


@ACTIONS.at(f"{CREATURE}/memory")
def add_entry(
    site: Site,
    creature: Creature,
    text: str,
    tier: str | None = None,
    pin: bool = False,
    check: str | None = None,
    rule: bool = False,
) -> ActionResult[EditResult]:
    """Adds a fact, or with `rule` a rule, as `torpor memory add` does."""
    if rule and (tier or check):
        raise TorporError("A rule has no tier and no check. Leave out `rule`, or those.")
    if rule:
        return edited(creature, creature.memory.add_rule(text, pin=pin), "Added the rule.")
    with site.long_request() if check else nullcontext():
        edit = creature.memory.add(text, tier=tier, pin=pin, check=check)
    return edited(creature, edit, "Added that to memory.")


@ACTIONS.at(f"{_ENTRY}/pin")
def pin_entry(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Keeps every model from changing an entry, as `torpor memory pin` does."""
    return edited(creature, creature.memory.pin(id), f"Pinned {id}. No model can change it.")


@ACTIONS.at(f"{_ENTRY}/unpin")
def unpin_entry(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Takes a pin away, as `torpor memory unpin` does."""
    return edited(creature, creature.memory.unpin(id), f"Unpinned {id}.")


@ACTIONS.at(f"{_ENTRY}/forget")
def forget_entry(creature: Creature, id: str, why: str = "") -> ActionResult[EditResult]:
    """Retires an entry, as `torpor memory forget` does."""
    return edited(creature, creature.memory.forget(id, why=why), f"Retired {id}.")


@ACTIONS.at(f"{_ENTRY}/keep")
def keep_claim(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Promotes a candidate, as `torpor memory keep` does."""
    return edited(creature, creature.memory.keep(id), f"Kept {id}.")


@ACTIONS.at(f"{_ENTRY}/reject")
def reject_claim(creature: Creature, id: str, why: str = "") -> ActionResult[EditResult]:
    """Closes a candidate, as `torpor memory reject` does."""
    return edited(creature, creature.memory.reject(id, why=why), f"Rejected {id}.")


@ACTIONS.at(f"{_ENTRY}/accept")
def accept_retirement(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Carries out a held change, as `torpor memory accept` does."""
    done = "Accepted" if _is_held_addition(creature, id) else "Retired"
    return edited(creature, creature.memory.accept(id), f"{done} {id}.")


@ACTIONS.at(f"{_ENTRY}/decline")
def decline_retirement(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Turns a held change down, as `torpor memory decline` does."""
    notice = f"Declined {id}." if _is_held_addition(creature, id) else f"{id} stays."
    return edited(creature, creature.memory.decline(id), notice)


def _is_held_addition(creature: Creature, id: str) -> bool:
    return any(hold.entry_id == id and hold.proposed for hold in creature.memory.held())


@ACTIONS.at(f"{CREATURE}/changes/{{id}}/undo")
def undo_change(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Reverses a change of memory, as `torpor memory undo` does."""
    return edited(creature, creature.memory.undo(id), f"Undid {id}.")


@ACTIONS.at(f"{CREATURE}/evaluate")
def evaluate_genome(site: Site, creature: Creature, question: str = "") -> ActionResult[Evaluation]:
    """Runs the Creator now, as `torpor evaluate` does."""

    def stop_with_the_server(event: Event) -> None:
        if event.kind == Kind.ACTION:
            site.require_open()

    with site.long_request():
        evaluation = creature.genome.evaluate(question, on_event=stop_with_the_server)
    return ActionResult(evaluation, f"The Creator has finished: {evaluation.title}")


@ACTIONS.at(f"{_PROPOSAL}/trial")
def trial_proposal(
    site: Site,
    creature: Creature,
    id: str,
    runs: UpToAHundred = None,
    budget: float | None = None,
    tasks: list[str] | None = None,
    with_memory: bool = False,
    own_task: bool = False,
) -> ActionResult[Trial]:
    """Runs the present and the patched genome on your tasks, as `torpor trial` does."""
    with site.long_request():
        trial = creature.proposals.trial(
            id,
            runs=runs,
            budget=budget,
            tasks=tasks or (),
            with_memory=with_memory,
            own_task=own_task,
            progress=lambda _: site.require_open(),
        )
    return ActionResult(trial, f"The trial of {id} has ended. {trial.stopped}")


def _decided(creature: Creature, proposal: Proposal) -> ActionResult[Proposal]:
    return ActionResult(proposal, creature.proposals.consequence(proposal))


@ACTIONS.at(f"{_PROPOSAL}/approve")
def approve_proposal(
    creature: Creature, id: str, commit: str | None = None
) -> ActionResult[Proposal]:
    """Merges it, as `torpor approve --yes` does. With `commit`, only if it has that one."""
    return _decided(creature, creature.proposals.approve(id, commit=commit))


@ACTIONS.at(f"{_PROPOSAL}/reject")
def reject_proposal(creature: Creature, id: str, why: str = "") -> ActionResult[Proposal]:
    """Turns it down, as `torpor reject` does."""
    return _decided(creature, creature.proposals.reject(id, why=why))


@ACTIONS.at(f"{_PROPOSAL}/send-back")
def send_proposal_back(creature: Creature, id: str, why: str = "") -> ActionResult[Proposal]:
    """Has the Creator try again, as `torpor send-back` does."""
    return _decided(creature, creature.proposals.send_back(id, why=why))


@ACTIONS.at(f"{_PROPOSAL}/rollback")
def roll_proposal_back(creature: Creature, id: str, why: str = "") -> ActionResult[Rollback]:
    """Returns to the genome before it, as `torpor rollback NAME ID` does."""
    rollback = creature.genome.roll_back(id, why=why)
    notice = f"Took back {count(len(rollback.undone), 'change')} of the genome."
    if rollback.saved_edits:
        notice += f" Your uncommitted edits are on the branch {rollback.saved_edits}."
    return ActionResult(rollback, notice)


@ACTIONS.at(f"{CREATURE}/triggers")
def add_trigger(
    creature: Creature,
    text: str = "",
    cron: str | None = None,
    at: str | None = None,
    command: str | None = None,
    url: str | None = None,
    webhook: bool = False,
    every: float | None = None,
) -> ActionResult[NewTrigger]:
    """Sets a trigger, as `torpor trigger add` does."""
    new = creature.triggers.add(
        text, cron=cron, at=at, command=command, url=url, webhook=webhook, every=every
    )
    return ActionResult(new, f"Set {new.id}. It wakes {creature.name} {new.when}.")


@ACTIONS.at(f"{CREATURE}/triggers/{{id}}/remove")
def remove_trigger(creature: Creature, id: str) -> ActionResult[TriggerRow]:
    """Removes a trigger, as `torpor trigger remove` does."""
    row = creature.triggers.remove(id)
    return ActionResult(row, f"Removed {row.id}.")


@ACTIONS.at(f"{CREATURE}/app/grant")
def grant_app(site: Site, creature: Creature, port: int | None = None) -> ActionResult[AppStatus]:
    """Lets it keep an app, as `torpor app grant` does."""
    with site.long_request():
        return ActionResult(creature.app.grant(port=port), f"{creature.name} may keep an app.")


@ACTIONS.at(f"{CREATURE}/app/revoke")
def revoke_app(site: Site, creature: Creature) -> ActionResult[AppStatus]:
    """Stops its app and takes the grant back, as `torpor app revoke` does."""
    with site.long_request():
        return ActionResult(creature.app.revoke(), f"{creature.name} may keep no app.")


@ACTIONS.at(f"{CREATURE}/app/start")
def start_app(
    site: Site, creature: Creature, command: str | None = None
) -> ActionResult[AppStatus]:
    """Runs a command as its app, or restarts the last one, as `torpor app start` does."""
    with site.long_request():
        app = creature.app.start(command)
    return ActionResult(app, f"The app is {app.state}.")


@ACTIONS.at(f"{CREATURE}/app/stop")
def stop_app(site: Site, creature: Creature) -> ActionResult[AppStatus]:
    """Stops its app, as `torpor app stop` does."""
    with site.long_request():
        app = creature.app.stop()
    return ActionResult(app, f"The app is {app.state}.")


@ACTIONS.at(MESSAGES)
def send_message(
    creature: Creature,
    text: str = "",
    files: dict[str, Base64Bytes] | None = None,
    answers: str | None = None,
    key: Annotated[str | None, Field(max_length=200)] = None,
) -> ActionResult[EventJson]:
    """Sends a message. `files` maps names to base64, and a repeated `key` is sent only once."""
    message = creature.tell(text, files=list((files or {}).items()), answers=answers, key=key)
    notice = f"{creature.why_not_now()} {credential_warning(creature.name, message.text)}"
    return ActionResult(message.as_json(), notice.strip())


@ACTIONS.at(f"{CREATURE}/stop")
def stop_creature(creature: Creature) -> ActionResult[StopResult]:
    """Ends its wake at once, as `torpor stop` does."""
    stopped = creature.stop()
    notice = f"Stopped {creature.name}." if stopped else f"{creature.name} is not awake."
    return ActionResult(StopResult(creature.name, stopped), notice)


@ACTIONS.at(f"{CREATURE}/purpose")
def set_purpose(creature: Creature, text: str) -> ActionResult[PurposeText]:
    """Changes its purpose, as `torpor purpose` does."""
    creature.set_purpose(text)
    present = creature.purpose()
    notice = f"{creature.name} has the new purpose from its next wake on."
    return ActionResult(PurposeText(creature.name, present.text, present.author), notice)


@ACTIONS.at(f"{CREATURE}/pages")
def write_page(
    creature: Creature, page: str = "", text: str = "", description: str = ""
) -> ActionResult[EditResult]:
    """Adds or replaces a page, as `torpor page write` does."""
    return edited(creature, creature.pages.write(page, text, description=description), "Saved.")


@ACTIONS.at(f"{CREATURE}/pages/{{id}}/remove")
def remove_page(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Removes a page, as `torpor page remove` does."""
    return edited(creature, creature.pages.remove(id), f"Removed {id}.")
