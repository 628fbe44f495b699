"""Erasing a text from a creature for good."""

import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from orchestrator.actions.erasing import ErasingActions
from orchestrator.actions.operation import Target
from orchestrator.erasing import databases, erase
from orchestrator.erasing.eraser import Eraser
from orchestrator.errors import TorporError
from orchestrator.home.disk import Busy, lock
from orchestrator.home.history import Author, History
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Kind
from orchestrator.memory.entries import Rule
from orchestrator.model.fake.script import use
from tests.world import bash, observe, offer, saying, shown

CORE = "zebraquilt"
TEXT = f'{CORE}-9"Ω'
IDENTITY = ("-c", "user.name=A", "-c", "user.email=a@example.org")


def erasing(world):
    return ErasingActions(Target(world.creature, world.clock))


def places_holding(world):
    """Searches the bytes of the home but for workspaces, and all of git's objects."""
    command = ["grep", "-rlai", "--exclude-dir=workspace", CORE, world.home.root]
    found = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    found += world.creature.root.rglob(f"*{CORE}*")
    command = ["git", "-C", world.creature.root, "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.run(command, capture_output=True, check=True).stdout
    return found + ["git objects"] * objects.replace(b"\0", b"").count(CORE.encode())


def leak(world):
    """Puts the text into memory, history, a dangling commit, the journal and an alert."""
    world.tell(f"The door opens to {TEXT}")
    with world.records() as records, records.memory.change(Author.DREAM, f"Keep {TEXT}") as change:
        rule_id = change.memory.new_id("r")
        text = f"Say {TEXT} at the door"
        change.memory.put(Rule(id=rule_id, text=text, at=world.clock.now(), author=Author.DREAM))
    skill = world.creature.memory / f"skills/say-{TEXT}/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_bytes(f"Whisper {TEXT}".encode("utf-16"))
    (world.creature.memory / ".observations.md.swp").write_text(TEXT)
    world.memory()
    world.git(*IDENTITY, "commit-tree", "HEAD^{tree}", "-m", f"Dangling {TEXT}")
    world.git(*IDENTITY, "tag", "-a", f"with-{TEXT}", "-m", TEXT)
    with TorporDb(world.home) as index:
        index.outbox.add(world.creature.name, "report", 1, f"It is {TEXT}", world.clock.now())


def assert_whole(world):
    assert places_holding(world) == []
    assert world.git("fsck", "--strict", "--unreachable", "--no-progress") == ""
    assert world.git("status", "--short", ":!*.swp") == ""
    rule = world.memory().rules["r1"]
    assert (rule.text, rule.author) == ("Say [erased] at the door", "dream")
    assert "The door opens to [erased]" in [hit.text for hit in world.handle.memory.recall("opens")]
    assert not any("erasure" in note for note in world.handle.status().attention)


@pytest.mark.slow
def test_a_text_leaves_every_record_and_the_creature_lives_on(gnat, tmp_path):
    leak(gnat)
    gnat.run(
        wake=[bash(f"echo 'found {TEXT} in a file'"), use("diary", text=f"I know {TEXT}")],
        dream=[lambda r: observe(f"The word is {TEXT}", shown(r, f"The door opens to {TEXT}"))],
    )
    gnat.replace_genome(saying(CORE)["main.py"].replace(CORE, "Hello") + f"# {TEXT}\n")
    turned_down = offer(gnat, {"notes.txt": TEXT})
    gnat.handle.proposals.reject(turned_down.id, why="No.")
    gnat.git("branch", "-D", "proposal/p1")
    offer(gnat, {"more.txt": f"See {TEXT}"}, diagnosis=f"It forgot {TEXT}")
    gnat.run()
    generations = len(gnat.events(Kind.GENOME))

    preview = erasing(gnat).preview_erase(TEXT)
    assert {".self/rules/r1.md", ".self/diary.md", "genome/main.py"} <= set(preview.files)
    assert (preview.erased, preview.events[0]) == (False, "e2")
    assert places_holding(gnat)
    with gnat.records() as reader:  # As the dashboard's would, it keeps the log from being deleted.
        reader.journal.birth()
        done = erasing(gnat).erase(TEXT)
        assert_whole(gnat)
    assert CORE not in f"{preview} {done}"

    assert gnat.texts() == ["The word is [erased]"]
    assert gnat.states() == ["rejected", "pending"]
    assert len(gnat.events(Kind.GENOME)) == generations
    reachable = gnat.git("rev-list", "--all").split()
    cited = [event.data["commit"] for event in gnat.events() if "commit" in event.data]
    assert len(cited) > 4 and set(cited) <= set(reachable)
    assert gnat.git("log", "-1", "--format=%an: %s") == "operator: Erase a text\n"
    with closing(sqlite3.connect(gnat.creature.journal)) as db:
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            db.execute("UPDATE events SET text = ''")
        db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, output_trigrams, row)")
        assert {"zeb", "fou"} & {term for term, *_ in db.execute("SELECT * FROM terms")} == {"fou"}
    gnat.approve(gnat.proposals()[-1])
    assert gnat.genome()["more.txt"] == "See [erased]"
    assert "Say [erased] at the door" in gnat.next_prompt().system
    gnat.cli("doctor")
    gnat.cli("export", "gnat", str(tmp_path / "gnat.torpor"))
    gnat.cli("import", str(tmp_path / "gnat.torpor"), "--name", "again", "--yes")


