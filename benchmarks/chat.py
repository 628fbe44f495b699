"""Times a message in `torpor chat` from the Enter key to the model's request, on Docker.

The first message wakes a sleeper. A follow-up finds the wake lingering, and should take at most a
fifth as long. The chat is the real command on a terminal of its own. The last line is JSON.
"""

import argparse
import json
import os
import pty
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from statistics import median

from race import homes
from race.work import Void

from orchestrator.home.paths import Home
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import NO_OPINION, Answer, Request, turn, use
from orchestrator.model.fake.server import ScriptedModel
from torpor import Creature, Torpor

TARGET = 0.2
_START_SECONDS = 5
"""The start of the command and of the orchestrator is no part of this."""


class Partner:
    """Answers every message in plain text, and notes when each arrived."""

    def __init__(self) -> None:
        self.arrivals: queue.Queue[tuple[float, str]] = queue.Queue()

    def __call__(self, request: Request) -> Answer:
        now = time.monotonic()
        if request.phase == Phase.DREAM:
            return turn(use("finish_dream", reflection="Nothing to keep.", briefing=""))
        if request.phase != Phase.WAKE:
            return NO_OPINION
        if "Message from the operator" not in request.text:
            return turn(use("sleep", seconds=86_400))
        self.arrivals.put((now, request.text))
        return turn(text="Noted.")


@contextmanager
def chat_terminal(home: Home, environment: Mapping[str, str]) -> Iterator[int]:
    """Starts `torpor chat`, and gives the descriptor on which to type."""
    ours, theirs = pty.openpty()
    command = homes.torpor(home, "chat", "c0")
    chat = subprocess.Popen(command, env=environment, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def drain() -> None:
        with suppress(OSError):
            while os.read(ours, 65_536):
                pass

    threading.Thread(target=drain, daemon=True).start()
    try:
        time.sleep(_START_SECONDS)
        yield ours
        os.write(ours, b"/quit\r")
        if chat.wait(120):
            raise Void("The chat failed.")
    finally:
        chat.kill()
        chat.wait()
        os.close(ours)


def exchange(terminal: int, creature: Creature, partner: Partner, text: str) -> float:
    os.write(terminal, text.encode())
    time.sleep(0.3)
    start = time.monotonic()
    os.write(terminal, b"\r")
    arrived, request = partner.arrivals.get(timeout=120)
    if text not in request:
        raise Void("The request did not hold the message.")
    homes.wait_until(lambda: creature.activity().doing == "lingering", "the answer")
    return arrived - start


def measure(rounds: int, follow_ups: int, with_orchestrator: bool) -> dict[str, float]:
    partner = Partner()
    firsts = []
    later = []
    with homes.scratch_home() as home, ScriptedModel(partner) as model:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("ANTHROPIC_")}
        environment |= {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": model.url}
        environment |= {"NO_PROXY": "127.0.0.1", "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        creature = Torpor(home.root).creature(homes.spawn(home).name)
        creature.settings.set("creator.every", "1000")
        homes.run(homes.torpor(home, "run", "c0", "--cycles", "1"), environment)
        with homes.orchestrator_up(home, environment) if with_orchestrator else nullcontext():
            for number in range(rounds):
                with chat_terminal(home, environment) as terminal:
                    texts = [f"Message {number}.{n}." for n in range(1 + follow_ups)]
                    first, *rest = [exchange(terminal, creature, partner, text) for text in texts]
                firsts.append(first)
                later += rest
                creature.stop()  # An orchestrator would let it linger on.
                homes.wait_until(lambda: creature.activity().doing == "asleep", "the dream")
        kinds = [event.kind for event in creature.journal.stream()]
    return {
        "first_ms": round(1000 * median(firsts), 1),
        "follow_up_ms": round(1000 * median(later), 1),
        "ratio": round(median(later) / median(firsts), 3),
        "wakes_per_chat": (kinds.count(Kind.WAKE_STARTED) - 1) / rounds,
        "dreams_per_chat": kinds.count(Kind.DREAM_STARTED) / rounds,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="Chats, each with a first message.")
    parser.add_argument("--follow-ups", type=int, default=9, help="Later messages in each chat.")
    options = parser.parse_args()
    results = {}
    for name, is_up in (("with an orchestrator", True), ("without one", False)):
        results[name] = found = measure(options.rounds, options.follow_ups, is_up)
        print(
            f"{name}: the first message {found['first_ms']:.0f} ms, a follow-up "
            f"{found['follow_up_ms']:.0f} ms, which is {found['ratio']:.2f} of it (target {TARGET})"
        )
    print(json.dumps(results))
    return 0 if all(found["ratio"] <= TARGET for found in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
