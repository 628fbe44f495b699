"""Measures recall on questions in LoCoMo's format, or without a file on paraphrased shell output.

Each conversation gets a journal, and each session is a wake. The last line is JSON.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import Any

import recall_paraphrases

from orchestrator.clock import Clock
from orchestrator.home.history import Author
from orchestrator.journal import payloads
from orchestrator.journal.events import Phase
from orchestrator.journal.store import Journal
from orchestrator.journal.tokenizer import STOP_WORDS, quoted, words
from orchestrator.memory.embedding import Embedder, embedder
from orchestrator.memory.entries import Memory, Purpose
from orchestrator.memory.meaning import Meanings
from orchestrator.memory.recall import Hit, Reach, caveat, recall
from orchestrator.memory.search_index import SearchIndex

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


@contextmanager
def searching(journal: Journal, model: Embedder | None) -> Iterator[Callable[[str], list[Hit]]]:
    """Gives a search for ten hits, as a creature's is, once the journal has been indexed."""
    with tempfile.TemporaryDirectory() as folder, SearchIndex(Path(folder)) as index:
        if model:
            list(Meanings(model, index, journal, []).catch_up())
        reach = Reach(index, model)
        yield lambda query: recall(query, NO_MEMORY, Path(folder), journal, 10, reach)


def ask(sample: dict[str, Any], model: Embedder | None) -> Iterator[tuple[int, float, float, bool]]:
    """Yields each question's category, the shares that recall and plain BM25 found, and whether
    recall said that nothing matches well."""
    clock = SessionClock()
    with tempfile.TemporaryDirectory() as folder, Journal(Path(folder, "j.db"), clock) as journal:
        labels = live(sample["conversation"], journal, clock)
        with searching(journal, model) as search:
            for question in sample["qa"]:
                wanted = evidence(question, labels)
                if wanted and int(question["category"]) in (1, 2, 3, 4):
                    hits = search(question["question"])
                    ours = len(wanted & {hit.id for hit in hits}) / len(wanted)
                    plain = len(wanted & plain_bm25(question["question"], journal)) / len(wanted)
                    yield int(question["category"]), ours, plain, bool(caveat(hits))


def paraphrases(model: Embedder | None, parts: Iterable[str], others: int) -> dict[str, Any]:
    result = {}
    models = {"by_words": None} | ({"with_meaning": model} if model else {})
    with tempfile.TemporaryDirectory() as folder, Journal(Path(folder, "j.db"), Clock()) as journal:
        labels = recall_paraphrases.live(journal, others)
        for name, used in models.items():
            with searching(journal, used) as search:
                result[name] = {p: recall_paraphrases.score(p, labels, search) for p in parts}
    return result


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
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--model", help="Also search by meaning, as memory.meaning_model does.")
    parser.add_argument("--part", choices=recall_paraphrases.PARTS, help="Only these queries.")
    parser.add_argument("--others", type=int, default=1000, help="The outputs nobody asks for.")
    options = parser.parse_args()
    model = embedder(options.model, Path.cwd(), download=True) if options.model else None
    if options.file is None:
        parts = [options.part] if options.part else list(recall_paraphrases.PARTS)
        print(json.dumps(paraphrases(model, parts, options.others)))
        return
    doubts = []
    categories = defaultdict(list)
    baseline = []
    for sample in json.loads(options.file.read_bytes()):
        for category, share, plain, doubted in ask(sample, model):
            doubts.append(doubted)
            categories[category].append(share)
            baseline.append(plain)
    shares = [share for results in categories.values() for share in results]
    if not shares:
        parser.error("The file has no question of categories 1 to 4 with evidence.")
    result = {
        "recall_at_10": round(mean(shares), 4),
        "plain_bm25": round(mean(baseline), 4),
        "says_no_good_match": round(mean(doubts), 4),
        "questions": len(shares),
        "by_category": {key: round(mean(categories[key]), 4) for key in sorted(categories)},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
