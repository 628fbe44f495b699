"""What a creature is doing at this moment: above all, which command is running."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from orchestrator.home.torpor_db import State
from orchestrator.journal.events import Event, Kind, Phase, is_a
from orchestrator.journal.payloads import CallData, ModelReplied, ToolCalled
from orchestrator.journal.store import Journal
from orchestrator.text import brief, span

Doing = Literal["asleep", "waking", "thinking", "running", "lingering", "dreaming"]
_LONGEST_COMMAND = 300
_INSTANT = ("sleep", "reply", "notify", "ask", "close_question", "progress")


@dataclass(frozen=True)
class Activity:
    """What a creature is doing. `dreaming` stands for every phase of sleep that does work."""

    doing: Doing
    since: datetime | None = None
    command: str = ""
    """What is running: a command after `$ `, or the name of another tool."""

    def in_words(self, now: datetime) -> str:
        if self.doing == "lingering":
            return "It has answered, and waits a little for your next message."
        if self.since is None:
            return ""
        so_far = span(max((now - self.since).total_seconds(), 0))
        if self.command:
            return f"Running for {so_far}: {self.command}"
        return f"Thinking for {so_far}."


class CallTracker:
    """Follows a wake's events. Calls run in order, so the first without a result is running."""

    def __init__(self) -> None:
        self._waiting: list[CallData] = []

    @property
    def running(self) -> str:
        if not self._waiting or self._waiting[0]["name"] in _INSTANT:
            return ""
        call = self._waiting[0]
        command = call["input"].get("command")
        if call["name"] == "bash" and isinstance(command, str):
            return f"$ {brief(command, _LONGEST_COMMAND)}"
        return brief(call["name"], 80)

    def see(self, event: Event) -> bool:
        """Says whether the event changes which call is running."""
        if event.phase != Phase.WAKE:
            return False
        first = self._waiting[:1]
        if is_a(event, ModelReplied):
            self._waiting = list(event.data["calls"])
        elif is_a(event, ToolCalled):
            self._waiting = [call for call in self._waiting if call["id"] != event.data["call"]]
        elif event.kind in (Kind.WAKE_STARTED, Kind.WAKE_ENDED):
            self._waiting = []
        return self._waiting[:1] != first


def activity(journal: Journal, state: str, is_running: bool) -> Activity:
    """`is_running` says whether a process has the creature in its charge."""
    if not is_running or state == State.ASLEEP:
        return Activity("asleep")
    if state != State.AWAKE:
        return Activity("dreaming")
    started = journal.last(Kind.WAKE_STARTED)
    ended = journal.last(Kind.WAKE_ENDED)
    if started is None or (ended and ended.id > started.id):
        return Activity("waking")
    turn = journal.last(Kind.REPLY)
    calls = CallTracker()
    since = started.at
    is_lingering = False
    for event in journal.since(max(turn.id - 1 if turn else 0, started.id)):
        if calls.see(event) or event.kind in (Kind.REPLY, Kind.LINGERING):
            since = event.at
            is_lingering = event.kind == Kind.LINGERING
        elif is_lingering and event.kind == Kind.MESSAGE:
            since = event.at
            is_lingering = False
    if is_lingering:
        return Activity("lingering", since)
    return Activity("running" if calls.running else "thinking", since, calls.running)
