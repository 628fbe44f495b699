"""Kills the orchestrator with SIGKILL at seeded random moments, among model faults, then audits.

Meanwhile the creatures chat and get reminders. One calls a service and one pushes to a forge, and
the commands that approve those calls are killed too.

The last line is JSON. The exit status is 1 if anything that must hold does not.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path

from fault_audit import PAUPER_CAP, Audit, git, reminders_heard
from fault_calls import Outside
from fault_model import Model

from orchestrator.clock import Clock
from orchestrator.creator import proposals
from orchestrator.daemon import process as daemon
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records
from orchestrator.journal import inbox
from orchestrator.journal.events import Phase
from orchestrator.life import birth
from orchestrator.model.fake.server import ScriptedModel
from orchestrator.tools.calls import open_calls
from orchestrator.views.spending import spending
from torpor import Torpor

NAMES = ("ant", "bee", "moth", "pauper")
SETTINGS = """
[budget]
daily_usd = 100.0
home_daily_usd = 400.0
[wake]
linger_seconds = 0.2
[sleep]
max_seconds = 1
max_backoff_seconds = 0
"""


class Run:
    def __init__(self, home: Home, sandbox: str, server: ScriptedModel, model: Model) -> None:
        self.home = home
        self.sandbox = sandbox
        self.model = model
        self.environment = {
            **os.environ,
            "ANTHROPIC_API_KEY": server.key,
            "ANTHROPIC_BASE_URL": server.url,
        }
        self.sent: dict[str, str] = {}
        self.reminders: dict[str, str] = {}
        self.killed_in = Counter[str]()
        self.seconds_for = {"merge": 1.0, "call": 1.5}
        home.settings.write_text(f'{SETTINGS}[sandbox]\nbackend = "{sandbox}"\n')
        for name in NAMES:
            own = {"budget": {"daily_usd": PAUPER_CAP}} if name == "pauper" else {}
            purpose = "Keep time. Post." if name == "ant" else "Keep time."
            birth.spawn(home, name, purpose, own, Clock(), print)
        self.torpor = Torpor(home.root)
        model.outside.let_post(self.torpor.creature("ant"))
        model.outside.let_push(self.torpor.creature("bee"))
        self.creatures = [home.creature(name) for name in NAMES]

    def start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        command = [*daemon.up_command(self.home)[:-1], *arguments]
        return subprocess.Popen(command, env=self.environment, stdout=subprocess.DEVNULL)

    def one_kill(self, dice: random.Random) -> None:
        """Starts the orchestrator, and kills it some time after a call of a wake or a dream.

        Timed from the start, most kills would fall in the same evaluation, which takes longest
        and comes first.
        """
        aim = self.model.called[dice.choice([Phase.WAKE, Phase.DREAM])]
        is_early = dice.random() < 0.1
        delay = dice.uniform(0, 2)
        share = dice.uniform(0.7, 1)
        aim.clear()
        orchestrator = self.start("up")
        self._kill_a_merge(share)
        if not is_early:
            self._kill_a_call(dice)
        if not is_early:  # Otherwise it dies while starting and recovering.
            aim.wait(120)  # Long enough for every Creator to finish on a busy machine.
        name = dice.choice(NAMES)
        text = f"message-{len(self.sent)}-end"
        self.sent[text] = name
        self.torpor.creature(name).tell(text)
        self._remind(dice.choice(NAMES[:-1]))
        time.sleep(delay)
        orchestrator.kill()
        orchestrator.wait()
        for creature in self.creatures:
            with Records(creature, Clock()) as records:
                self.killed_in[records.index.summary(records.name).state] += 1

    def _remind(self, name: str) -> None:
        text = f"reminder-{len(self.reminders)}-end"
        self.torpor.creature(name).triggers.add(text, at=Clock().now() + timedelta(seconds=3))
        self.reminders[text] = name

    def _waiting_calls(self) -> list[str]:
        return [decision.id for decision in self.torpor.decisions() if decision.kind == "call"]

    def _kill_a_call(self, dice: random.Random) -> None:
        if calls := self._waiting_calls():
            approval = ["decide", dice.choice(calls), "approve"]
            self._kill_near_its_end("call", approval, dice.uniform(0.7, 1))

    def _kill_a_merge(self, share: float) -> None:
        waiting: list[tuple[str, str]] = []
        for creature in self.creatures:
            with Records(creature, Clock()) as records:
                waiting += [(records.name, found.id) for found in proposals.waiting(records)]
        if waiting:
            self._kill_near_its_end("merge", ["approve", *waiting[0], "--yes"], share)

    def _kill_near_its_end(self, what: str, arguments: list[str], share: float) -> None:
        """Homes in on the end of a command, where it writes, so that about half get through."""
        command = self.start(*arguments)
        with suppress(subprocess.TimeoutExpired):
            command.wait(self.seconds_for[what] * share)
        command.kill()
        was_killed = command.wait() == -signal.SIGKILL
        self.killed_in[what] += was_killed
        self.seconds_for[what] *= 1.15 if was_killed else 0.87

    def finish(self) -> None:
        """Lets one orchestrator run undisturbed until nothing is left to read or to do."""
        self.model.faulty = False
        for call in self._waiting_calls():
            self.torpor.decide(call, "approve")
        last = self.start("up")
        wait_for(lambda: not any(self._unread(creature) for creature in self.creatures[:-1]), 180)
        wait_for(lambda: daemon.is_up(self.home), 60)
        daemon.stop(self.home, now=False)
        last.wait()

    def _unread(self, creature: CreaturePaths) -> bool:
        with Records(creature, Clock()) as records:
            reminders = [name for name in self.reminders.values() if name == creature.name]
            is_owed_a_reminder = len(reminders_heard(records)) < len(reminders)
            calls = open_calls(records.journal)
            is_owed_a_call = any(call.decided and not call.is_settled for call in calls)
            return is_owed_a_reminder or is_owed_a_call or bool(inbox.undelivered(records.journal))


def wait_for(condition: Callable[[], bool], seconds: float) -> None:
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sandbox", choices=["docker", "bubblewrap"], default="docker")
    options = parser.parse_args()
    os.environ.pop("TORPOR_SANDBOX", None)
    dice = random.Random(options.seed)
    os.environ["NO_PROXY"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        folder = Path(scratch).resolve()
        model = Model(options.seed, Outside(folder / "forge", servers))
        server = servers.enter_context(ScriptedModel(model))
        (folder / "home").mkdir()
        run = Run(Home(folder / "home"), options.sandbox, server, model)
        for number in range(1, options.kills + 1):
            run.one_kill(dice)
            server.requests.clear()
            print(f"kill {number} {dict(run.killed_in)}", flush=True)
        run.finish()
        audit = Audit(run.home, options.sandbox, model, run.sent, run.reminders)
        violations = [*audit.violations(), *server.complaints, *map(repr, server.crashes)]
        log = daemon.log_file(run.home).read_text()
        violations += re.findall(r"(?ms)^Traceback.*?^\S[^\n]*", log)
        aims = ("awake", "dreaming", "deep_sleep", "merge", "call")
        missed = [aim for aim in aims if not run.killed_in[aim]]
        if missed and options.kills >= 100:
            violations.append(f"no kill fell in {', '.join(missed)}, so the run shows too little")
        commits = "".join(git(creature, "log", "--format=%s") for creature in run.creatures)
        result = {
            "kills": options.kills,
            "states_when_killed": run.killed_in,
            "messages": len(run.sent),
            "replies": len(model.replies),
            "reminders": len(run.reminders),
            "approved_calls": model.outside.outcomes,
            "dreams": len(re.findall(r"(?m)^Dream \d+", commits)),
            "merges": len(re.findall(r"(?m)^Merge p", commits)),
            "spent_usd": {
                n: t.usd for n, t in spending(run.home, Clock(), 1, None).by_creature.items()
            },
            "violations": violations,
        }
    print(json.dumps(result))
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
