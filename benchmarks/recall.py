"""Measures how much of the evidence for LoCoMo-format questions recall puts in its top ten.

Each conversation gets a journal, and each session is a wake. The last line is JSON.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import Any

from orchestrator.clock import Clock
from orchestrator.home.history import Author
from orchestrator.journal import payloads
from orchestrator.journal.events import Phase
from orchestrator.journal.store import Journal
from orchestrator.journal.tokenizer import STOP_WORDS, quoted, words
from orchestrator.memory.entries import Memory, Purpose
from orchestrator.memory.recall import recall

START = datetime(2000, 1, 1, tzinfo=UTC)
NO_MEMORY = Memory(purpose=Purpose(text="", at=START, author=Author.OPERATOR, operator_text=""))


class SessionClock(Clock):
    moment = START

    def now(self) -> datetime:
        return self.moment

    def set(self, written: str) -> None:
        """Stays where it is if the date cannot be read."""
        with suppress(ValueError):
            self.moment = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        with suppress(ValueError):
            self.moment = datetime.fromisoformat(written).replace(tzinfo=UTC)


def live(conversation: dict[str, Any], journal: Journal, clock: SessionClock) -> dict[str, str]:
    """Gives the event that each turn became. A shared picture is there as its caption."""
    labels = {}
    sessions = [key for key in conversation if re.fullmatch(r"session_\d+", key)]
    for session in sorted(sessions, key=lambda key: int(key.removeprefix("session_"))):
        clock.set(conversation.get(f"{session}_date_time") or "")
        journal.append(
            Phase.WAKE,
            payloads.WakeStarted,
            commit="0" * 40,
            genome="",
            model="",
            messages_waiting=0,
        )
        for turn in conversation[session]:
            text = "\n".join(filter(None, [turn["text"], turn.get("blip_caption")]))
            event = journal.append(
                Phase.WAKE, payloads.MessagePosted, text, author=turn.get("speaker")
            )
            labels[turn["dia_id"]] = event.label
    return labels


def ask(sample: dict[str, Any]) -> Iterator[tuple[int, float, float]]:
    """Yields each question's category, and the shares that recall and plain BM25 found."""
    clock = SessionClock()
    with tempfile.TemporaryDirectory() as folder, Journal(Path(folder, "j.db"), clock) as journal:
        labels = live(sample["conversation"], journal, clock)
        for question in sample["qa"]:
            wanted = evidence(question, labels)
            if not wanted:
                continue
            category = int(question["category"])
            if category in (1, 2, 3, 4):
                query = question["question"]
                ours = {hit.id for hit in recall(query, NO_MEMORY, Path(folder), journal, 10)}
                plain = plain_bm25(query, journal)
                yield category, len(wanted & ours) / len(wanted), len(wanted & plain) / len(wanted)


def evidence(question: dict[str, Any], labels: dict[str, str]) -> set[str]:
    """Returns the events that a question names as its evidence. Unknown turns are left out."""
    named = []
    for given in question.get("evidence", []):
        named += [given] if given in labels else re.split(r"[;,\s]+", str(given))
    return {labels[turn] for turn in named if turn in labels}


def plain_bm25(query: str, journal: Journal) -> set[str]:
    """Returns FTS5's own top ten for the query's words, stop words apart."""
    match = " OR ".join(quoted(word) for word in set(words(query)) - STOP_WORDS)
    return {event.label for event in journal.search(match, 10)} if match else set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    categories = defaultdict(list)
    baseline = []
    for sample in json.loads(parser.parse_args().file.read_bytes()):
        for category, share, plain in ask(sample):
            categories[category].append(share)
            baseline.append(plain)
    shares = [share for results in categories.values() for share in results]
    if not shares:
        parser.error("The file has no question of categories 1 to 4 with evidence.")
    result = {
        "recall_at_10": round(mean(shares), 4),
        "plain_bm25": round(mean(baseline), 4),
        "questions": len(shares),
        "by_category": {key: round(mean(categories[key]), 4) for key in sorted(categories)},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
