"""A sleeping creature's watch: a short run now and then, with no model, until something changes."""

import shlex
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import BaseModel, ValidationError

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.errors import Refused
from orchestrator.home.disk import write_file
from orchestrator.home.events import Event, Kind, Phase
from orchestrator.host import Host, Records
from orchestrator.model.toolbox import Output
from orchestrator.sandbox import layout
from orchestrator.sandbox.bench import Bench
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Bind
from orchestrator.text import brief, last_lines
from orchestrator.waking import services
from orchestrator.waking.ending import backoff
from orchestrator.waking.protocol import Watch
from orchestrator.waking.services import Response

_COMPARED = 5000
_WITH_DIGEST = (
    "PATH=~/.local/bin:$PATH bash -c {} > /tmp/seen 2>&1; status=$?; "
    "sha256sum < /tmp/seen; cat /tmp/seen; exit $status"
)


class _State(BaseModel):
    """In a file and not in the journal, which a check that finds nothing must not grow."""

    format: int = 1
    target: str
    sleep: int = 0
    """The end of the wake after which it was last checked."""
    checked: datetime | None = None
    text: str | None = None
    """What the creature was last shown."""
    digest: str = ""
    failures: int = 0


def current(records: Records) -> tuple[Watch, Event] | None:
    """The watch that stands, and the end of the wake that set it."""
    journal = records.journal
    ended = journal.last(Kind.WAKE_ENDED)
    later = (journal.last(kind) for kind in (Kind.WAKE_STARTED, Kind.CHANGE, Kind.FORKED))
    if not (ended and ended.data["watch"]) or any(e and e.id > ended.id for e in later):
        return None
    return Watch(**ended.data["watch"]), ended


def watch_time(records: Records) -> datetime | None:
    if (found := current(records)) is None:
        return None
    (watch, ended), settings = found, records.settings
    # Wakes that do nothing with a change back off like any others.
    times = [ended.at + timedelta(seconds=backoff(ended.data["fruitless"], settings.sleep))]
    if checked := _state(records, watch).checked:
        interval = timedelta(seconds=max(watch.every, settings.watch.min_seconds))
        times.append(min(checked, records.clock.now()) + interval)
    return max(times)


def failures(records: Records, watch: Watch) -> int:
    return _state(records, watch).failures


def check(host: Host) -> None:
    records = host.records
    if (found := current(records)) is None:
        return
    watch, ended = found
    state, seen = _state(records, watch), _look(host, watch)
    # Against what the creature last saw, so that a change during its wake is not missed.
    if state.sleep != ended.id and (own := _seen_in_the_wake(records, watch)) is not None:
        state.text, state.digest = own, ""
    state.sleep, state.checked = ended.id, records.clock.now()
    text = records.journal.redact(seen.output.text)
    if seen.output.failed:
        state.failures += 1
        if state.failures == records.settings.watch.alert_after:
            _alert(records, watch, text, state.failures)
    else:
        differs = (
            seen.digest != state.digest if state.digest else _ends(text) != _ends(state.text or "")
        )
        if differs and state.text is not None:
            news = text or "[no output]"
            records.journal.append(Phase.HOST, Kind.CHANGE, news, target=watch.target, rouses=True)
        state.text, state.digest, state.failures = text, seen.digest, 0
    write_file(records.creature.watch, state.model_dump_json().encode())


def _state(records: Records, watch: Watch) -> _State:
    with suppress(FileNotFoundError, ValidationError):
        state = _State.model_validate_json(records.creature.watch.read_bytes())
        if state.target == watch.target:
            return state
    return _State(target=watch.target)


def _look(host: Host, watch: Watch) -> Response:
    records, seconds = host.records, host.records.settings.watch.command_seconds
    creature, limits = records.creature, records.settings.sandbox
    try:
        if watch.url:
            return services.request(records, services.Get(url=watch.url))
        mounts = [
            layout.workspace(creature),
            Bind(creature.memory, layout.MEMORY),
            *host.extra_mounts(),
        ]
        deadline = Deadline(seconds + 60, host.stop)
        with Bench(host.sandbox, creature, limits, mounts, deadline, records.access()) as bench:
            result = bench.run(_WITH_DIGEST.format(shlex.quote(watch.target)), seconds)
        records.note_refused(bench.refused_hosts)
    except (Refused, LineFault, OutOfTime) as fault:
        return Response(Output(str(fault) or "It ran out of time.", True))
    digest, _, text = (
        result.output.partition("\n") if result.status is not None else ("", "", result.output)
    )
    return Response(Output(text, result.status != 0), digest)


def _seen_in_the_wake(records: Records, watch: Watch) -> str | None:
    started, text = records.journal.last(Kind.WAKE_STARTED), None
    for event in records.journal.since(started.id if started else 0, Kind.ACTION):
        given, is_own = event.data["input"], event.phase == Phase.WAKE and not event.data["error"]
        is_a_get = event.tool == "http" and str(given.get("method") or "GET").upper() == "GET"
        asked = given.get("url") if is_a_get else event.tool == "bash" and given.get("command")
        if is_own and str(asked).strip() == watch.target:
            text = event.text
    return text


def _ends(text: str) -> tuple[str, str]:
    """All that can be compared of an output that may have been shortened in the middle."""
    text = text.strip().removeprefix("[no output]")
    return text[:_COMPARED], text[-_COMPARED:]


def _alert(records: Records, watch: Watch, output: str, times: int) -> None:
    target = brief(watch.target, 200)
    text = f"The watch of `{target}` failed {times} times in a row:\n{last_lines(output)}"
    event = records.journal.append(Phase.HOST, Kind.NOTICE, text)
    records.index.outbox.add(records.name, "watch", event.id, text, event.at)
