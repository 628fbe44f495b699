"""The outward part of faults.py: calls to a service and pushes, which both ask first."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from orchestrator.clock import Clock
from orchestrator.host import Records
from orchestrator.journal.payloads import CallAsked, CallDecided, CallEnded
from orchestrator.model.fake.script import Use, use
from tests.forge.github_stand_in import GitHubStandIn
from tests.servers import Server
from torpor import Creature

_ANSWER_SECONDS = 0.5
"""Each server takes this long after a call has had its effect, so that kills fall in between."""


class Outside:
    """A service and a forge on loopback, which count what reaches them."""

    def __init__(self, folder: Path, servers: ExitStack) -> None:
        self.service = servers.enter_context(Server(self._accept))
        self.forge = servers.enter_context(GitHubStandIn(folder, Clock(), {"a.txt": "one\n"}))
        self.forge.after_push = lambda: time.sleep(_ANSWER_SECONDS)
        self.outcomes = Counter[str]()

    def _accept(self, _: Any) -> str:
        time.sleep(_ANSWER_SECONDS)
        return "Accepted."

    def let_post(self, creature: Creature) -> None:
        creature.secrets.set("service", secrets.token_hex(16), url=self.service.url)
        creature.permissions.set("http:service:POST", "ask")

    def let_push(self, creature: Creature) -> None:
        creature.repository.set(self.forge.clone_url, token=self.forge.token, folder="project")
        creature.forge.set("github")

    def post(self) -> list[Use]:
        return [use("http", url=self.service.url, method="POST", body=secrets.token_hex(8))]

    def push(self) -> list[Use]:
        branch = f"work-{secrets.token_hex(8)}"
        # A kill can leave git's lock behind in the workspace, as it would anywhere.
        commit = f"rm -f .git/*.lock; git commit -q --allow-empty -m Work && git branch {branch}"
        return [use("bash", command=f"(cd project; {commit})"), use("push_branch", branch=branch)]

    def audit(self, records: Records) -> Iterator[str]:
        journal = records.journal
        decisions = journal.since(0, CallDecided)
        approved = {event.data["event"] for event in decisions if event.data["approved"]}
        endings = list(journal.since(0, CallEnded))
        for call in journal.since(0, CallAsked):
            outcomes = [end.data["outcome"] for end in endings if end.data["event"] == call.id]
            self.outcomes.update(f"{call.data['tool']} {outcome}" for outcome in outcomes)
            arrived = self._arrivals(records.name, call.data["input"])
            if call.id not in approved:
                if arrived:
                    yield f"{call.label} was made without approval"
            elif len(outcomes) != 1:
                yield f"{call.label} was approved, and has the outcomes {outcomes}"
            elif arrived not in {"succeeded": [1], "unknown": [0, 1]}.get(outcomes[0], [0]):
                yield f"{call.label} arrived {arrived} times, and its outcome is {outcomes[0]}"

    def _arrivals(self, name: str, given: Any) -> int:
        if "branch" not in given:
            return sum(seen.body.decode() == given["body"] for seen in self.service.seen)
        ref = f"refs/heads/torpor/{name}/{given['branch']}".encode()
        pushes = [seen for seen in self.forge.seen if seen.path.endswith("/git-receive-pack")]
        return sum(ref in push.body for push in pushes)
