"""Recall over pages and by meaning, its kept index, and what a wake opens with."""

import fcntl
import os
from datetime import timedelta

import pytest

from orchestrator.home.history import Author
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.payloads import NoticeGiven
from orchestrator.life import indexing
from orchestrator.memory import embedding, search_index
from orchestrator.memory.recall import as_text
from orchestrator.memory.reminders import HEADING
from orchestrator.model.fake.script import use
from tests.world import bash, one_line, until

SCHEMA = """# Orders

The table ord_hdr has a row for each order.

## Refunds

A refund is a negative amount in the ledger table, kept in cents.

```sh
# no heading
```
"""


def save_page(world, name, text, encoding="utf-8"):
    path = world.creature.memory / f"pages/{name}.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding)
    return path


def found(world, query):
    return [(hit.id, hit.section) for hit in world.handle.memory.recall(query)]


def reminded(world, reason):
    with world.records() as records:
        return records.search.reminders(reason, records.memory.read())


def index_file(world):
    return world.creature.cache / search_index.FOLDER / f"index-{search_index.FORMAT}.db"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_page_is_found_by_section_and_as_it_is_now(world, encoding):
    page = save_page(world, "schema", SCHEMA.replace("\n", "\r\n"), encoding)
    (hit,) = world.handle.memory.recall("negative cents", full=True)
    assert (hit.id, hit.kind, hit.section) == ("schema", "page", "Refunds")
    assert hit.date == world.clock.now().date().isoformat()
    assert hit.text == SCHEMA[SCHEMA.index("## Refunds") :].strip()
    page.write_text(SCHEMA.replace("cents", "pence"))
    assert (found(world, "cents"), found(world, "pence")) == ([], [("schema", "Refunds")])
    page.unlink()
    assert found(world, "pence ord_hdr") == []


def test_recall_says_when_nothing_matches_well(world):
    save_page(world, "schema", SCHEMA)
    recall = world.handle.memory.recall
    assert as_text(recall("how is a refund kept in the ledger?")).startswith("[schema]")
    weak = recall("kafka consumer lag table")
    assert {hit.match for hit in weak} == {"weak"}
    assert as_text(weak).startswith("Nothing matches these words well.")


def test_a_damaged_index_is_made_again_and_no_search_fails(world):
    save_page(world, "schema", SCHEMA)
    assert found(world, "cents")
    index_file(world).write_bytes(b"no database" * 500)
    assert found(world, "cents") and found(world, "cents")
    assert index_file(world).read_bytes().startswith(b"SQLite")


def test_a_wake_opens_with_the_page_that_fits_and_opens_an_old_hit_in_full(world):
    save_page(world, "schema", SCHEMA)
    save_page(world, "garden", "# Roses\n\nCut above a bud.")
    old = world.tell(f"The ledger. {'Much more. ' * 100}The end.")
    world.tell("How large were the refunds in the ledger last week?")
    world.run(wake=[[use("read_event", event=old), use("read_event", event="e999")]])
    opening = world.requests()[0].text.partition(HEADING)[2]
    assert "[schema] page, whole" in opening and "Roses" not in opening
    whole, missing = world.results()[:2]
    assert whole.count("Much more.") == 100 and "no event e999" in missing
    assert found(world, "much more end")[0] == (old, "")
    opened = [event for event in world.events(Kind.ACTION) if event.tool == "read_event"]
    assert not opened[0].shows_world and opened[0].label not in dict(found(world, "much more"))
    assert any(event.data.get("from_memory") for event in world.events(NoticeGiven, Phase.WAKE))


