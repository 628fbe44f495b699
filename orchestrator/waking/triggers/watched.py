"""The triggers that watch a command or a URL, and fire when its output changes."""

import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.errors import Refused
from orchestrator.home.future_dates import unless_ahead
from orchestrator.host import Host, Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.mail_and_watches import SLEEP_WATCH
from orchestrator.journal.payloads import ToolCalled, WakeEnded, WakeStarted
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Mount
from orchestrator.settings.schema import Settings
from orchestrator.text import brief, span
from orchestrator.waking import http_tool
from orchestrator.waking.ending import backoff, repeated_itself
from orchestrator.waking.triggers import reach
from orchestrator.waking.triggers.difference import differ, difference, is_shortened
from orchestrator.waking.triggers.state import State
from orchestrator.waking.triggers.trigger import Polled

_AS_IN_A_WAKE = 'env -u GIT_CONFIG_GLOBAL -u PYTHONUSERBASE PATH="$HOME/.local/bin:$PATH" bash -c '
_SET_OUTPUT_ASIDE = "mkdir /tmp/whole && mv /tmp/output-1.txt /tmp/whole"
_LARGEST_WHOLE = 500_000
_SHORT_OUTPUT = 300
"""The sleep's watch delivers an output up to this length as it is."""


@dataclass(frozen=True)
class _Seen:
    text: str
    failed: bool
    whole: str | None = None
    """The output in full, if `text` is shortened."""

    @property
    def is_complete(self) -> bool:
        return bool(self.whole) or not is_shortened(self.text)


@dataclass(frozen=True)
class _Watched(Polled):
    def _see(self, host: Host) -> _Seen:
        raise NotImplementedError

    def _is_repeated_by(self, action: Event[ToolCalled]) -> bool:
        raise NotImplementedError

    def describe(self, settings: Settings) -> str:
        every = span(self.interval(settings))
        return f"when `{brief(self.target, 200)}` changes (a look every {every})"

    def look_time(self, records: Records, state: State) -> datetime:
        due = super().look_time(records, state)
        ended = records.journal.last(WakeEnded)
        if self.id != SLEEP_WATCH or ended is None:
            return due
        # Wakes that do nothing with a change back off. One that saw no change needs its watch most.
        fruitless = 0 if repeated_itself(ended) else ended.data["fruitless"]
        wait = timedelta(seconds=backoff(fruitless, records.settings.sleep))
        return max(due, unless_ahead(ended.at, ended.at + wait, records.clock.now()))

    def poll(self, host: Host, state: State) -> str | None:
        records = host.records
        self.take_in_wake(records, state)
        try:
            seen = self._see(host)
        except (Refused, LineFault, OutOfTime) as fault:
            seen = _Seen(str(fault) or "It ran out of time.", failed=True)
        text = records.journal.redact(seen.text)
        whole = records.journal.redact(seen.whole) if seen.whole else None
        if seen.failed:
            if state.text is None:
                state.text = text  # What was not there is news when it comes.
            return text
        if state.text is not None and differ(state.text, text):
            self._report(records, _Seen(state.text, False, state.whole), _Seen(text, False, whole))
        state.text = text
        state.whole = whole
        return None

    def take_in_wake(self, records: Records, state: State) -> None:
        """Compares with what the creature saw for itself, so no change during its wake is missed.

        What the operator's trigger watches is news even so, because its text says what to do.
        """
        ended = records.journal.last(WakeEnded)
        if self.owner == "operator" or ended is None or state.sleep == ended.id:
            return
        state.sleep = ended.id
        started = records.journal.last(WakeStarted)
        for event in records.journal.since(started.id if started else 0, ToolCalled):
            if event.phase == Phase.WAKE and event.data["ran"] and self._is_repeated_by(event):
                state.text = event.text
                if not is_shortened(event.text):
                    state.whole = None

    def _report(self, records: Records, old: _Seen, new: _Seen) -> None:
        if self.id == SLEEP_WATCH and len(new.text) <= _SHORT_OUTPUT:
            changes = ""
        elif old.is_complete and new.is_complete:
            changes = difference(old.whole or old.text, new.whole or new.text)
        else:
            changes = difference(old.text, new.text)
        self.fire(records, changes or new.text, difference=bool(changes))


@dataclass(frozen=True)
class CommandWatch(_Watched):
    kind = "command"

    def _see(self, host: Host) -> _Seen:
        return _run(host, self.target)

    def _is_repeated_by(self, action: Event[ToolCalled]) -> bool:
        command = str(action.data["input"].get("command"))
        return action.tool == "bash" and command.strip() == self.target


@dataclass(frozen=True)
class UrlWatch(_Watched):
    """The host asks a bound service. Any other address is fetched from the creature's sandbox."""

    kind = "url"

    @classmethod
    def parse_target(cls, records: Records, given: str) -> str:
        reach.require_reachable(records, given)
        return given

    def _see(self, host: Host) -> _Seen:
        records = host.records
        reach.require_reachable(records, self.target)
        if not http_tool.is_bound(records, self.target):
            return _run(host, f"curl -qfsSLg --proto =http,https {shlex.quote(self.target)}")
        output, whole = http_tool.request_whole(records, http_tool.Get(url=self.target))
        is_kept = is_shortened(output.text) and len(whole) <= _LARGEST_WHOLE
        return _Seen(output.text, output.failed, whole if is_kept else None)

    def _is_repeated_by(self, action: Event[ToolCalled]) -> bool:
        given = action.data["input"]
        return (
            action.tool == "http"
            and str(given.get("url")).strip() == self.target
            and str(given.get("method") or "GET").upper() == "GET"
            and given.get("accept") in (None, "*/*")
        )


def _run(host: Host, command: str) -> _Seen:
    records = host.records
    creature = records.creature
    seconds = records.settings.watch.command_seconds
    limits = records.settings.sandbox
    mounts: list[Mount] = [
        layout.workspace_mount(creature),
        layout.memory_mount(creature),
        *host.extra_mounts(),
    ]
    deadline = Deadline(seconds + 60, host.stop)
    with CommandRunner(
        host.sandbox, creature, limits, mounts, deadline, records.access()
    ) as runner:
        result = runner.run(_AS_IN_A_WAKE + shlex.quote(command), seconds)
        whole = _whole_output(runner) if is_shortened(result.output) else None
    records.note_refused(runner.refused_hosts)
    return _Seen(result.output, result.status != 0, whole)


def _whole_output(runner: CommandRunner) -> str | None:
    """Fetches the file in which the sandbox keeps an output that was too long to show."""
    runner.run(_SET_OUTPUT_ASIDE, 10)
    files = runner.collect("/tmp/whole", 1, _LARGEST_WHOLE).files
    content = files[0].content if files else None
    return content[:_LARGEST_WHOLE].decode(errors="replace") if content else None
