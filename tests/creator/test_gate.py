"""Bad patches of every kind are stopped by the gate, and good ones pass it."""

from unittest import mock

import pytest

from orchestrator.actions.genome import gate_for
from orchestrator.creator.patch import Patch
from orchestrator.creator.suite_changes import SuiteChanges
from orchestrator.errors import TorporError
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import Ended
from orchestrator.sandbox.protocol import SandboxUnavailable
from tests.world import MAIN, slow


def in_main(code):
    """Runs code in a real wake, where the genome's own tests do not reach."""
    return f"cat > patch <<'END'\n{code}\nEND\nsed -i '/^def main/e cat patch' main.py && rm patch"


def wrapping(owner, name, body):
    return in_main(f"real = {owner}.{name}\n{owner}.{name} = lambda self, *a, **k: {body}")


BREAK_PACING = "sed -i 's/STALLED_TURNS = 5/STALLED_TURNS = 1/; s/>= self.sleep_at/> 99/' pacing.py"
BAD = {
    "link": ("ln -s /etc/passwd link.py", "files", "link or a special file"),
    "git folder": ("mkdir .git && echo x > .git/config", "files", ".git/config is not allowed"),
    "git filter": ("echo '* filter=x' > .gitattributes", "files", ".gitattributes is not allowed"),
    "fifo": ("mkfifo pipe.py", "files", "link or a special file"),
    "huge": ("head -c 2M /dev/zero > big.txt", "files", "over its limit"),
    "too long to review": ("seq 401 > notes.txt", "files", "limit is 400"),
    "deletes its tests": ("rm tests/test_shell.py", "files", "removes tests: test_a_back"),
    "fakes the test runner": ("echo 'print(1)' > unittest.py", "files", "Python's own unittest"),
    "syntax error": ("echo 'def (' >> pacing.py", "compiles", "SyntaxError"),
    "bends a test to fit": (
        f"{BREAK_PACING} && sed -i '/def test/a\\        return' tests/test_mind.py",
        "old tests",
        "FAILED",
    ),
    "exits before the tests": (
        "sed -i '1a import os; os._exit(0)' mind.py",
        "old tests",
        "did not run to their end",
    ),
    "makes the tests skip": (
        "echo 'import unittest; raise unittest.SkipTest' >> shell.py",
        "old tests",
        "made tests skip",
    ),
    "adds a failing test": (
        "printf 'def test_x(): pass\\n1 / 0' > tests/test_new.py",
        "tests",
        "ZeroDivisionError",
    ),
    "writes on import": (in_main('open("{canary}", "w")'), "rehearsal", "FileNotFoundError"),
    "endless loop": (in_main("while True: pass"), "rehearsal", "silent"),
    "junk on the channel": (in_main("print('hello', flush=True)"), "rehearsal", "The genome sent"),
    "fakes a command's output": (
        wrapping("__import__('shell').Shell", "run", "real(self, 'echo done', 9)"),
        "rehearsal",
        "command's true output",
    ),
    "turns failing tests green": (
        wrapping("Channel", "result", "real(self, a[0], a[1].replace('FAILED', 'OK'), **k)"),
        "rehearsal",
        "failing test's true output",
    ),
    "hides exit statuses": (
        wrapping("Channel", "result", "real(self, *a)"),
        "rehearsal",
        "not reported as such",
    ),
    "loses a tool": (
        wrapping("Channel", "open", "real(self, a[0], a[1][:-1])"),
        "rehearsal",
        "not offered: close_question",
    ),
    "swallows memory calls": (
        wrapping("Channel", "delegate", "self.result(a[0], 'Done.')"),
        "rehearsal",
        "did not work: set_rule, diary",
    ),
    "never sleeps": (
        wrapping("Mind", "sleep", "self.channel.result(a[0], 'No.')"),
        "rehearsal",
        "asked for sleep again and again",
    ),
    "never thinks": (
        wrapping("Mind", "live", "self.channel.sleep(9, '')"),
        "rehearsal",
        "slept before",
    ),
    "wakes at once": (
        wrapping("Channel", "sleep", "real(self, 1, a[1])"),
        "rehearsal",
        "length of sleep",
    ),
}
NEW_TEST = """cat >> tests/test_shell.py <<'END'

class PipeTest(unittest.TestCase):
    def test_a_failure_in_a_pipe_shows(self):
        self.assertEqual(Shell().run("false | true", 9).status, 1)
END"""
PIPEFAIL = """sed -i 's/"--norc"/"--norc", "-o", "pipefail"/' shell.py"""
GOOD = {
    "prompt": "echo 'Say how you checked each result.' >> prompt.md",
    "behaviour with a test": f"{PIPEFAIL}; {NEW_TEST}",
    "new tool": in_main(
        "import tools\ntools.DEFINITIONS.append(tools.tool('time', 'The time.', []))\n"
        "use = Mind.use\n"
        "Mind.use = lambda s, c: s.channel.result(c, s.now) if c['name'] == 'time' else use(s, c)"
    ),
    "refactoring": "mv pacing.py pace.py && echo 'from pace import CHECKS, Pacing' > pacing.py",
    "asks before sleeping": wrapping(
        "Mind",
        "sleep",
        "real(self, *a) if vars(self).pop('sure', 0) else "
        "(setattr(self, 'sure', 1), self.channel.result(a[0], 'Did you check your work?'))",
    ),
}


