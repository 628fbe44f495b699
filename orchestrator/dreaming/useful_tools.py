"""Tells which tools a dream has no use for. Leaving them out of its prompt saves their tokens."""

from collections import Counter
from collections.abc import Sequence

from orchestrator.dreaming.first_message import repeated_commands
from orchestrator.host import Records
from orchestrator.journal.events import Event
from orchestrator.memory.entries import Candidate, Memory, Stage
from orchestrator.memory.evidence import command_succeeded

_STEPS_OF_A_PROCEDURE = 4


def needless_tools(
    records: Records,
    memory: Memory,
    messages: Sequence[Event],
    events: Sequence[Event],
    shown: Sequence[Candidate],
    has_pages: bool = False,
) -> set[str]:
    steps = Counter(event.wake for event in events if command_succeeded(event))
    is_long = max(steps.values(), default=0) >= _STEPS_OF_A_PROCEDURE
    may_hold_a_skill = is_long or messages or repeated_commands(records, memory, events)
    subjects = {
        "confirm": memory.observations,
        "retire": memory.observations or memory.skills or shown,
        "drop_rule": memory.rules,
        "rule_outcome": memory.rules,
        "sight": shown,
        "keep": [candidate for candidate in shown if candidate.stage == Stage.READY],
        "write_skill": memory.skills or may_hold_a_skill,
        "write_page": has_pages or is_long,
        "read_page": has_pages,
        "dismiss": messages,
    }
    return {tool for tool, subject in subjects.items() if not subject}