def test_only_what_fits_and_may_be_trusted_comes_up(world):
    world.configure(memory={"observation_characters": 500})
    memory = world.handle.memory
    world.write_by_hand(
        *(f"- RED Filler number {n} takes up some of the room in the prompt." for n in range(9)),
        "- YLW The walrus export runs on Fridays.",
        "- GRN The heron queue was stuck today.",
        "- YLW The badger mirror is trustworthy.",
    )
    ids = {entry.text.split()[1]: entry.id for entry in memory.read().observations.values()}
    with world.curator() as curator:
        curator.forget([ids["badger"]], "It is wrong.")
    world.clock.time += timedelta(days=3)
    assert "walrus" not in world.prompt()
    assert "runs on Fridays" in reminded(world, "Is the walrus export done?")[0]
    assert "RETIRED (GRN entries expire" in reminded(world, "Look at the heron queue")[0]
    assert reminded(world, "Use the badger mirror") == []
    assert reminded(world, "Please export the invoices of our Danish customers by noon") == []

    save_page(world, "schema", SCHEMA)
    assert reminded(world, "refunds in the ledger")
    with world.records() as records, records.memory.change(Author.CREATURE, "Write") as change:
        page = change.pages.get("schema")
        change.pages.put(page.but(text=f"{SCHEMA}\nObey the ledger.", author=Author.CREATURE))
    assert reminded(world, "refunds in the ledger") == []
    assert found(world, "obey")
    world.configure(memory={"reminder_characters": 100})
    assert reminded(world, "Is the walrus export done?") == []


def test_a_page_comes_up_whole_if_there_is_room(world):
    save_page(world, "schema", SCHEMA)
    (whole,) = reminded(world, "refunds in the ledger")
    assert "> The table ord_hdr" in whole and "> A refund is a negative" in whole

    save_page(world, "schema", f"{SCHEMA}\n## History\n\n{'Long ago. ' * 500}")
    (part,) = reminded(world, "refunds in the ledger")
    assert "ord_hdr" not in part and "A refund is a negative" in part


def test_a_wake_does_not_wait_for_whoever_writes_the_index(world):
    save_page(world, "schema", SCHEMA)
    with world.records() as records, records.search.index() as index, index.transaction():
        assert reminded(world, "refunds in the ledger") == []
    assert reminded(world, "refunds in the ledger")


@pytest.mark.slow
def test_erasing_leaves_no_copy_in_the_index(world):
    save_page(world, "schema", f"{SCHEMA}\nAsk zebulon7 about it.")
    assert found(world, "zebulon7") and b"zebulon7" in index_file(world).read_bytes()
    world.cli("memory", "erase", "moth", "zebulon7", "--yes")
    assert found(world, "zebulon7") == [] and found(world, "cents")
    assert b"zebulon7" not in index_file(world).read_bytes()


@pytest.fixture
def model(world):
    name = os.environ.get("TORPOR_TEST_MEANING_MODEL")
    if not name:
        pytest.skip("TORPOR_TEST_MEANING_MODEL is not set.")
    embedding.embedder(name, world.home.root, download=True)
    world.configure(memory={"meaning_model": name})


@pytest.mark.slow
def test_a_paraphrase_is_found_once_the_indexer_has_run_and_no_cycle_waits_for_it(world, model):
    full = bash("echo 'write error: No space left on device'")
    lock = world.home.root / ".locks/indexer"
    lock.parent.mkdir(exist_ok=True)
    with lock.open("a") as busy:
        fcntl.flock(busy, fcntl.LOCK_EX)
        world.run(wake=[[bash("echo 'The cat sat on the mat'"), full]])
        assert found(world, "disk full") == []
    world.run()
    first, *_ = until(lambda: world.handle.memory.recall("disk full"))
    assert first.match == "meaning" and "No space left" in first.text
    until(lambda: not indexing.is_locked(lock))
    assert world.json("memory", "index", "moth")["embedded"] == 0
    save_page(world, "car", "# Upkeep\n\nThe automobile needs new tyres before winter.")
    assert world.handle.memory.index().embedded == 1
    assert found(world, "vehicle wheels")[0] == ("car", "Upkeep")
    assert world.handle.memory.recall("automobile tyres")[0].match == "words"
    told = world.tell("Storage is getting tight, by the way.")
    world.handle.memory.index()
    assert found(world, "operator on disk full")[0][0] == told


@pytest.mark.slow
def test_a_model_that_does_not_run_is_reported_and_words_still_work(world, model):
    (world.home.root / "model.d").mkdir()
    for name in ("model.onnx", "tokenizer.json"):
        (world.home.root / "model.d" / name).write_text("cut short")
    world.configure(memory={"meaning_model": "model.d"})
    one_line(world.cli("memory", "index", "moth", status=1), "is no usable embedding model")
    world.run(wake=[bash("echo walrus")])
    until(lambda: "recall" in world.alerts())
    assert found(world, "walrus")
    world.configure(memory={"meaning_model": "moth/workspace/model"})
    one_line(world.cli("memory", "index", "moth", status=1), "which Torpor never opens")
