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
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path

from fault_calls import Outside

from orchestrator.clock import Clock
from orchestrator.creator import proposals
from orchestrator.daemon import process as daemon
from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records
from orchestrator.journal import inbox, payloads
from orchestrator.journal.events import Phase
from orchestrator.life import birth
from orchestrator.model.fake.script import Answer, Failure, Request, Turn, turn, use
from orchestrator.model.fake.server import ScriptedModel
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.tools.calls import open_calls
from orchestrator.views.spending import spending
from orchestrator.waking.recent_talk import HOW_TO_ANSWER
from torpor import Torpor

NAMES = ("ant", "bee", "moth", "pauper")
PAUPER_CAP = 0.25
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


class Model:
    """Answers from the request alone, since any conversation may be cut off."""

    def __init__(self, seed: int, outside: Outside) -> None:
        self.outside = outside
        self.dice = random.Random(seed)
        self.faulty = True
        self.called = {phase: threading.Event() for phase in Phase}
        self.read: set[str] = set()
        self.replies: set[str] = set()
        """Those that the host has said it took."""

    def __call__(self, request: Request) -> Answer:
        self.called[request.phase].set()
        answer = self._answer(request)
        # A reply that hit the output limit is an answer too, and the conversation goes on from it.
        if request.phase == Phase.WAKE and isinstance(answer, Turn) and not answer.fault:
            self.read.update(re.findall(r"message-\d+-end", request.text))
        return answer

    def _answer(self, request: Request) -> Answer:
        if self.faulty and self.dice.random() < 0.1:
            statuses = [Failure(code, headers={"retry-after": "0.1"}) for code in (429, 500, 529)]
            broken = [Turn([use("bash", command="touch never")], fault=f) for f in ("drop", "end")]
            cut = Turn([use("bash", command="touch never")], stop_reason="max_tokens")
            faults: list[Answer] = [*statuses, *broken, cut]
            return self.dice.choice(faults)
        if request.phase == Phase.WAKE:
            return self._wake(request)
        if request.phase == Phase.DREAM:
            return self._dream(request)
        if request.results:
            return turn(use("finish_evaluation", title="Add a note", diagnosis="For the merge."))
        return turn(use("bash", command="date +%s%N >> ../genome/notes.md"))

    def _wake(self, request: Request) -> Answer:
        if request.results:
            self._note_replies(request)
            return turn(use("sleep", seconds=1, summary=f"Note {self.dice.random()}"))
        calls = [use("bash", command="date +%s%N | tee -a work"), use("diary", text="Awake.")]
        if HOW_TO_ANSWER in request.text:
            calls.append(use("reply", text=f"reply-{self.dice.getrandbits(64)}-end"))
        if "http" in request.tools and "Post." in request.system:
            calls += self.outside.post()
        if "push_branch" in request.tools:
            calls += self.outside.push()
        return turn(*calls)

    def _note_replies(self, request: Request) -> None:
        asked, answered = request.body["messages"][-2:]
        failed = [block["tool_use_id"] for block in answered["content"] if block.get("is_error")]
        for block in asked["content"]:
            if block.get("name") == "reply" and block["id"] not in failed:
                self.replies.add(block["input"]["text"])

    def _dream(self, request: Request) -> Answer:
        if not request.results:
            return turn(use("bash", command="date +%s%N"))
        event, quote = request.results[0].split()[:2]
        evidence = [{"event": event, "quote": quote}]
        messages = re.findall(r"(?m)^\[(e\d+)\] Message from", request.opening)
        return turn(
            *(use("dismiss", event=message, reason="Read.") for message in messages),
            use("observe", text=f"The clock showed {quote}", tier="GRN", evidence=evidence),
            use("finish_dream", reflection="Checked the clock."),
        )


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

    def violations(self) -> Iterator[str]:
        for creature in self.creatures:
            with Records(creature, Clock()) as records:
                yield from (f"{creature.name}: {found}" for found in self._audit(records))
        yield from self._audit_replies()
        yield from integrity(self.home.index)
        bill = spending(self.home, Clock(), 1, None)
        pauper = bill.by_creature.get("pauper")
        if pauper and pauper.usd > PAUPER_CAP:
            yield f"pauper spent {pauper.usd}"
        if bill.total_usd > bill.home_daily_cap_usd:
            yield f"the home spent {bill.total_usd}"
        with closing(open_sandbox(self.sandbox, self.home)) as sandbox:
            if left := sandbox.labelled({layout.HOME_LABEL: str(self.home.root)}):
                yield f"containers are left: {left}"

    def _audit(self, records: Records) -> Iterator[str]:
        yield from self._audit_messages(records)
        yield from self._audit_reminders(records)
        yield from self.model.outside.audit(records)
        yield from self._audit_dreams(records)
        yield from self._audit_git(records)
        if any(map(is_locked, records.creature.lock("life").parent.iterdir())):
            yield "a lock is still held"
        actions = records.journal.since(0, payloads.ToolCalled)
        if any(action.request == "$ touch never" and action.data["ran"] for action in actions):
            yield "a call from a broken reply ran"
        yield from integrity(records.creature.journal)

    def _audit_messages(self, records: Records) -> Iterator[str]:
        waiting = {message.text for message in inbox.undelivered(records.journal)}
        for text, name in self.sent.items():
            if name != records.name or text in self.model.read:
                continue
            if text not in waiting:
                yield f"{text} was lost"
            elif name != "pauper":  # Its cap may keep it from reading.
                yield f"{text} was never delivered"

    def _audit_replies(self) -> Iterator[str]:
        said = Counter[str]()
        for creature in self.creatures:
            with Records(creature, Clock()) as records:
                said.update(event.text for event in records.journal.since(0, payloads.CreatureSaid))
        for text in self.model.replies:
            if said[text] != 1:
                yield f"{text} is in the conversation {said[text]} times"

    def _audit_reminders(self, records: Records) -> Iterator[str]:
        firings = records.journal.since(0, payloads.WatchChanged)
        fired = Counter(event.data["trigger"]["text"] for event in firings)
        heard = reminders_heard(records)
        for text, name in self.reminders.items():
            if name == records.name and (fired[text] != 1 or text not in heard):
                yield f"{text} fired {fired[text]} times, and was read: {text in heard}"

    def _audit_dreams(self, records: Records) -> Iterator[str]:
        memory = records.memory.read()
        dreams = [dream for dream in dream_log(records.creature) if dream.outcome != "failed"]
        dreamed = [wake for dream in dreams for wake in dream.wakes]
        ended = list(records.journal.since(0, payloads.WakeEnded))
        owed = [
            e.wake
            for e in ended
            if e.id <= memory.marks.dreamed_through and (e.data["actions"] or e.data["messages"])
        ]
        if dreamed != owed:
            yield f"wakes {owed} were dreamed as {dreamed}"
        if [e.wake for e in ended] != list(range(1, len(ended) + 1)):
            yield "a wake has no end, or two"
        kept = [change.id for dream in dreams for change in dream.changes]
        if kept != list(memory.observations) or len(dreams) != memory.marks.dreams:
            yield "memory and the dream log disagree"

    def _audit_git(self, records: Records) -> Iterator[str]:
        creature = records.creature
        log = git(creature, "log", "main", "--format=%an: %s")
        if "by hand" in log or "hand edit" in log:
            yield "a crash passed for the operator's work"
        merged = [p.id for p in proposals.proposals(records) if p.state == "merged"]
        if sorted(merged) != sorted(re.findall(r"operator: Merge (p\d+)", log)):
            yield "proposals and merges disagree"
        if complaints := git(creature, "fsck", "--strict", "--no-dangling", "--no-progress"):
            yield f"git fsck: {complaints}"
        if dirty := git(creature, "status", "--short"):
            yield f"files differ from the commit: {dirty}"


def reminders_heard(records: Records) -> set[str]:
    events = records.journal.since(0, payloads.Heard)
    return {event.data["trigger"]["text"] for event in events if "trigger" in event.data}


def git(creature: CreaturePaths, *arguments: str) -> str:
    command = ["git", "-C", str(creature.root), *arguments]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def integrity(path: Path) -> Iterator[str]:
    with closing(sqlite3.connect(path)) as db:
        verdict = db.execute("PRAGMA integrity_check").fetchone()[0]
    if verdict != "ok":
        yield f"{path.name}: {verdict}"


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
        violations = [*run.violations(), *server.complaints, *map(repr, server.crashes)]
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
