"""Writing to a creature, and changing what it is for."""

from typing import Annotated

from pydantic import Base64Bytes, Field

from orchestrator.actions.creature import Creature
from orchestrator.journal.told_credentials import credential_warning
from orchestrator.web.actions.result import ActionResult
from orchestrator.web.message_files import MESSAGES
from orchestrator.web.routing import CREATURE, Handlers
from orchestrator.web.schemas import EventJson, PurposeText

ACTIONS: Handlers[ActionResult[object]] = Handlers()


@ACTIONS.at(f"{CREATURE}/tell")
def tell_creature(creature: Creature, text: str = "") -> ActionResult[EventJson]:
    """Sends a message, as `torpor tell` does."""
    message = creature.tell(text)
    notice = f"{creature.name} will read that at its next turn. {creature.why_not_now()}"
    warning = credential_warning(creature.name, message.text)
    return ActionResult(message.as_json(), f"{notice} {warning}".strip())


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


@ACTIONS.at(f"{CREATURE}/purpose")
def set_purpose(creature: Creature, text: str) -> ActionResult[PurposeText]:
    """Changes its purpose, as `torpor purpose` does."""
    creature.set_purpose(text)
    present = creature.purpose()
    notice = f"{creature.name} has the new purpose from its next wake on."
    return ActionResult(PurposeText(creature.name, present.text, present.author), notice)