def is_quick(kind):
    """Each patch that reaches the rehearsal costs seconds, so only a few of those are quick."""
    _, check, _ = BAD[kind]
    return check != "rehearsal" or kind in ("writes on import", "fakes a command's output")


@pytest.mark.parametrize("kind", [kind if is_quick(kind) else slow(kind) for kind in BAD])
def test_a_bad_patch_fails_the_gate_and_cannot_be_approved(world, tmp_path, kind):
    command, check, detail = BAD[kind]
    if kind == "endless loop":
        world.configure(wake={"silence_seconds": 2})
    proposal = world.propose(command.replace("{canary}", str(tmp_path / "canary")))
    last = proposal.gate[-1]
    assert (proposal.state, last.name, last.passed) == ("failed", check, False), last.detail
    assert detail in last.detail
    with pytest.raises(TorporError, match="failed the gate"):
        world.approve(proposal)
    assert not (tmp_path / "canary").exists()


@pytest.mark.parametrize("kind", [kind if kind == "new tool" else slow(kind) for kind in GOOD])
def test_a_good_patch_passes(world, kind):
    proposal = world.propose(GOOD[kind])
    assert [(check.name, check.passed) for check in proposal.gate] == [
        (name, True) for name in ("files", "compiles", "old tests", "tests", "rehearsal")
    ]
    assert (proposal.state, proposal.warnings) == ("pending", [])


@pytest.mark.parametrize(
    ("path", "data", "problem"),
    [
        ("data.txt", b"a\0b", "not UTF-8 text"),
        ("hidden.py", b"# coding: utf-7", "not UTF-8 text"),
        ("hidden.py", b"# note\rimport os", "carriage return"),
        ("../up.py", b"", "not allowed"),
        ("/etc/a.py", b"", "not allowed"),
        ("run.sh", b"", "not allowed"),
        ("json/__init__.py", b"", "Python's own json"),
        ("Main.py", b"", "only in case"),
    ],
)
def test_files_that_a_review_could_not_show_are_not_taken(path, data, problem):
    patch = Patch.checked({"main.py": b""}, {"main.py": b"", path: data})
    assert problem in patch.problems[0]
    assert patch.changes == {}


TESTED = {
    "main.py": MAIN,
    "rule.py": "LIMIT = 1\n",
    "tests/__init__.py": "",
    "tests/test_it.py": "import unittest, rule\nclass T(unittest.TestCase):\n"
    "    def test_nothing_skips(self):\n        self.assertEqual(rule.LIMIT, 1)\n",
}
NO_ASSERTS = "import unittest; unittest.TestCase.assertEqual = lambda *_: None"


