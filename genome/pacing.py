"""Keeps a wake from drifting: progress checks, a warning, and a last turn."""

CHECKS = [
    "Progress check. What result do you have since the last check? Name it with `progress` "
    "(leave it empty if there is none), then go on.",
    "Progress check. You named no result last time. Reading and planning are not results. "
    "Pick the smallest thing that you can finish, finish it, and name it with `progress`.",
    "Progress check. Again no result: this approach is not working. Change it now, or call "
    "`sleep` with a summary of what you tried and what blocks you.",
]
STALLED_TURNS = 5


class Pacing:
    def __init__(self, check_every: int, warn_at: int, sleep_at: int) -> None:
        self.check_every = check_every
        self.warn_at = warn_at
        self.sleep_at = sleep_at
        self.actions = 0
        self.checks = 0
        self.unanswered = 0  # Checks since the creature last named a result.
        self.stalled = 0  # Turns in a row without a call.
        self.warned = False
        self.last_result = ""

    def turn(self, calls: int) -> None:
        """A turn that calls nothing costs money too, so it counts as an action."""
        if calls:
            self.stalled = 0
        else:
            self.stalled += 1
            self.actions += 1

    def name_result(self, result: str) -> bool:
        """Whether this is a result, and not nothing or the last one again."""
        result = result.strip().lower().rstrip(".")
        new = result not in ("", "none", "nothing", "nothing yet", "no result", self.last_result)
        if new:
            self.unanswered = 0
            self.last_result = result
        return new

    def exhausted(self) -> str:
        """Why the wake must end, if it must."""
        if self.actions >= self.sleep_at:
            return f"it reached the limit of {self.sleep_at} actions"
        if self.stalled >= STALLED_TURNS:
            return f"it made no usable tool call in {STALLED_TURNS} turns"
        return ""

    def notice(self) -> str:
        """What to tell the model before its next turn."""
        if reason := self.exhausted():
            return (
                f"This wake is over, because {reason}. This is your last turn: call `sleep` with "
                "a summary for your next wake. Nothing else will run."
            )
        notices = []
        if self.stalled:
            notices.append("Nobody reads your text. Call a tool, or call `sleep` if you are done.")
        if self.actions // self.check_every > self.checks:
            self.checks = self.actions // self.check_every
            notices.append(CHECKS[min(self.unanswered, len(CHECKS) - 1)])
            self.unanswered += 1
        if self.actions >= self.warn_at and not self.warned:
            self.warned = True
            notices.append(
                f"Warning: you have used {self.actions} of this wake's {self.sleep_at} actions. "
                "Bring your work to a point where it can rest."
            )
        return "\n\n".join(notices)
