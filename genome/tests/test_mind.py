import os
import time
import unittest
from unittest import mock

from channel import Channel
from mind import Mind
from pacing import CHECKS
from shell import Shell
from tools import sleep_seconds

NOW = "2030-01-01T12:00:00+08:00"
TRUE = ("bash", {"command": "true"})
SLEEP = ("sleep", {"seconds": 60, "summary": "done"})


class ScriptedHost(Channel):
    """Plays the host, with a list of calls for each turn."""

    def __init__(self, turns):
        self.turns = iter(turns)
        self.sent = []

    def send(self, kind, **fields):
        self.sent.append({"type": kind, **fields})

    def receive(self):
        if self.sent[-1]["type"] == "delegate":
            return {"output": "ok", "error": False}
        calls = [{"id": name, "name": name, "input": given} for name, given in next(self.turns)]
        return {"text": "", "calls": calls, "now": NOW, "budget_left_usd": 4}

    def all(self, kind, key):
        return [message[key] for message in self.sent if message["type"] == kind]


def live(*turns, check_every=15, warn_at=60, sleep_at=80):
    limits = {"check_every": check_every, "warn_at": warn_at, "sleep_at": sleep_at}
    limits |= {"command_seconds": 600, "short_sleep_seconds": 300}
    wake = {"name": "moth", "number": 2, "now": NOW, "reason": "A timer.", "tools": []}
    wake |= {"missed": "Go on.", "budget_left_usd": 5, "limits": limits}
    host = ScriptedHost(turns)
    Mind(host, Shell(), wake).live()
    return host


class MindTest(unittest.TestCase):
    def test_a_wake_opens_with_the_time_the_reason_and_what_memory_missed(self):
        opening = live([SLEEP]).all("ask", "text")[0]
        for part in (NOW, "A timer.", "Go on."):
            self.assertIn(part, opening)

    def test_a_command_runs_and_its_output_goes_back(self):
        host = live([("bash", {"command": "echo $((6 * 7))"})], [SLEEP])
        self.assertEqual(host.all("result", "output")[0], "42")
        self.assertEqual(host.all("sleep", "summary"), ["done"])

    def test_other_tools_go_to_the_host(self):
        self.assertEqual(live([("recall", {})], [SLEEP]).all("delegate", "id"), ["recall"])

    def test_nothing_runs_after_sleep(self):
        self.assertEqual(live([SLEEP, TRUE, TRUE]).all("result", "id"), ["sleep"])

    def test_until_keeps_the_hour_across_a_change_of_the_clocks(self):
        self.addCleanup(time.tzset)
        with mock.patch.dict(os.environ, TZ="CET-1CEST,M3.5.0,M10.5.0/3"):
            time.tzset()
            seconds = sleep_seconds({"until": "2030-03-31T08:00"}, "2030-03-30T08:00:00+01:00")
        self.assertEqual(seconds, 23 * 3600)

    def test_until_is_read_in_the_zone_of_now(self):
        host = live([("sleep", {"until": "2030-01-01T13:30"})])
        self.assertEqual(host.all("sleep", "seconds"), [5400])

    def test_bad_input_is_explained_and_the_wake_goes_on(self):
        for call, hint in [
            (("bash", {}), "needs `command`"),
            (("bash", {"command": ["ls"]}), "must be a string"),
            (("bash", {"command": "ls", "timeout": True}), "must be a number"),
            (("sleep", {}), "exactly one"),
            (("sleep", {"seconds": -1}), "zero or more"),
            (("sleep", {"until": "tomorrow"}), "ISO 8601"),
            (("sleep", {"until": "2029-01-01"}), "has passed"),
        ]:
            host = live([call], [SLEEP])
            self.assertIn(hint, host.all("result", "output")[0])
            self.assertEqual(host.all("result", "error"), [True, False])

    def test_checks_grow_sharper_until_a_result_is_named(self):
        named = ("progress", {"result": "The parser passes its tests."})
        nothing = ("progress", {"result": ""})
        host = live([TRUE], [nothing], [TRUE], [named], [SLEEP], check_every=1)
        checks = [text.splitlines() for text in host.all("ask", "text")[1:]]
        self.assertEqual([lines[0] for lines in checks], [*CHECKS, CHECKS[0]])
        self.assertIn("$4.00 is left", checks[0][1])

    def test_a_warning_comes_once_and_then_a_last_turn_and_a_short_sleep(self):
        host = live([TRUE], [TRUE], [TRUE], [TRUE, TRUE], [TRUE, SLEEP], warn_at=2, sleep_at=4)
        texts = host.all("ask", "text")
        self.assertEqual([n for n, text in enumerate(texts) if "Warning" in text], [2])
        self.assertIn("last turn", texts[4])
        self.assertEqual(host.all("result", "output").count("[no output]"), 4)
        self.assertEqual(host.sent[-1]["seconds"], 300)
        self.assertEqual(host.sent[-1]["summary"], "done")

    def test_a_model_that_only_talks_is_told_and_then_put_to_sleep(self):
        host = live(*[[]] * 6)
        self.assertIn("Call a tool", host.all("ask", "text")[1])
        self.assertIn("no usable tool call", host.sent[-1]["forced"])
