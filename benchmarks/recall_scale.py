"""Measures how fast the journal is over a long life, and what pruning costs recall.

The events are seeded: Zipfian words, a topic for each wake, short remarks and long outputs.
The last line is JSON.
"""

import argparse
import json
import os
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from statistics import mean, median
from typing import Any

from orchestrator.clock import Clock
from orchestrator.home.disk import write_file
from orchestrator.home.history import Author
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.store import Journal
from orchestrator.journal.tokenizer import STOP_WORDS, query_terms
from orchestrator.memory import logs
from orchestrator.memory.entries import Memory, Purpose, Retirement, Rule
from orchestrator.memory.evidence import cite
from orchestrator.memory.recall import Reach, best_events, recall
from orchestrator.memory.search_index import SearchIndex

START = datetime(2026, 1, 1, tzinfo=UTC)
MEMORY = Memory(purpose=Purpose(text="", at=START, author=Author.OPERATOR, operator_text=""))
SMALL = 1000
LETTERS = "eeeeeetttttaaaaooooiiiinnnnsssrrrhhhllddccuummwfgypbvkxjqz"


class Language:
    """Makes text from 200,000 words. The first ten, and half of the next 200, are stop words."""

    def __init__(self, seed: int) -> None:
        spelling = random.Random(0)
        self.words = [
            "".join(spelling.choices(LETTERS, k=spelling.randint(4, 10))) for _ in range(200_000)
        ]
        for rank, word in zip([*range(10), *range(10, 210, 2)], sorted(STOP_WORDS), strict=False):
            self.words[rank] = word
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self.random = random.Random(seed)
        self.change_topic()

    def change_topic(self) -> None:
        self.topic = self.random.choices(self.words[200:20_000], k=20)

    def text(self, typical: int, spread: float = 0.6) -> str:
        length = min(2000, 3 + int(typical * self.random.lognormvariate(0, spread)))
        common = self.random.choices(self.words, cum_weights=self.weights, k=length)
        return " ".join(common + self.random.choices(self.topic, k=length // 10))


def life(events: int) -> Iterator[tuple[datetime, Phase, Kind, str, dict[str, Any]]]:
    """Yields a year in wakes of about 100 events. One command in ten echoes its own words."""
    language = Language(1)
    call: dict[str, Any] = {}
    for number in range(events):
        at = START + timedelta(days=365 * number / events)
        draw = language.random.random()
        if call:
            command = call["command"]
            echoed = command.startswith("echo ")
            output = command.removeprefix("echo ") if echoed else language.text(30, 1.3)
            yield at, Phase.WAKE, Kind.ACTION, output, {"tool": "bash", "input": call, "ran": True}
            call = {}
        elif draw < 0.02:
            language.change_topic()
            yield at, Phase.WAKE, Kind.WAKE_STARTED, "", {}
        elif draw < 0.06:
            yield at, Phase.OPERATOR, Kind.MESSAGE, language.text(15), {}
        else:
            call = {"command": f"echo {language.text(6)}" if draw > 0.9 else language.text(4)}
            calls = [{"name": "bash", "input": call}]
            yield at, Phase.WAKE, Kind.REPLY, language.text(15), {"calls": calls}


def write_memory(folder: Path) -> None:
    """Writes a year of memory: 10,000 retired entries, eight notes a day, a diary and 30 skills."""
    language = Language(2)
    files: dict[str, bytes] = {}
    for number in range(10_000):
        at = START + timedelta(days=365 * number / 10_000)
        rule = Rule(id=f"r{number}", text=language.text(15), at=at, author=Author.OPERATOR)
        record = Retirement(entry=rule, at=at, by=rule.author, reason="Old")
        files |= logs.appended(files, logs.RETIRED, record.model_dump_json() + "\n")
    for day in (START.date() + timedelta(days) for days in range(365)):
        notes = (f"## Dream {number}\n\n{language.text(40)}\n\n" for number in range(8))
        files[f"days/{day}.md"] = "".join(notes).encode()
        files |= logs.appended(files, logs.DIARY, f"## {day}\n\n{language.text(60)}\n\n")
    for number in range(30):
        files[f"skills/skill-{number}/SKILL.md"] = language.text(200).encode()
    for name, content in files.items():
        write_file(folder / name, content)


def build(folder: Path, events: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"journal-{events}.db"
    with Journal(path, Clock()) as journal:
        if not journal.tail(1):
            journal.extend(life(events))
    return path


def questions(journal: Journal, events: int) -> Iterator[tuple[str, int]]:
    """Yields two to eight words of an event, at least two of them no stop words, and its id."""
    chance = random.Random(3)
    while True:
        if event := journal.get(chance.randint(1, events)):
            words = list(dict.fromkeys(event.text.split()))
            chosen = chance.sample(words, min(len(words), chance.randint(2, 8)))
            if len(set(chosen) - STOP_WORDS) >= 2:
                yield " ".join(chosen), event.id


def timed(calls: Iterable[Callable[[], object]]) -> dict[str, float]:
    """Processor time is given too, since a busy machine stretches it less."""
    times = []
    busy = []
    for call in calls:
        before = time.perf_counter()
        busy_before = time.process_time()
        call()
        times.append(1000 * (time.perf_counter() - before))
        busy.append(1000 * (time.process_time() - busy_before))
    return {
        "median_ms": round(median(times), 2),
        "p95_ms": round(sorted(times)[int(0.95 * len(times))], 2),
        "median_cpu_ms": round(median(busy), 2),
    }


def compared(asked: Sequence[tuple[str, int]], journal: Journal) -> dict[str, float]:
    """Plain BM25 is FTS5's own ranking of every event that holds any of the terms."""
    results: dict[str, list[float]] = defaultdict(list)
    for query, source in asked:
        terms = query_terms(query)
        pruned = journal.matches(terms, 10)
        whole = journal.matches(terms, 10, prune=False)
        ours = {event.id for event in best_events(query, pruned, journal, 10)}
        unpruned = {event.id for event in best_events(query, whole, journal, 10)}
        stage = {place.event for place in journal.places(islice(pruned.best, 10)).values()}
        plain = {event.id for event in journal.search(" OR ".join(terms), 10)}
        results["overlap_with_unpruned"].append(len(ours & unpruned) / len(unpruned))
        results["bm25_stage_overlap_with_plain_bm25"].append(len(stage & plain) / len(plain))
        results["final_overlap_with_plain_bm25"].append(len(ours & plain) / len(plain))
        results["source_found"].append(source in ours)
        results["source_found_by_plain_bm25"].append(source in plain)
    return {name: round(mean(values), 3) for name, values in results.items()}


def reading(journal: Journal) -> dict[str, Any]:
    """Times the tail and citations of recent outputs. An echo sends the check through history."""
    outputs = [event for event in journal.tail(300, Kind.ACTION) if len(event.text) >= 20]
    echoes = [event for event in outputs if event.request.startswith("$ echo ")]

    def citing(events: Sequence[Event]) -> dict[str, float]:
        lines = {event.label: " ".join(event.text.split()[:12]) for event in events[-20:]}
        return timed(partial(cite, journal, label, line) for label, line in lines.items())

    return {
        "tail_of_50": timed([partial(journal.tail, 50)] * 100),
        "cite_an_output": citing([event for event in outputs if event not in echoes]),
        "cite_an_echo": citing(echoes),
    }


def measure(folder: Path, events: int, queries: int) -> dict[str, Any]:
    year = folder / "year"
    if not year.exists():
        write_memory(year)
    path = build(folder, events)
    with (
        Journal(build(folder, SMALL), Clock()) as small,
        Journal(path, Clock()) as journal,
        SearchIndex(folder / "empty") as no_memory,
        SearchIndex(year) as a_year,
    ):
        asked = list(islice(questions(journal, events), queries))

        def recalling(index: SearchIndex, count: int) -> dict[str, float]:
            search = partial(recall, memory=MEMORY, folder=index.folder, journal=journal, limit=10)
            return timed(partial(search, q, reach=Reach(index)) for q, _ in asked[:count])

        return {
            "events": events,
            "megabytes": round(path.stat().st_size / 1e6),
            "queries": queries,
            **recalling(no_memory, queries),
            "first_with_a_year_of_memory": recalling(a_year, 1),
            "with_a_year_of_memory": recalling(a_year, queries),
            "load_average": round(os.getloadavg()[0], 1),
            **compared(asked, journal),
            "by_size": {SMALL: reading(small), events: reading(journal)},
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="Keeps the journals there, to be used again.")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(options.folder or Path(scratch), options.events, options.queries)))


if __name__ == "__main__":
    main()
