"""A year of one creature's memory: whether the prompt stays in budget and a dream stays cheap.

Wakes are written straight into the journal. Dreams, night passes and reflections are the real
ones, with the scripted model. The machine's speed drifts over such a run, so the comparison is made
at the end: copies of the creature as it was early on and as it is now dream in turns, and take
turns to go first. Beside the time on the clock stands that on the processor, git's included, which
other programs disturb least.
"""

import argparse
import json
import random
import re
import resource
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

from orchestrator.clock import Clock
from orchestrator.dreaming import dream
from orchestrator.dreaming.night import night_pass
from orchestrator.dreaming.reflection import reflect
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Host, Records, create_records
from orchestrator.journal import payloads
from orchestrator.journal.events import Phase
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.fake.script import Answer, Request, Use, turn, use
from orchestrator.model.fake.server import ScriptedModel, as_scripted
from orchestrator.sandbox.protocol import Sandbox
from orchestrator.schedule.due import has_come, night_time, reflection_time
from orchestrator.settings.schema import Settings
from orchestrator.waking.ending import Ending, Outcome, record_ending

EARLY = 30
COMPARED = 100
YEAR = 3000
TARGETS = {"dream_ratio": 1.5, "apply_ratio": 2}
SETTINGS = as_scripted(Settings())
dice = random.Random(1)
WORDS = ["".join(dice.choices("etaoinshrdlucmfw", k=dice.randint(3, 9))) for _ in range(5000)]


class Calendar(Clock):
    def __init__(self, time: datetime) -> None:
        self.time = time

    def now(self) -> datetime:
        return self.time


def sentence(words: int = 14) -> str:
    return " ".join(dice.choices(WORDS, k=words))


def operations(request: Request) -> Iterator[Use]:
    """Yields about two facts. Two of five lasting ones replace nothing, so memory overflows."""
    outputs = re.findall(r"(?m)^\[(e\d+)\] \$ .*\n +(.*)", request.opening)
    known = re.findall(r"\[(o\d+)\] \(YLW", request.system)
    for event, line in dice.sample(outputs, dice.randint(1, 3)):
        given: dict[str, Any] = {"text": sentence(), "evidence": [{"event": event, "quote": line}]}
        tier = dice.choices(["RED", "YLW", "GRN"], [2, 58, 40])[0]
        if tier == "YLW" and known and dice.random() < 0.6:
            given["supersedes"] = [known.pop(dice.randrange(len(known)))]
        yield use("observe", tier=tier, **given)
    if dice.random() < 0.3:
        yield use("observe", text=sentence(), tier="YLW")
    if dice.random() < 0.02:
        rules = re.findall(r"\[(r\d+)\]", request.system)
        full = len(rules) >= SETTINGS.memory.max_rules
        yield use("set_rule", text=sentence(30), replaces=rules[0] if full else None)


def script(request: Request) -> Answer:
    if request.phase == Phase.REFLECTION:
        sources = dice.sample(re.findall(r"\[(o\d+)\]", request.opening), 2)
        insight = {"pattern": sentence(), "advice": sentence(), "sources": sources, "confidence": 1}
        return turn(use("finish_reflection", summary=sentence(), insights=[insight]))
    first = sentence()
    heading = "Lesson: " if dice.random() < 0.1 else ""
    notes = f"- {first}\n- {heading}{sentence()}"
    finish = use("finish_dream", reflection=sentence(40), briefing=sentence(), notes=notes)
    return turn(*operations(request), finish)


def processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def live(creature: CreaturePaths, clock: Calendar, endpoint: Endpoint) -> dict[str, float]:
    """Runs one wake, its dream and whatever else is due, and returns their figures."""
    seconds: list[float] = []

    def timed(*arguments: Any) -> None:
        start = time.perf_counter()
        commit(*arguments)
        seconds.append(time.perf_counter() - start)

    clock.time += timedelta(days=365) / YEAR
    commit = dream.commit
    with Records(creature, clock, SETTINGS) as records, patch.object(dream, "commit", timed):
        journal = records.journal
        host = Host(records, cast(Sandbox, None), endpoint)
        started = journal.append(
            Phase.WAKE,
            payloads.WakeStarted,
            commit=records.history.head(),
            genome="",
            model="scripted",
            messages_waiting=0,
        )
        for _ in range(8):
            given = {"command": sentence(4)}
            journal.append(
                Phase.WAKE,
                payloads.ToolCalled,
                sentence(),
                call="",
                tool="bash",
                input=given,
                error=False,
                ran=True,
            )
        record_ending(records, started, Ending(Outcome.SLEPT, summary=sentence(30)))
        start = time.perf_counter()
        used = processor_seconds()
        assert dream.dream(host).record.outcome == "changed"
        whole = time.perf_counter() - start
        used = processor_seconds() - used
        records.history.compact()
        if has_come(records, night_time(records, records.memory.recorded())):
            night_pass(host)
        if has_come(records, reflection_time(records, records.memory.recorded())):
            reflect(host)
        memory = records.memory.read()
        prompt = records.prompt(memory)
    listed = prompt.partition("## Observations\n")[2].partition("\n## Skills")[0].splitlines()
    return {
        "apply_ms": seconds[0] * 1000,
        "dream_ms": whole * 1000,
        "dream_cpu_ms": used * 1000,
        "observation_characters": sum(len(s) + 1 for s in listed if s.startswith(("- ", "  "))),
        "prompt_characters": len(prompt),
        "observations": len(memory.observations),
        "candidates": len(memory.candidates),
    }


def age_of(creature: CreaturePaths) -> tuple[int, Calendar]:
    """Gives how many dreams a creature has had, and a clock that stands at its last event."""
    with Records(creature, Clock(), SETTINGS) as records:
        return records.memory.recorded().marks.dreams, Calendar(records.journal.tail(1)[0].at)


def grow(home: Home, dreams: int, model: ScriptedModel) -> list[dict[str, float]]:
    """Lets `old` live until it has had so many dreams, and keeps a copy of it as `young`."""
    old = home.place_for("old")
    if not old.root.exists():
        old.root.mkdir(parents=True)
        create_records(old, "Live for a year.", {}, Calendar(datetime(2030, 1, 1, tzinfo=UTC)))
    age, clock = age_of(old)
    dice.seed(f"from {age}")
    lived = []
    for number in range(age + 1, dreams + 1):
        lived.append(live(old, clock, model.endpoint))
        model.requests.clear()
        if number == EARLY:
            shutil.copytree(old.root, home.place_for("young").root)
        if number % 100 == 0:
            print(number, {key: round(value) for key, value in lived[-1].items()}, flush=True)
    return lived


def in_turns(grown: Home, scratch: Home, model: ScriptedModel) -> dict[str, list[dict[str, float]]]:
    """Has copies of the young and the old creature dream in turns."""
    creatures = {"early": scratch.place_for("young"), "late": scratch.place_for("old")}
    for creature in creatures.values():
        shutil.copytree(grown.place_for(creature.name).root, creature.root)
    clocks = {when: age_of(creature)[1] for when, creature in creatures.items()}
    runs: dict[str, list[dict[str, float]]] = {when: [] for when in creatures}
    for number in range(COMPARED):
        for when in sorted(creatures, reverse=number % 2 == 1):
            dice.seed(f"turn {number}")  # So that the two dreams of a turn have as much to do.
            runs[when].append(live(creatures[when], clocks[when], model.endpoint))
            model.requests.clear()
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dreams", type=int, default=YEAR)
    parser.add_argument("--keep", type=Path, help="Keep the creatures here, for the next run.")
    arguments = parser.parse_args()
    if arguments.dreams < EARLY:
        parser.error(f"--dreams must be at least {EARLY}.")
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(script) as model:
        grown = Home(arguments.keep or Path(folder, "grown"))
        lived = grow(grown, arguments.dreams, model)
        age, _ = age_of(grown.place_for("old"))
        runs = in_turns(grown, Home(Path(folder, "compared")), model)
    lived += runs["late"]
    report = {key: max(one[key] for one in lived) for key in lived[0] if not key.endswith("_ms")}
    report["dreams"] = age
    for key in ("apply", "dream", "dream_cpu"):
        for when, figures in runs.items():
            report[f"{key}_ms_{when}"] = round(
                statistics.median(f[f"{key}_ms"] for f in figures), 1
            )
        report[f"{key}_ratio"] = round(report[f"{key}_ms_late"] / report[f"{key}_ms_early"], 2)
    print(json.dumps(report))
    over = report["observation_characters"] > SETTINGS.memory.observation_characters
    if over or any(report[key] > most for key, most in TARGETS.items()):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
