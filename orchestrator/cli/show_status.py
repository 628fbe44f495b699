"""What creatures are doing, as the operator reads it."""

from collections.abc import Sequence

from orchestrator.cli.terminal import hang, moment, say, table
from orchestrator.life.status import Glance, Status
from orchestrator.text import brief, count, dollars


def show_glances(glances: Sequence[Glance]) -> None:
    if not glances:
        return say('No creatures yet. Try `torpor demo`, or `torpor spawn NAME --purpose "…"`.')
    return table(
        ["NAME", "STATE", "DREAMS", "TODAY", "NEXT WAKE", "NOTE"],
        (
            [
                g.name,
                g.state,
                str(g.dreams),
                dollars(g.spent_today_usd),
                moment(g.next_wake),
                _note(g),
            ]
            for g in glances
        ),
    )


def _note(glance: Glance) -> str:
    waiting = glance.proposals_waiting
    return f"{count(waiting, 'proposal')} to review. " * bool(waiting) + brief(glance.reason, 100)


def show_status(status: Status) -> None:
    say(
        (status.name, "bold"),
        f" is {status.state.replace('deep_sleep', 'in deep sleep')}. ",
        (status.reason, "dim"),
    )
    rows = {
        "purpose": status.purpose,
        "it said": status.parting_note or "-",
        "next wake": moment(status.next_wake),
        "lived": f"{count(status.wakes, 'wake')}, {count(status.dreams, 'dream')}",
        "last dream": moment(status.last_dream),
        "memory": f"{count(status.observations, 'observation')}, {count(status.rules, 'rule')}",
        "unread": count(status.messages_waiting, "message"),
        "today": f"{dollars(status.spent_today_usd)} of {dollars(status.daily_cap_usd)}",
        "runs on": f"{status.model}, in {status.sandbox}",
        "folder": status.folder,
    }
    for label, value in rows.items():
        hang([(f"  {label:<12}", "dim")], value)
    for note in status.attention:
        hang([("  ! ", "bold yellow")], note)
