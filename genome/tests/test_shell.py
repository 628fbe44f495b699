import os
import re
import tempfile
import unittest
from pathlib import Path

from shell import SAVED, SHOWN, Shell, end_sessions, processes


class ShellTest(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder)
        self.shell = Shell()
        self.addCleanup(end_sessions, self.shell.sessions)

    def run_(self, command, timeout=30):
        return self.shell.run(command, timeout)

    def test_a_long_command_runs(self):
        self.assertEqual(self.run_(f"printf {'x' * 70_000} | wc -c").output, "70000")

    def test_both_streams_and_the_status_come_back(self):
        result = self.run_("echo out; echo err >&2; exit 3")
        self.assertEqual((result.output, result.status), ("out\nerr\n[exit status 3]", 3))

    def test_a_background_job_does_not_hold_the_command_and_lives_on(self):
        for prefix in ("", "setsid "):
            result = self.run_(f"{prefix}sleep 600 & echo $!")
            job = int(result.output.split()[0])
            self.assertEqual(result.status, 0)
            self.assertIn("lives until this wake ends", result.output)
            self.assertEqual(self.run_(f"kill {job} && echo alive").output, "alive")

    def test_a_timeout_kills_a_loop_that_forks_and_ignores_sigterm(self):
        result = self.run_("trap '' TERM; while :; do echo tick; sleep 99 & sleep 0.1; done", 0.5)
        self.assertIsNone(result.status)
        self.assertRegex(result.output, r"(?s)^tick.*timed out after 0.5 seconds")
        self.assertNotIn(self.shell.sessions[-1], processes().values())

    def test_nothing_waits_for_a_person(self):
        self.run_("git init -q . && git config user.name a && git config user.email a@b")
        self.run_('git commit -q --allow-empty -m "$(seq 300)"; touch f; git add f')
        for command in ("git log", "git commit", "cat", "exit"):
            self.assertIsNotNone(self.run_(command).status, command)
            self.assertEqual(self.run_("echo next").output, "next")

    def test_long_output_shows_both_ends_and_where_the_rest_is(self):
        output = self.run_("seq 100000").output
        self.assertTrue(output.startswith("1\n2\n") and output.endswith("\n100000"))
        self.assertIn(f"{588895 - 2 * SHOWN:,} bytes left out", output)
        saved = Path(re.search(r"/tmp/output-\d+.txt", output)[0])
        self.assertEqual(saved.stat().st_size, 588895)

    def test_endless_output_is_bounded(self):
        output = self.run_("yes").output
        self.assertLess(len(output), 2 * SHOWN + 400)
        self.assertIn("stopped after printing", output)
        self.assertEqual(Path(re.search(r"/tmp/output-\d+.txt", output)[0]).stat().st_size, SAVED)

    def test_endless_output_of_a_job_stays_out_of_the_next_command(self):
        self.assertEqual(self.run_("yes &").status, 0)
        self.assertEqual(self.run_("sleep 0.1; echo mine").output, "mine")

    def test_any_bytes_become_valid_text(self):
        output = self.run_(r"printf 'a\0b\xed\xa0\x80'; head -c 3000 /dev/urandom").output
        self.assertTrue(output.encode().startswith("a\ufffdb\ufffd".encode()))
        self.assertNotIn("\0", output)

    def test_the_cut_does_not_split_a_character(self):
        output = self.run_("printf x; printf '\U0001f98b%.0s' {1..9000}; printf y").output
        self.assertIn("left out", output)
        self.assertNotIn("\ufffd", output)

    def test_a_command_that_cannot_start_is_explained(self):
        self.assertIn("could not start", self.run_("echo \0").output)
