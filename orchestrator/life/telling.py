"""Gets a message from a new process to a running orchestrator before loading the rest of Torpor.

Loading it takes as long as a sandbox takes to start, so the two can happen side by side.
"""

from orchestrator.clock import Clock
from orchestrator.home import inbox
from orchestrator.home.events import Event
from orchestrator.home.index import Index
from orchestrator.home.journal import Journal
from orchestrator.home.paths import Creature
from orchestrator.home.redaction import Redactor
from orchestrator.life import daemon


def tell(creature: Creature, text: str, clock: Clock) -> Event:
    """With the same outcome as `control.tell`."""
    message = _post_early(creature, text, clock) if daemon.is_up(creature.home) else None

    from orchestrator.host import Records
    from orchestrator.life import control
    from orchestrator.life.planning import replan

    with Records(creature, clock) as records:
        if message is None:
            return control.tell(records, text)
        replan(records)
    return message


def _post_early(creature: Creature, text: str, clock: Clock) -> Event | None:
    """Not for a creature in trouble, whose records may refuse to open."""
    with Index(creature.home) as index:
        summary = index.summary(creature.name)
        if summary.due is None or summary.held_until:
            return None
        with Journal(creature.journal, clock) as journal:
            if creature.secrets.exists():
                from orchestrator.home.secrets import read_secrets

                secrets = read_secrets(creature)
                journal.redact = Redactor({name: s.value for name, s in secrets.items()})
            message = inbox.post(journal, text)
        index.bring_forward(creature.name, clock.now())
    return message
