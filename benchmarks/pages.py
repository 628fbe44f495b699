"""Measures how soon each dashboard page answers, in a crowded home and for an old creature.

Both begin as a real run of the demo. The crowd is copies of it, each active today and with a
proposal waiting. The old one gets a seeded year on top. The last line is JSON.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import httpx2
from recall_scale import Language
from year import Calendar

from orchestrator.clock import Clock
from orchestrator.demo.play import play, spawn_demo
from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.disk import write_file
from orchestrator.home.history import Author
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.journal.events import Kind, Phase
from orchestrator.memory import logs
from orchestrator.memory.changes import Action, ChangeRecord, Step
from orchestrator.schedule.plan import replan

TARGET_MS = 200
HOME_PAGES = ["/", "/?page=40", "/needs", "/digest", "/digest?page=100", "/spending", "/spawn"]
OWN_PAGES = [
    *("", "/timeline", "/timeline?before=5000", "/events/e12", "/dreams", "/dreams?before=10"),
    *("/memory", "/memory?shelf=YLW&page=9", "/memory/o1", "/memory/purpose", "/changes"),
    *("/search?q=tests+pass", "/proposals", "/proposals/p1", "/charts"),
]
STEPS = 47
PER_WAKE = 100
YEAR = timedelta(days=365)
Row = tuple[datetime, Phase, Kind, str, dict[str, Any]]


def demo(home: Home, clock: Clock) -> CreaturePaths:
    creature, _ = spawn_demo(home, clock, print)
    play(creature, clock, lambda _: None, lambda _: None)
    return creature


def bill(home: Home, names: list[str], calls: int, span: timedelta) -> None:
    now = Clock().now()
    with TorporDb(home) as index, index.transaction():
        for call in range(calls):
            phase = Phase.DREAM if call % 5 == 0 else Phase.WAKE
            for name in names:
                index.ledger.reserve(name, phase, "m", 0.002, now - span * (1 - call / calls))


def crowd(home: Home, number: int) -> None:
    first = demo(home, Clock())
    for place in (home.place_for(f"c{n}") for n in range(1, number)):
        shutil.copytree(first.root, place.root, ignore=shutil.ignore_patterns(".cache"))
        with Records(place, Clock()) as records:
            replan(records, proposals=1)
    bill(home, home.names(), 300, timedelta(days=30))


def elder(home: Home, events: int) -> None:
    wakes = events // PER_WAKE
    start = Clock().now() - YEAR
    times = [start + YEAR * (wake + 1) / wakes for wake in range(wakes)]
    with Records(demo(home, Calendar(start)), Clock()) as records:
        records.journal.extend(_events(records, times))
        _remember(records, times)
        replan(records)
    bill(home, ["demo"], events // 2, YEAR)


def _events(records: Records, times: list[datetime]) -> Iterator[Row]:
    """Makes a wake and a dream for each time, from events shaped like those of the demo."""
    language = Language(1)
    like = {event.kind: event for event in records.journal.since(0)}
    bash = next(e for e in records.journal.since(0, Kind.ACTION) if e.tool == "bash")

    def again(at: datetime, kind: Kind, **more: Any) -> Row:
        return at, Phase(like[kind].phase), kind, like[kind].text, {**like[kind].data, **more}

    for number, at in enumerate(times, 6):
        language.change_topic()
        yield again(at, Kind.WAKE_STARTED)
        for _ in range(STEPS):
            given = {"command": language.text(4)}
            calls = [{"id": "", "name": "bash", "input": given}]
            yield at, Phase.WAKE, Kind.REPLY, language.text(8), {"calls": calls}
            yield at, Phase.WAKE, Kind.ACTION, language.text(12, 1.3), {**bash.data, "input": given}
        yield again(at, Kind.WAKE_ENDED)
        yield again(at, Kind.DREAM_STARTED, number=number)
        yield again(at, Kind.DREAM_ENDED, number=number, sequence=number)
        if number % 5:
            yield again(at, Kind.MESSAGE)
            yield again(at, Kind.DELIVERED, through=10**9)
        else:
            yield again(at, Kind.EVALUATION_STARTED)
            yield again(at, Kind.EVALUATION_ENDED, covered=number)


def _remember(records: Records, times: list[datetime]) -> None:
    """Each dream keeps one observation, and two of three retire another."""
    language = Language(2)
    folder = records.creature.memory
    dream = dream_log(records.creature)[0]
    files = {}
    lines: dict[str, list[str]] = {logs.DREAMS: [], logs.CHANGES: []}
    for name in lines:
        files[name] = (folder / name).read_bytes()
    with records.memory.change(Author.DREAM, "A year") as change:
        memory = change.memory
        marks = change.memory.marks
        last = list(memory.observations.values())[-1]
        for number, at in enumerate(times, 6):
            new = last.but(id=memory.new_id("o"), text=language.text(14), at=at, dream=number)
            steps = [Step(action=Action.KEPT, after=new, evidence=new.evidence)]
            if number % 3:
                steps.append(Step(action=Action.RETIRED, before=memory.observations.pop(last.id)))
            memory.put(new)
            last = new
            record = ChangeRecord(id=f"dream-{number}", at=at, author=Author.DREAM, title="")
            lines[logs.CHANGES].append(logs.line(record.model_copy(update={"steps": steps})))
            placed = {"number": number, "sequence": number, "at": at, "wakes": [number]}
            lines[logs.DREAMS].append(dream.model_copy(update=placed).line())
        marks.dreams = number
        marks.dream_records = number
        marks.dreamed_through = records.journal.tail(1)[0].id
        marks.attempted_through = marks.dreamed_through
    for name, rows in lines.items():
        for first in range(0, len(rows), 20):
            files |= logs.appended(files, name, "".join(rows[first : first + 20]))
    for name, content in files.items():
        write_file(folder / name, content)
    records.memory.read()


def measure(home: Home, repeats: int) -> dict[str, dict[str, int]]:
    command = [sys.executable, "-m", "orchestrator", "--home", str(home.root), "web", "--port=0"]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            base, token = json.loads(server.stdout.readline())["url"].split("/?token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx2.Client(base_url=base, headers=headers, trust_env=False) as client:
                time.sleep(5)  # The server warms up meanwhile.
                paths = [*HOME_PAGES, *(f"/creatures/demo{path}" for path in OWN_PAGES)]
                return {path: _times(client, path, repeats) for path in paths}
        finally:
            server.terminate()


def _times(client: httpx2.Client, path: str, repeats: int) -> dict[str, int]:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        client.get(path).raise_for_status()
        times.append(round(1000 * (time.perf_counter() - start)))
    found = {
        "first": times[0],
        "median": round(statistics.median(times[1:])),
        "max": max(times[1:]),
    }
    over = "  over" if found["median"] > TARGET_MS else ""
    print(f"{path:<45}", *(f"{key} {ms:>4} ms " for key, ms in found.items()), over, flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--creatures", type=int, default=1000)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument("--keep", type=Path, help="a folder in which the homes stay for a next run")
    options = parser.parse_args()
    result = {}
    with tempfile.TemporaryDirectory() as scratch:
        for build, size in ((crowd, options.creatures), (elder, options.events)):
            home = Home((options.keep or Path(scratch)).resolve() / f"{build.__name__}-{size}")
            if not home.root.exists():
                build(home, size)
            print(f"\n{home.root.name}")
            result[home.root.name] = measure(home, options.repeats)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
