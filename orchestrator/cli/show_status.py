"""What creatures are doing, as the operator reads it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.terminal import Piece, hang, moment, near, say, table
from orchestrator.life.glance import Glance
from orchestrator.text import brief, count, dollars

if TYPE_CHECKING:
    from orchestrator.life.status import Status

NOT_UP = "No orchestrator is running, so nobody wakes by itself. Start one with: torpor up -d"
HEADINGS = ["NAME", "STATE", "TODAY", "LAST DREAM", "NEXT WAKE", "WHY"]
_STATE_STYLES = {
    "awake": "bold green",
    "dreaming": "blue",
    "deep_sleep": "blue",
    "parked": "bold red",
    "waiting": "yellow",
    "paused": "dim",
}


def show_glances(glances: Sequence[Glance]) -> None:
    if not glances:
        return say('No creatures yet. Try `torpor demo`, or `torpor spawn NAME --purpose "…"`.')
    return table(HEADINGS, map(glance_row, glances))


def glance_row(glance: Glance) -> list[Piece]:
    waiting = glance.proposals_waiting
    return [
        glance.name,
        (glance.state, _STATE_STYLES.get(glance.state, "")),
        dollars(glance.spent_today_usd),
        near(glance.last_dream),
        near(glance.next_wake),
        f"{count(waiting, 'proposal')} to review. " * bool(waiting) + brief(glance.reason, 200),
    ]


def show_status(status: "Status") -> None:
    state = (
        status.state.replace("deep_sleep", "in deep sleep"),
        _STATE_STYLES.get(status.state, ""),
    )
    say((status.name, "bold"), " is ", state, f". {status.reason}")
    rows = {
        "purpose": status.purpose,
        "it said": status.parting_note,
        "next wake": status.next_wake and f"{moment(status.next_wake)} ({near(status.next_wake)})",
        "schedule": status.schedule,
        "lived": f"{count(status.wakes, 'wake')}, {count(status.dreams, 'dream')}",
        "last dream": status.last_dream
        and f"{moment(status.last_dream)} ({near(status.last_dream)})",
        "memory": f"{count(status.observations, 'observation')}, {count(status.rules, 'rule')}",
        "unread": status.messages_waiting and count(status.messages_waiting, "message"),
        "today": f"{dollars(status.spent_today_usd)} of {dollars(status.daily_cap_usd)}",
        "runs on": f"{status.model}, in {status.sandbox}",
        "folder": status.folder,
    }
    for label, value in rows.items():
        if value:
            hang([(f"  {label:<12}", "dim")], str(value))
    notes = [f"When that is mended: torpor resume {status.name}"] * (status.state == "parked")
    notes += [NOT_UP] * bool(status.next_wake and not status.orchestrator_up)
    for note in notes + status.attention:
        hang([("  ! ", "bold yellow")], note)
