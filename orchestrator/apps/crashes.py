"""What follows when an app ends by itself: a wait, a wake for the creature, and then an alert."""

from collections.abc import Iterable
from datetime import timedelta

from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.mail_and_watches import APP_CRASHES, firing_of, unheard
from orchestrator.journal.payloads import FiringData, WatchChanged
from orchestrator.text import clip, count

STEADY_SECONDS = 600
"""A run of this length ends a row of crashes."""
MOST_WAKES_AN_HOUR = 3
CRASHES_UNTIL_ALERT = 7
"""So many more, after the one that woke the creature, show that it has not mended the app."""
_SHOWN = 4000


def wait_after(failures: int, longest: float) -> float:
    """Gives the seconds before the next try, which double from one."""
    return min(float(1 << min(failures - 1, 30)), longest)


def tell_of_crash(
    records: Records, command: str, crashes: int, how: str, output: Iterable[str]
) -> None:
    """Journals one piece of news for a row of crashes, however long the row becomes."""
    enough = records.settings.app.crashes_to_wake
    if crashes == enough:
        _tell_creature(
            records, command, f"It ended {count(crashes, 'time')} in a row ({how}).", output
        )
    elif crashes >= enough + CRASHES_UNTIL_ALERT:
        _alert(records, f"has ended {crashes} times in a row ({how})")


def _tell_creature(records: Records, command: str, summary: str, output: Iterable[str]) -> None:
    journal = records.journal
    if any(_is_about_the_app(firing_of(event)) for event in unheard(journal)):
        return
    now = records.clock.now()
    lately = journal.after_time(now - timedelta(hours=1), WatchChanged)
    earlier = sum(_is_about_the_app(firing_of(event)) for event in lately)
    # Each attempt at a cure begins a new row, so a creature that finds none would never rest.
    rouses = earlier < MOST_WAKES_AN_HOUR
    if not rouses:
        _alert(records, "keeps crashing, and the creature has found no cure")
    firing = FiringData(
        id=APP_CRASHES,
        kind=APP_CRASHES,
        owner="creature",
        text=summary,
        streak=earlier + 1,
        wakes_at=now.timestamp(),
        difference=False,
    )
    text = clip("\n".join(output), _SHOWN)
    journal.append(Phase.HOST, WatchChanged, text, target=command, rouses=rouses, trigger=firing)


def _is_about_the_app(firing: FiringData | None) -> bool:
    return firing is not None and firing["id"] == APP_CRASHES


def _alert(records: Records, what: str) -> None:
    alert(
        records, "crashes", f"The app of {records.name} {what}. See: torpor app logs {records.name}"
    )


def alert(records: Records, cause: str, text: str) -> None:
    """Tells the operator once a day for each cause."""
    records.alert("app", f"{cause} {records.clock.now():%F}", text)
