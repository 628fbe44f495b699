"""The model of faults.py, which fails one call in ten and notes what reached it."""

import random
import re
import threading

from fault_calls import Outside

from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import Answer, Failure, Request, Turn, turn, use
from orchestrator.waking.recent_talk import HOW_TO_ANSWER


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