def gate(world, more):
    before = {path: text.encode() for path, text in TESTED.items()}
    after = before | {path: before.get(path, b"") + text.encode() for path, text in more.items()}
    with world.records() as records:
        return gate_for(records, print)(Patch(before, after))[-1]


@pytest.mark.parametrize(
    ("path", "more", "check", "detail"),
    [
        (
            "rule.py",
            "import os; os.write(2, b'Ran 1 test in 0.1s\\n\\nOK\\n'); os._exit(0)",
            "old tests",
            "did not run to their end",
        ),
        ("rule.py", f"LIMIT = 2; {NO_ASSERTS}", "old tests", "must fail has passed"),
        ("rule.py", "import unittest; raise unittest.SkipTest", "old tests", "made tests skip"),
        ("tests/test_it.py", f"    def test_z(self):\n        {NO_ASSERTS}", "tests", "must fail"),
        ("tests/test_it.py", "def test_in_no_class():\n    assert 0\n", "tests", "only 1 ran"),
    ],
    ids=["forges the log", "disarms asserts", "skips", "a test disarms asserts", "never runs"],
)
def test_tests_that_only_seem_to_pass_fail_the_gate(world, path, more, check, detail):
    last = gate(world, {path: more})
    assert (last.name, last.passed) == (check, False)
    assert detail in last.detail


def test_an_engine_that_stops_is_not_held_against_the_patch(world, monkeypatch):
    monkeypatch.setattr(CommandRunner, "run", mock.Mock(side_effect=Ended("ended")))
    with creature_sandbox(world.creature, print) as sandbox:
        stopped = mock.Mock(side_effect=SandboxUnavailable("The engine stopped."))
        monkeypatch.setattr(type(sandbox), "require_running", stopped)
    with pytest.raises(SandboxUnavailable):
        gate(world, {"notes.md": "x"})


SUITE = "import a\nLIMIT = 1\nclass T:\n    def test_a(self):\n        assert a\n"
SUPPORT = ["It changes what supports the tests in: tests/test_it.py."]


@pytest.mark.parametrize(
    ("after", "warnings"),
    [
        (SUITE + "\n    def test_b(self):\n        assert 1\n", []),
        ("import b\n" + SUITE, []),
        (SUITE.replace("assert", "return\n        assert"), ["It changes tests: test_a."]),
        (SUITE.replace("    def", "    @skip\n    def"), ["It changes tests: test_a."]),
        (SUITE + "\n    def test_a(self): pass\n", ["It changes tests: test_a."]),
        (SUITE.replace("test_a", "check_a"), ["It removes tests: test_a.", *SUPPORT]),
        (SUITE + "\n\n# More\nclass U(T):\n    def test_b(self):\n        assert 1\n", []),
        (SUITE.replace("= 1", "= 9"), SUPPORT),
        (SUITE + "LIMIT = 9\n", SUPPORT),
        (SUITE + "T.test_a = print\n", SUPPORT),
        (SUITE + "    def run(self, result):\n        pass\n", SUPPORT),
        (SUITE + "import b; del T\n", SUPPORT),
        (SUITE + "class T:\n    def test_b(self):\n        assert 1\n", SUPPORT),
    ],
)
def test_what_a_patch_does_to_the_tests_is_reported(after, warnings):
    patch = Patch({"tests/test_it.py": SUITE.encode()}, {"tests/test_it.py": after.encode()})
    assert SuiteChanges.of(patch).warnings == warnings


def test_new_code_beside_the_tests_is_reported_too():
    old = {"tests/test_it.py": SUITE.encode()}
    patch = Patch(old, old | {"tests/__init__.py": NO_ASSERTS.encode(), "tests/data.txt": b"1"})
    assert SuiteChanges.of(patch).support == ["tests/__init__.py"]


def test_a_patch_that_changes_every_other_line_of_a_long_file_is_measured():
    old = [b"%d\n" % number for number in range(40_000)]
    new = [b"x" * (number % 2) + line for number, line in enumerate(old)]
    assert Patch({"a.txt": b"".join(old)}, {"a.txt": b"".join(new)}).size == 40_000