STEPS = [
    (erase, "_require_sound"),
    (databases.ErasableJournal, "_index"),
    (databases.ErasableJournal, "erase"),
    (History, "_bring_up_to_date"),
    (databases, "erase_rows"),
    (History, "drop_unreachable"),
    (databases, "drop_old_pages"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("owner", "step"), STEPS, ids=[step for _, step in STEPS])
def test_a_kill_after_any_step_leaves_a_creature_that_runs_and_can_be_erased(gnat, owner, step):
    leak(gnat)
    offer(gnat, {"more.txt": "Harmless"})
    child = os.fork()
    if not child:
        real = getattr(owner, step)

        def die(*arguments, **more):
            real(*arguments, **more)
            os.kill(os.getpid(), signal.SIGKILL)

        try:
            setattr(owner, step, die)
            erasing(gnat).erase(TEXT)
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    is_told = any("erasure has not finished" in note for note in gnat.handle.status().attention)
    assert is_told == (step != "_require_sound")
    gnat.run(wake=[bash("true")])
    assert erasing(gnat).erase(TEXT).erased
    assert_whole(gnat)
    assert gnat.states() == ["pending"]


def test_the_copies_that_remain_are_named(world):
    world.tell(f"It is {TEXT}")
    world.handle.fork("wasp")
    world.spawn("bee")
    world.secret(TEXT, env="WORD")
    (world.home.groups / "pools").mkdir(parents=True)
    (world.home.groups / "pools/garden.md").write_text(f"- Say {TEXT}")
    (world.creature.root / "damaged.d").mkdir()
    remaining = "\n".join(erasing(world).erase(TEXT).remaining)
    assert "damaged.d" in remaining
    for part in ("erase wasp", "secrets.json", "garden.md", "workspace", "Archives, backups"):
        assert part in remaining
    assert "bee" not in remaining.replace(str(world.home.root), "")


@pytest.mark.parametrize(
    "text", ["short", "operator", "confirmed", "erased", "YLW 20", "# Purpose"]
)
def test_a_text_that_the_records_need_is_refused(world, text):
    world.write_by_hand("YLW A fact")
    world.memory()
    head = world.git("rev-parse", "HEAD")
    with pytest.raises(TorporError, match=r"longer|must have"):
        erasing(world).erase(text)
    assert world.git("rev-parse", "HEAD") == head


def test_nothing_changes_while_it_runs_or_when_nothing_holds_the_text(world):
    with lock(world.creature.lock("life")), pytest.raises(Busy):
        erasing(world).erase(TEXT)
    assert not erasing(world).erase(TEXT).erased
    assert world.log() == []


@pytest.mark.parametrize(
    ("text", "saved", "erased"),
    [
        ("p@ss/word", b"u=p%40ss%2Fword&", b"u=[erased]&"),
        ("p@ss/word", "It is p@ss/wo…".encode(), "It is [erased]…".encode()),
        (
            "p@ss/word",
            "[… 9 left out …]\nss/word!".encode(),
            "[… 9 left out …]\n[erased]!".encode(),
        ),
        ("open\nsesame now", b"> open\n> sesame now", b"> [erased]"),
        ("open\nsesame now", b'{"a":"open sesame now"}\n{"b":1}', b'{"a":"[erased]"}\n{"b":1}'),
        ("nnnnnn", b'{"a":"\\nnnnnnn"}', b'{"a":"\\n[erased]"}'),
        ("123456", b'{"a":0.123456,"b":"123456"}', b'{"a":0.123456,"b":"[erased]"}'),
        ("123456", b'{"at":"2030-01-01T10:00:00.123456Z"}', None),
        ("open the door", b"open the window, and the door", None),
    ],
)
def test_each_form_of_the_text_goes_and_nothing_else(text, saved, erased):
    assert Eraser(text).file(saved) == (erased or saved)
