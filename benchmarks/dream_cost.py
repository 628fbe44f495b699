"""Estimates what dreams and their referees cost, as a multiple of the wakes that they check.

It plays the wakes of routine_wakes.toml on Docker. Each scripted dream reruns a command for each
wake, gives a verdict on each, and keeps what there is to keep. The requests are Torpor's own.

Tokens are estimated, and priced as for the default model: four bytes are a token, the first request
of a conversation is written to the cache whole, and each later one writes its newest turn and reads
the rest. Thinking is not counted.

The exit status is 1 if a target is missed. The last line is JSON.
"""

import argparse
import json
import re
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from race import homes
from race.work import Void

from orchestrator.clock import Clock
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.life import birth, cycle
from orchestrator.life.workspace_access import run_command
from orchestrator.model.fake.script import Answer, Part, Request, Turn, in_parts, turn, use
from orchestrator.model.fake.server import ScriptedModel
from orchestrator.model.prices import Usage, find_model
from orchestrator.settings.schema import Settings

RECORDING = tomllib.loads(Path(__file__).with_name("routine_wakes.toml").read_text())
WAKES = RECORDING["wakes"]
BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Case:
    batch: int = 1
    finishes_alone: bool = False
    """Whether the dream spends a turn on `finish_dream` alone."""
    target: float | None = None


CASES = {
    "finishing_alone": Case(finishes_alone=True),
    "default": Case(target=1.0),
    "batch_of_five": Case(batch=5, target=0.4),
}


def wake(request: Request) -> Part:
    number = int(re.findall(r"this is wake (\d+)", request.opening)[0])
    recorded = WAKES[number - 1]
    for command, remark in zip(recorded["commands"], recorded["remarks"], strict=True):
        yield turn(use("bash", command=command), text=remark)
    yield turn(use("sleep", seconds=3600, summary=recorded["summary"]))


def dream(request: Request, case: Case) -> Part:
    numbers = re.findall(r"Wake (\d+) began", request.opening)
    findings = [WAKES[int(number) - 1]["dream"] for number in numbers]
    request = yield turn(*(use("bash", command=finding["command"]) for finding in findings))
    calls = []
    for finding, result in zip(findings, request.results, strict=True):
        evidence = [{"event": re.findall(r"e\d+", result)[0], "quote": finding["quote"]}]
        calls.append(use("verdict", claim=finding["claim"], verdict="confirmed", evidence=evidence))
        if "keep" in finding:
            calls.append(use("observe", text=finding["keep"], tier="YLW", evidence=evidence))
    finish = use("finish_dream", reflection=" ".join(f["reflection"] for f in findings))
    if case.finishes_alone:
        yield turn(*calls)
        yield turn(finish)
    else:
        yield turn(*calls, finish)


def referee(request: Request) -> Part:
    rulings = [
        {"item": int(number), "why": "The output of the command shows it.", "supported": True}
        for number in re.findall(r"(?m)^Item (\d+)", request.opening)
    ]
    yield turn(use("give_rulings", rulings=rulings))


def estimate(request: Request, answer: Turn) -> Usage:
    whole = len(json.dumps(request.body, ensure_ascii=False, separators=(",", ":")).encode())
    newest = whole if request.is_first else len(json.dumps(request.body["messages"][-2:]))
    reply: list[object] = [answer.text] if answer.text else []
    reply += [{"tool": call.name, **call.input} for call in answer.calls]
    return Usage(
        input=1,
        output=len(json.dumps(reply)) // BYTES_PER_TOKEN,
        cache_write=newest // BYTES_PER_TOKEN,
        cache_read=max(whole - newest, 0) // BYTES_PER_TOKEN,
    )


class Player:
    """Answers each request from the recording, and adds up what each phase costs."""

    def __init__(self, case: Case) -> None:
        self.usd: dict[Phase, float] = dict.fromkeys([Phase.WAKE, Phase.DREAM, Phase.REFEREE], 0)
        self.first_tokens: dict[Phase, int] = {}
        self.conversations: Counter[Phase] = Counter()
        self._case = case
        self._script = in_parts(self._begin)

    def _begin(self, request: Request) -> Part:
        self.conversations[request.phase] += 1
        if request.phase == Phase.DREAM:
            return dream(request, self._case)
        return wake(request) if request.phase == Phase.WAKE else referee(request)

    def __call__(self, request: Request) -> Answer:
        answer = self._script(request)
        if not isinstance(answer, Turn):
            return answer
        usage = estimate(request, answer)
        self.usd[request.phase] += find_model(request.body["model"], Settings()).cost(usage)
        self.first_tokens.setdefault(request.phase, usage.prompt)
        return replace(answer, thinking="", usage=usage)


def play(case: Case) -> Player:
    player = Player(case)
    chosen: dict[str, object] = {"creator": {"every": 100}}
    if case.batch > 1:
        chosen["dream"] = {"batch": case.batch}
    clock = Clock()
    with homes.scratch_home() as home, ScriptedModel(player) as model:
        newborn = birth.spawn(home, "c0", RECORDING["purpose"], chosen, clock, homes.progress)
        creature = newborn.creature
        with Records(creature, clock) as records:
            run_command(records, RECORDING["setup"], homes.progress)
        cycle.run(creature, len(WAKES), model.endpoint, clock, homes.progress)
        with Records(creature, clock) as records:
            memory = records.memory.read()
    kept = [entry.text for entry in memory.observations.values()]
    if kept != [wake["dream"]["keep"] for wake in WAKES if "keep" in wake["dream"]]:
        raise Void(f"The dreams did not keep what the wakes found. They kept: {kept}")
    if memory.marks.dreams * case.batch != len(WAKES):
        raise Void(f"{len(WAKES)} wakes had {memory.marks.dreams} dreams.")
    return player


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, help="Measure one case.")
    only = parser.parse_args().only
    results = {}
    missed = False
    for name in [only] if only else CASES:
        case = CASES[name]
        player = play(case)
        dreams = player.usd[Phase.DREAM] / player.usd[Phase.WAKE]
        referees = player.usd[Phase.REFEREE] / player.usd[Phase.WAKE]
        ratio = dreams + referees
        line = f"{name}: {ratio:.2f} times the wakes (dreams {dreams:.2f}, referees {referees:.2f})"
        if case.target:
            missed = missed or ratio > case.target
            line += f", target {case.target}: {'met' if ratio <= case.target else 'MISSED'}"
        print(line, flush=True)
        results[name] = {
            "ratio": round(ratio, 3),
            "target": case.target,
            "usd": {phase: round(usd, 4) for phase, usd in player.usd.items()},
            "conversations": player.conversations,
            "tokens_of_first_request": player.first_tokens,
        }
    print(json.dumps(results))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
