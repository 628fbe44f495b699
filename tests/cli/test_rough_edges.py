"""Ordinary uses of the commands that meet an unusual file, number, setting or moment."""

import os
import re
import subprocess
import sys

import pytest
from rich.console import Console

from orchestrator.cli.show import messages
from orchestrator.cli.show.memory import show_hits
from orchestrator.daemon import process as daemon
from orchestrator.memory.passages import Hit
from tests.decisions.test_decisions import ask
from tests.servers import make_repository
from tests.world import bash, nap, one_line, until


def test_a_purpose_file_in_a_legacy_encoding_is_read_and_the_encoding_named(world, tmp_path):
    purpose = "Каждый день проверяй тесты проекта и записывай результаты в дневник."
    file = tmp_path / "purpose.txt"
    file.write_bytes(purpose.encode("cp1251"))
    done = world.cli("spawn", "wren", "--purpose-file", str(file))
    assert re.search(r"purpose\.txt is not Unicode, so it was read as \S+1251", done.stderr)
    world.creature = world.home.creature("wren")
    assert world.memory().purpose.text == purpose


def test_no_id_runs_into_the_date_in_recall(capsys):
    ids = ["e1", "e12345678", "days/2030-01-05.md:120"]
    show_hits([Hit(id=each, kind="action", date="2030-01-05", text="x") for each in ids])
    heads = [line.split()[:2] for line in capsys.readouterr().out.splitlines() if "·" in line]
    assert heads == [[each, "2030-01-05"] for each in ids]


def test_ls_follows_a_setting_of_the_home_at_once(world):
    world.run(wake=[bash("ls")])
    world.cli("config", "set", "sleep.max_seconds", "60")
    assert (world.summary().next_wake - world.clock.now()).total_seconds() == 60
    world.configure(world.home.settings, budget={"daily_usd": 7})
    assert world.json("ls")[0]["daily_cap_usd"] == 7


def test_a_number_of_25_digits_is_refused_in_one_line(world):
    done = world.cli("memory", "log", "moth", "--last", "1" * 25, status=1)
    one_line(done, "must be a whole number")


@pytest.mark.slow
def test_a_creature_that_hardly_sleeps_can_be_forked(gnat):
    gnat.cli("pause", "moth")
    gnat.configure(sleep={"min_seconds": 1})
    gnat.script(wake=[bash("date +%N; sleep 1"), nap(1)] * 100)
    gnat.cli("up", "-d", "--no-web")
    try:
        until(gnat.requests)
        assert [child["name"] for child in gnat.json("fork", "gnat", "wren")] == ["wren"]
    finally:
        daemon.stop(gnat.home, now=True)


@pytest.mark.slow
def test_repositories_keep_their_formats_whatever_git_would_choose(world, tmp_path):
    source = tmp_path / "tides.git"
    make_repository(source, {"report.md": "High water at six.\n"})
    config = tmp_path / "gitconfig"
    config.write_text("[init]\ndefaultRefFormat = reftable\ndefaultObjectFormat = sha256\n")
    chosen = {
        "GIT_CONFIG_GLOBAL": os.fspath(config),
        "GIT_DEFAULT_HASH": "sha256",
        "GIT_DEFAULT_REF_FORMAT": "reftable",
    }
    world.cli("spawn", "wren", "--purpose", "Watch", "--repo", f"file://{source}", **chosen)
    world.creature = world.home.creature("wren")
    assert len((world.creature.root / ".git/refs/heads/main").read_text().strip()) == 40
    world.run(wake=[bash("git ls-files; git rev-parse HEAD | wc -c")])
    assert world.results()[-1].split() == ["report.md", "41"]


@pytest.mark.parametrize(
    "command",
    [
        "repo set moth PATH",
        "pull moth PATH",
        "tell moth Hello --file PATH",
        "cp PATH moth:work",
        "import PATH",
        "spawn wren --purpose Watch --mount PATH",
        "--home PATH ls",
    ],
)
def test_a_tilde_that_names_no_user_is_refused_in_one_line(world, command):
    done = world.cli(*command.replace("PATH", "~no-such-user/work").split(), status=1)
    one_line(done, "~no-such-user")


def test_a_damaged_creature_keeps_no_other_from_being_paused_and_resumed(world):
    world.spawn("gnat").journal.write_bytes(b"Not a database. " * 1000)
    assert "gnat" in world.cli("pause", "--all", status=1).stderr
    assert world.summary().paused
    assert "gnat" in world.cli("resume", "--all", status=1).stderr
    assert not world.summary().paused


@pytest.mark.parametrize(
    "command",
    [
        ("page", "write", "moth", "notes"),
        ("spawn", "wren", "--purpose-file"),
        ("import",),
        ("genome", "extract", "moth"),
    ],
    ids=" ".join,
)
def test_no_command_follows_a_link_in_a_workspace(world, tmp_path, command):
    private = tmp_path / "private.md"
    if "extract" in command:
        private.mkdir()
    else:
        private.write_text("Not for a creature.")
    link = world.creature.root / "workspace/notes.md"
    link.symlink_to(private)
    one_line(world.cli(*command, str(link), status=1), "workspace")


@pytest.mark.parametrize(
    ("line", "status"),
    [("tell moth - <&-", 1), ("secret set moth k --env K <&-", 1), ("ls >&-", 0)],
)
def test_a_closed_standard_stream_counts_as_an_empty_one(world, line, status):
    command = ["sh", "-c", f'"$0" -m orchestrator {line}', sys.executable]
    done = subprocess.run(command, env=world._environment({}), capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert done.returncode == status


def test_a_word_that_begins_with_a_dash_arrives_as_it_was_typed(world):
    one_line(world.cli("tell", "moth", "--answer", "-5", "Yes", status=1), "'-5' is not an event")
    ask(world, "How cold?")
    world.cli("decide", world.json("decisions")[0]["id"], "-5", "degrees")
    assert world.handle.messages()[-1].text == "-5 degrees"


@pytest.mark.parametrize(
    "text",
    ["|a|\n|-|\n|b|KEPT|", f"|a|b|\n|-|-|\n|{'x' * 120}KEPT|y|", "```sh KEPT too\nls\n```"],
    ids=["a surplus cell", "a long cell", "the opening line of code"],
)
def test_markdown_on_a_terminal_drops_no_text(monkeypatch, capsys, text):
    console = Console(force_terminal=True, width=80)
    monkeypatch.setattr(messages, "stdout_console", lambda: console)
    messages.show_markdown(text, 0)
    assert "KEPT" in capsys.readouterr().out
