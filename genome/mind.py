"""The waking loop: ask the model, run what it asked for, until it sleeps."""

from datetime import datetime
from pathlib import Path

import eyes
import tools
from channel import Channel, Message
from pacing import Pacing
from shell import Shell

PROMPT = Path(__file__).with_name("prompt.md")


class Mind:
    def __init__(self, channel: Channel, shell: Shell, wake: Message) -> None:
        self.channel = channel
        self.shell = shell
        self.wake = wake
        self.limits = limits = wake["limits"]
        self.pacing = Pacing(limits["check_every"], limits["warn_at"], limits["sleep_at"])
        self.now = wake["now"]
        self.asleep = False

    def live(self) -> None:
        self.channel.open(PROMPT.read_text("utf-8"), tools.DEFINITIONS + self.wake["tools"])
        text = self.opening()
        while not self.asleep:
            forced = self.pacing.exhausted()
            reply = self.channel.ask(text)
            self.now = reply["now"]
            self.pacing.turn(len(reply["calls"]))
            if forced:
                return self.last_turn(reply, forced)
            for call in reply["calls"]:
                if not self.asleep:  # The host records the calls after a sleep as not run.
                    self.act(call)
            if text := self.pacing.notice():
                text += f"\n(${reply['budget_left_usd']:.2f} is left for today's wakes.)"
        return None

    def opening(self) -> str:
        wake = self.wake
        weekday = datetime.fromisoformat(wake["now"]).strftime("%A")
        return (
            f"You are {wake['name']}. It is {weekday}, {wake['now']}, "
            f"and this is wake {wake['number']}.\n"
            f"Why you woke: {wake['reason']}\n"
            f"You have up to {self.pacing.sleep_at} actions, "
            f"and ${wake['budget_left_usd']:.2f} left for today's wakes.\n\n"
            f"{wake.get('missed', '')}"
        ).rstrip()

    def act(self, call: Message) -> None:
        try:
            if call["name"] == "sleep":
                self.sleep(call)
            elif self.pacing.actions >= self.pacing.sleep_at:
                raise tools.BadCall("Not run: this wake has no actions left.")
            else:
                self.pacing.actions += 1
                self.use(call)
        except tools.BadCall as error:
            if call["name"] == "sleep":  # Only a sleep that works is free.
                self.pacing.actions += 1
            self.channel.result(call, str(error), error=True)

    def use(self, call: Message) -> None:
        if call["name"] == "bash":
            given = tools.checked("bash", call["input"])
            timeout = given.get("timeout") or tools.DEFAULT_TIMEOUT
            timeout = min(timeout, self.limits["command_seconds"])
            result = self.shell.run(given["command"], timeout)
            self.channel.result(call, result.output, error=result.status != 0)
        elif call["name"] == "see":
            caption, image = eyes.look(self.shell, tools.checked("see", call["input"])["path"])
            self.channel.result(call, caption, image=image)
        elif call["name"] == "progress":
            new = self.pacing.name_result(tools.checked("progress", call["input"])["result"])
            self.channel.result(call, "Noted." if new else "Noted: no new result.")
        else:
            self.channel.delegate(call)

    def sleep(self, call: Message) -> None:
        given = tools.checked("sleep", call["input"])
        seconds = tools.sleep_seconds(given, self.now)
        watch = tools.watch(given, self.wake.get("services", []))
        self.channel.result(call, "Going to sleep.")
        self.channel.sleep(seconds, given.get("summary", ""), given.get("idle", False), watch=watch)
        self.asleep = True

    def last_turn(self, reply: Message, reason: str) -> None:
        """Takes the parting note in whatever form it came, and sleeps briefly."""
        note = reply["text"]
        call = next((call for call in reply["calls"] if call["name"] == "sleep"), None)
        if call:
            note = str(call["input"].get("summary") or note)
            self.channel.result(call, "Going to sleep, for a short while.")
        self.channel.sleep(self.limits["short_sleep_seconds"], note, forced=reason)
