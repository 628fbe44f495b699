"""A sleeping creature's watch: a short run now and then, with no model, until something changes."""

import re
import shlex
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import BaseModel, ValidationError

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.errors import Refused
from orchestrator.home import versions
from orchestrator.home.disk import write_file
from orchestrator.home.future_dates import unless_ahead
from orchestrator.host import Host, Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import (
    NoticeGiven,
    ToolCalled,
    WakeEnded,
    WakeStarted,
    WatchChanged,
)
from orchestrator.model.toolbox import Output
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Mount, SandboxUnavailable
from orchestrator.text import brief, last_lines
from orchestrator.waking import http_tool
from orchestrator.waking.ending import backoff, repeated_itself
from orchestrator.waking.protocol import Watch

_COMPARED_CHARACTERS = 1000
_AS_IN_A_WAKE = 'env -u GIT_CONFIG_GLOBAL -u PYTHONUSERBASE PATH="$HOME/.local/bin:$PATH" bash -c '
_HASH = re.compile(r"(?m)^\[.*\bhash (\w{12})(?: \.\.\.)?\]$")
"""Of the whole of an output that was shortened."""
_REMARK = re.compile(r"(?m)^\[(?:no output|a background job is still running\..*)\]\Z")


class _State(BaseModel):
    """In a file and not in the journal, which a check that finds nothing must not grow."""

    format: int = versions.WATCH
    target: str
    sleep: int = 0
    """The end of the wake after which it was last checked."""
    checked: datetime | None = None
    text: str | None = None
    """What the creature was last shown."""
    failures: int = 0


def current(records: Records) -> tuple[Watch, Event[WakeEnded]] | None:
    """The watch that stands, and the end of the wake that set it."""
    journal = records.journal
    ended = journal.last_own(WakeEnded)
    later = (journal.last(WakeStarted), journal.last(WatchChanged))
    if not (ended and ended.data["watch"]) or any(e and e.id > ended.id for e in later):
        return None
    return Watch(**ended.data["watch"]), ended


def watch_time(records: Records) -> datetime | None:
    found = current(records)
    if found is None:
        return None
    watch, ended = found
    settings = records.settings
    now = records.clock.now()
    # Wakes that do nothing with a change back off. One that saw no change needs its watch most.
    wait = 0 if repeated_itself(ended) else backoff(ended.data["fruitless"], settings.sleep)
    times = [unless_ahead(ended.at, ended.at + timedelta(seconds=wait), now)]
    if checked := _state(records, watch).checked:
        interval = timedelta(seconds=max(watch.every, settings.watch.min_seconds))
        times.append(unless_ahead(checked, checked + interval, now))
    return max(times)


def failures(records: Records, watch: Watch) -> int:
    return _state(records, watch).failures


def set_mark(host: Host) -> None:
    """With nothing yet to compare with, looks at once, since a later look would hide a change."""
    records = host.records
    found = current(records)
    if found and _last_seen(records, *found).text is None:
        with suppress(SandboxUnavailable):
            check(host)


def check(host: Host) -> None:
    records = host.records
    found = current(records)
    if found is None:
        return
    watch, ended = found
    state = _last_seen(records, watch, ended)
    seen = _run_watch(host, watch)
    state.sleep = ended.id
    state.checked = records.clock.now()
    text = records.journal.redact(seen.text)
    if state.text is None:
        state.text = text  # Even a failure: what was not there is news when it comes.
    if seen.failed:
        state.failures += 1
        if state.failures == records.settings.watch.alert_after:
            _alert(records, watch, text, state.failures)
    else:
        if _differ(state.text, text):
            records.journal.append(Phase.HOST, WatchChanged, text, target=watch.target, rouses=True)
        state.text = text
        state.failures = 0
    write_file(records.creature.watch, state.model_dump_json().encode())


def _last_seen(records: Records, watch: Watch, ended: Event) -> _State:
    """What the creature saw for itself comes first, so that no change during its wake is missed."""
    state = _state(records, watch)
    if state.sleep != ended.id:
        own = _seen_in_the_wake(records, watch)
        if own is not None:
            state.text = own
    return state


def _state(records: Records, watch: Watch) -> _State:
    with suppress(FileNotFoundError, ValidationError):
        state = _State.model_validate_json(records.creature.watch.read_bytes())
        if state.target == watch.target:
            return state
    return _State(target=watch.target)


def _run_watch(host: Host, watch: Watch) -> Output:
    records = host.records
    seconds = host.records.settings.watch.command_seconds
    creature = records.creature
    limits = records.settings.sandbox
    try:
        if watch.url:
            return http_tool.request(records, http_tool.Get(url=watch.url))
        mounts: list[Mount] = [
            layout.workspace_mount(creature),
            layout.memory_mount(creature),
            *host.extra_mounts(),
        ]
        deadline = Deadline(seconds + 60, host.stop)
        with CommandRunner(
            host.sandbox, creature, limits, mounts, deadline, records.access()
        ) as runner:
            result = runner.run(_AS_IN_A_WAKE + shlex.quote(watch.target), seconds)
        records.note_refused(runner.refused_hosts)
    except (Refused, LineFault, OutOfTime) as fault:
        return Output(str(fault) or "It ran out of time.", True)
    return Output(result.output, result.status != 0)


def _seen_in_the_wake(records: Records, watch: Watch) -> str | None:
    started = records.journal.last(WakeStarted)
    text = None
    for event in records.journal.since(started.id if started else 0, ToolCalled):
        if event.phase == Phase.WAKE and event.data["ran"] and _repeats_watch(event, watch):
            text = event.text
    return text


def _repeats_watch(action: Event[ToolCalled], watch: Watch) -> bool:
    given = action.data["input"]
    if watch.command:
        return action.tool == "bash" and str(given.get("command")).strip() == watch.command
    return (
        action.tool == "http"
        and str(given.get("url")).strip() == watch.url
        and str(given.get("method") or "GET").upper() == "GET"
        and given.get("accept") in (None, "*/*")
    )


def _differ(*outputs: str) -> bool:
    old, new = (_REMARK.sub("", output.strip()).strip() for output in outputs)
    old_hash = _HASH.findall(old)
    new_hash = _HASH.findall(new)
    if old_hash and new_hash and old_hash != new_hash:
        return True
    if old_hash or new_hash:  # Another genome may shorten in its own way, and give no hash.
        return (old[:_COMPARED_CHARACTERS], old[-_COMPARED_CHARACTERS:]) != (
            new[:_COMPARED_CHARACTERS],
            new[-_COMPARED_CHARACTERS:],
        )
    return old != new


def _alert(records: Records, watch: Watch, output: str, times: int) -> None:
    target = brief(watch.target, 200)
    text = f"The watch of `{target}` failed {times} times in a row:\n{last_lines(output)}"
    event = records.journal.append(Phase.HOST, NoticeGiven, text)
    records.index.outbox.add(records.name, "watch", event.id, text, event.at)
