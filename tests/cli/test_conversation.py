"""`tell --wait`, `chat`, `messages`, `stop` and `purpose`."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import Failure, turn, use
from tests.world import PURPOSE, SLEEP, bash, one_line, until


def test_text_that_looks_like_an_option_or_comes_through_a_pipe_arrives(world, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("Tides")
    world.cli("tell", "moth", "- help me", "-5", "--file", str(notes))
    world.cli("tell", "moth", "-", stdin="one\ntwo\n")
    assert "No such option" in world.cli("tell", "moth", "hi", "--wiat", status=2).stderr
    first, second = world.json("messages", "moth")
    assert (first["id"], first["from"], first["text"]) == ("e2", "operator", "- help me -5")
    assert (first["files"][0]["name"], second["text"]) == ("notes.md", "one\ntwo")


def test_tell_waits_and_prints_only_the_answer_with_no_orchestrator(world):
    world.script(wake=[bash("echo 2"), turn(text="**Two** fail.\x1b[2J")])
    told = world.cli("tell", "moth", "--wait", "How many?")
    assert told.stdout == "**Two** fail.\\x1b[2J\n"
    assert "$ echo 2" in told.stderr
    assert len(world.dreams()) == 1


def test_a_creature_that_cannot_answer_says_why_and_until_when(world):
    world.configure(budget={"daily_usd": 0.001})
    capped = world.cli("tell", "moth", "--wait", "Hello").stdout
    assert "daily cap" in capped and "It can answer at" in capped and "00:00" in capped
    world.handle.pause()
    paused = world.json("tell", "moth", "--wait", "Hello")
    assert paused["answer"] is None
    assert paused["why_no_answer"] == "It is paused, until you run: torpor resume moth"
    assert world.requests() == []


@pytest.mark.slow
def test_waiting_ends_when_the_wake_says_nothing_or_fails(world):
    assert "slept without answering" in world.cli("tell", "moth", "--wait", "Hello").stdout
    world.script(wake=[Failure(401, "invalid x-api-key")])
    failed = world.cli("tell", "moth", "--wait", "Hello", status=1)
    assert failed.stdout == "" and "Your message is kept" in failed.stderr


@pytest.mark.slow
@pytest.mark.parametrize("is_up", [False, True])
def test_a_piped_chat_is_one_wake_with_or_without_an_orchestrator(world, is_up):
    world.run()
    if is_up:
        world.start("up", "--no-web")
        until(lambda: world.handle.status().orchestrator_up)
    world.script(wake=[turn(text="One"), [use("reply", text="Two"), SLEEP]])
    lines = world.cli("chat", "moth", "--json", stdin="First\n\nSecond\n").stdout.splitlines()
    assert [json.loads(line)["answer"]["text"] for line in lines] == ["One", "Two"]
    assert len(world.events(Kind.WAKE_STARTED)) == 2


def test_the_purpose_is_shown_changed_and_taken_back(world):
    assert world.cli("purpose", "moth").stdout == f"{PURPOSE}\n"
    assert world.json("purpose", "moth", "Guard the tides")["purpose"] == "Guard the tides"
    assert "Guard the tides" in world.prompt()
    one_line(world.cli("purpose", "moth", " ", status=1), "empty")
    world.handle.memory.undo(world.log()[-1].id)
    assert world.handle.purpose().text == PURPOSE


@pytest.mark.slow
def test_a_running_command_shows_in_logs_and_stop_ends_it(world):
    world.script(wake=[bash("sleep 500")])
    running = world.start("run", "moth", "--cycles", "1")
    until(lambda: world.handle.activity().command)
    assert "$ sleep 500  (running since" in world.cli("logs", "moth").stdout
    assert "torpor stop moth" in world.cli("pause", "moth").stdout
    assert world.json("stop", "moth") == {"name": "moth", "stopped": True}
    assert "$ sleep 500  (running since" in running.communicate()[0]
    assert "not awake" in world.cli("stop", "moth").stdout


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tmux"), reason="It needs tmux.")
def test_chat_in_a_terminal_renders_markdown_recalls_history_and_interrupts(world, tmp_path):
    def tmux(*words):
        command = ["tmux", "-S", str(tmp_path / "tmux"), *words]
        return subprocess.run(command, env=world._environment({}), capture_output=True, text=True)

    def shows(text):
        until(lambda: text in tmux("capture-pane", "-p").stdout)

    world.script(wake=[turn(text="**Bold** in __init__.py <b>"), bash("sleep 500")])
    chat = shlex.join([sys.executable, "-m", "orchestrator", "chat", "moth"])
    tmux("new-session", "-d", "-x", "120", "-y", "40", f"{chat}; echo left with $?; sleep 500")
    try:
        shows("Asleep.")
        tmux("send-keys", "Hello", "Enter")
        shows("Bold in __init__.py <b>")
        tmux("send-keys", "Up", " again", "Enter")
        shows("seconds: $ sleep 500")
        tmux("send-keys", "C-c")
        shows("stopped it on purpose")
        tmux("send-keys", "C-d")
        shows("left with 0")
    finally:
        tmux("kill-server")
    assert world.handle.messages()[-1].text == "Hello again"
