"""Seeded random lives of one memory: operations, edits, undos and jumps of the clock."""

import random
from contextlib import suppress

import pytest

from orchestrator.errors import Refused, TorporError
from orchestrator.home.history import Author
from orchestrator.home.snapshot import Snapshot
from orchestrator.journal.events import Kind, Phase
from orchestrator.memory import files, held_retirements, provenance, tool_inputs
from orchestrator.memory.entries import Entry, Tier
from orchestrator.memory.insights import Answer, Reflecting
from orchestrator.memory.night_report import light_sleep
from orchestrator.memory.night_stages import rem
from orchestrator.memory.operations import Operations
from orchestrator.memory.operator_edits import MemoryEditor
from tests.world import slow

BUDGET = 900
WORDS = ["port", "RED", "[o1]", "2030-01-01", "green", "日本語", "[pinned]", "#", "- a", "build"]


class Life:
    def __init__(self, world, records, seed):
        self.world = world
        self.records = records
        self.random = random.Random(seed)
        self.memory = records.memory.read()

    def text(self):
        return "It is " + " ".join(self.random.choices(WORDS, k=self.random.randint(1, 4)))

    def some(self, shelf):
        return self.random.choice(list(getattr(self.memory, shelf)) or ["o1"])

    def evidence(self):
        text = f"output {self.random.random()}"
        journal = self.records.journal
        kind = self.random.choice(["none", "message", "output", "output", "output"])
        if kind == "message":
            event = journal.append(Phase.OPERATOR, Kind.MESSAGE, text)
        else:
            facts = {"tool": "bash", "input": {"command": "x"}, "ran": True, "error": False}
            event = journal.append(Phase.WAKE, Kind.ACTION, text, **facts)
        return [] if kind == "none" else [{"event": event.label, "quote": text}]

    def dream(self):
        records = self.records
        pick = self.random.choice
        with records.memory.change(Author.DREAM, "Dream") as change:
            now = self.world.clock.now()
            settings = records.settings.memory
            work = Operations(change.memory, records.journal, settings, now, Author.DREAM)
            for _ in range(self.random.randint(1, 8)):
                given = {"text": self.text(), "tier": pick(list(Tier)), "reason": "Why not."}
                given |= {"id": self.some("observations"), "evidence": self.evidence()}
                given |= pick([{}, {"supersedes": given["id"], "replaces": self.some("rules")}])
                operation, shape = pick(
                    [(work.observe, tool_inputs.Observe)] * 4
                    + [(work.retire, tool_inputs.Retire), (work.confirm, tool_inputs.Confirm)]
                    + [(work.set_rule, tool_inputs.SetRule)]
                )
                with suppress(Refused):
                    operation(shape(**given))
            held_retirements.hold_mass_retirement(change.before, change.memory, settings.hold_share)

    def night(self):
        records = self.records
        now = self.world.clock.now()
        with records.memory.change(Author.NIGHT_PASS, "Night pass") as change:
            light_sleep(change.memory, records.memory.folder, records.settings, now)
            rem(change.memory, records.settings, now)

    def reflection(self):
        one, other, third = (self.some("observations") for _ in range(3))
        answer = Answer(
            summary="Done.",
            insights=[
                {"pattern": self.text(), "advice": "Go", "sources": [one, third], "confidence": 1}
            ],
            contradictions=[{"keep": one, "retire": other, "reason": "Older."}],
            upgrades=[{"id": self.some("observations"), "when": self.text(), "do": "stop"}],
        )
        with self.records.memory.change(Author.REFLECTION, "Reflect") as change:
            shown = dict(change.memory.observations)
            now = self.world.clock.now()
            Reflecting(change.memory, shown, self.records.settings, now).apply(answer)

    def curator(self):
        return MemoryEditor(self.records.memory, "moth", self.records.settings, self.world.clock)

    def command(self):
        curator = self.curator()
        entry = [self.some("observations")]
        self.random.choice(
            [
                lambda: curator.add(self.text(), self.random.choice(list(Tier))),
                lambda: curator.pin(entry, self.random.random() < 0.7),
                lambda: curator.forget(entry, ""),
                lambda: curator.sight(self.text()),
                lambda: curator.keep([self.some("candidates")]),
                lambda: curator.accept([]),
            ]
        )()

    def undo(self):
        self.curator().undo(self.random.choice([r.id for r in self.records.memory.log()] or ["1"]))

    def edit(self):
        file = self.records.memory.folder / "observations.md"
        lines = file.read_text().splitlines()
        at = self.random.randrange(len(lines))
        new = f"{self.random.choice(['red', '- YLW', 'GRN', ''])} {self.text()}"
        lines[at : at + 1] = self.random.choice([[], [lines[at] + " now"], [lines[at], "", new]])
        encoding, end = self.random.choice([("utf-8", "\n"), ("utf-16", "\r\n")])
        file.write_bytes(end.join(lines).encode(encoding))

    def jump(self):
        self.world.clock.advance(hours=self.random.choice([-30, 1, 47, 49, 2000]))


@pytest.mark.parametrize("seed", [0, slow(1), slow(2), slow(3)])
def test_nothing_is_lost_unlogged_no_id_returns_and_the_files_hold_it_all(world, seed):
    world.configure(memory={"observation_characters": BUDGET, "max_rules": 3})
    with world.records() as records:
        life = Life(world, records, seed)
        known = set()
        logged = 0
        moves = [life.dream] * 4 + [life.undo, life.command, life.edit] * 2
        for _ in range(70):
            move = life.random.choice([*moves, life.night, life.reflection, life.jump])
            with suppress(TorporError):
                move()
            before = life.memory
            life.memory = records.memory.read()
            log = list(records.memory.log())[::-1]
            news = log[logged:]
            logged = len(log)
            replayed = before.items()
            for record, step in ((new, step) for new in news for step in new.steps):
                assert replayed.pop(step.item.id, None) == step.before
                replayed |= {step.after.id: step.after} if step.after else {}
                check_step(record, step, known)
                known.add(step.item.id)
            assert replayed == life.memory.items()
            check_files(records, life.memory)
    assert len(known) > 30
    assert any(record.undoes for record in log)
    assert world.git("status", "--short") == ""


def check_step(record, step, known):
    if step.before is None and step.item.id in known and step.item.id[0] != "h":
        assert record.undoes, "only an undo brings an id back"
    if isinstance(step.before, Entry) and step.after is None:
        assert step.reason
        if step.before.pinned:
            assert record.author == Author.OPERATOR
        elif getattr(step.before, "tier", None) == Tier.RED:
            assert record.author == Author.OPERATOR or step.evidence


def check_files(records, memory):
    shown = records.prompt(memory).partition("## Observations\n\n")[2].partition("\n\n## Skills")[0]
    assert len(shown) <= BUDGET + len("(999 more observations left out; see recall.)")
    assert len(memory.rules) <= 3
    saved = dict(Snapshot(records.memory.folder))
    assert files.to_files(memory, saved) | provenance.write(memory, saved) == {}
    saved["observations.md"] += b"\n"  # So that it is really read.
    again = provenance.read(saved)
    files.take_edits(again, saved, records.clock.now(), pytest.fail)
    assert again.items() == memory.items()
    assert again.unread == memory.unread
