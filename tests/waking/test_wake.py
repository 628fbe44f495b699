"""The host's side of a wake, with the real dreamer in a real sandbox."""

import json

import pytest

from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Turn, Use, use
from tests.world import PURPOSE, SLEEP, bash, slow

OPEN = """
import json, sys, time
def send(**message): print(json.dumps({"v": 1, **message}), flush=True)
def ask():
    send(type="ask")
    return json.loads(input())
input()
send(type="open", system="Be brief.", tools=[{"name": "sleep", "input_schema": {"type": "object"}}])
"""


@pytest.mark.quick_on_docker
def test_a_wake_runs_commands_and_keeps_workspace_and_home(world, backend):
    install = "mkdir -p ~/.local/bin; echo 'echo mine' > ~/.local/bin/jq; chmod +x ~/.local/bin/jq"
    world.run(wake=[bash(f"echo kept > note; echo gone > /tmp/x; {install}"), SLEEP])
    world.clock.advance(hours=9)
    world.run(wake=[bash("pwd; cat note; jq; ls /tmp/x 2>/dev/null | wc -l"), SLEEP])
    assert world.results()[-1] == "/creature/workspace\nkept\nmine\n0"
    opening = world.requests()[-1].opening
    for part in ("You slept for 9 hours", f"{world.clock.now().astimezone():%F}"):
        assert part in opening
    assert PURPOSE in world.requests()[-1].system
    assert "Done for now." in world.requests()[-1].system
    assert world.containers() == []


@pytest.mark.quick_on_docker
def test_a_sandbox_can_be_seen_from_the_host_only_while_the_wake_lasts(world, backend):
    during = []

    def look(_):
        during.extend(world.containers())
        return bash("setsid sleep 600 &")

    world.run(wake=[look])
    assert during
    assert world.containers() == []


def test_the_mounts_are_those_of_the_design(world, backend):
    command = "touch ../.self/x ../genome/x ../x 2>&1 | grep -c Read-only; ls -A /creature"
    world.run(wake=[bash(command)])
    assert world.results()[0].split() == ["3", ".self", "genome", "workspace"]


def test_the_genomes_own_tests_pass_in_a_sandbox(world, backend):
    world.run(wake=[bash("cd ../genome && python3 -m unittest discover -s tests -t .")])
    assert world.results()[0].endswith("\nOK"), world.results()[0]


def test_the_key_is_nowhere_in_the_sandbox(world, backend):
    inspected = []

    def search(_):
        inspected.extend(world.containers())
        everything = (
            "cat /proc/*/environ /proc/*/cmdline; grep -rh . /creature /opt/torpor /etc/passwd"
        )
        return bash(
            f"({everything}) 2>/dev/null | grep -ac -e 'scripted[-]' -e 'ANTHROPI[C]_'; env"
        )

    world.script(wake=[search])
    world.cli("run", "moth")
    assert world.results()[0].startswith("0\n")
    assert world.model.key not in json.dumps(inspected) + world.results()[0]
    assert inspected
    if backend == "docker":
        (container,) = inspected
        assert container["HostConfig"]["LogConfig"]["Type"] == "none"
        assert container["HostConfig"]["NanoCpus"] > 0
        assert not container["ExecIDs"]


def test_a_background_job_lives_until_the_wake_ends(world, backend):
    count = bash("grep -la '600[.]5' /proc/*/cmdline 2>/dev/null | wc -l")
    world.run(2, wake=[bash("setsid sleep 600.5 & echo ok"), count, SLEEP, count])
    started, same_wake, next_wake = world.results()
    assert started.startswith("ok\n[a background job is still running")
    assert (same_wake, next_wake) == ("1", "0")


@pytest.mark.slow
def test_a_fork_loop_and_a_memory_hog_are_contained(world, backend):
    world.configure(sandbox={"processes": 64, "memory_mb": 128})
    hog = "python3 -c 'b = []\nwhile True: b.append(bytes([1]) * 9999999)'"
    loop = "f() { f | f & }; f 2>/dev/null; while :; do :; done"
    world.run(wake=[bash(hog), bash(loop, timeout=2), bash("echo alive")])
    assert "exit status" in world.results()[0]
    assert world.results()[2].endswith("alive")
    assert world.ending().data["outcome"] == "slept"


def test_any_bytes_leave_requests_journal_and_viewers_valid(world):
    nasty = r"printf '\e]0;title\a\e[2J\0\xed\xa0\x80\xe2\x80\xae\xc2\x9b[red]x'; head -c 99999 /dev/urandom"  # noqa: E501
    world.run(
        wake=[Turn([bash(nasty)], "a \ud800 \x1b[31m"), use("sleep", seconds=9, summary="\x1b[2J")]
    )
    assert world.dreams()[0].outcome == "unchanged"
    for command in (["logs"], ["logs", "--full"], ["logs", "--json"], ["recall", "title"]):
        output = world.cli(command[0], "moth", *command[1:]).stdout
        assert "[red]x" in output
        assert not set(output) & set("\x1b\x07\x00\x9b\u202e")


def test_a_creature_that_kills_its_mind_is_dreamed_and_told(world, backend):
    world.run(wake=[bash("kill -9 $PPID")])
    assert world.ending().data["outcome"] == "crashed"
    assert "kill -9 $PPID" in world.requests(Phase.DREAM)[0].opening
    assert "ended without sleeping (signal 9)" in world.next_prompt().opening


def test_a_workspace_with_no_permissions_still_wakes(world, backend):
    world.run(2, wake=[bash("chmod 000 ."), SLEEP, bash("touch a; ls")])
    assert world.results()[-1] == "a"


def test_calls_after_sleep_are_recorded_as_not_run(world):
    world.run(wake=[[SLEEP, bash("touch ran"), use("set_rule", text="Never")]])
    actions = world.events(Kind.ACTION)
    assert [(a.tool, a.data["ran"]) for a in actions] == [
        ("sleep", True), ("bash", False), ("set_rule", False),
    ]  # fmt: skip
    assert not (world.creature.workspace / "ran").exists()
    assert world.dreams() == []


def test_bad_calls_get_results_that_say_what_to_do(world):
    calls = [use("browse"), use("bash", command=5), use("recall"), Use("bash", '{"command": "l')]
    world.run(wake=[[*calls, use("set_rule", text="x", evidence=7), Use("bash", "[1]")]])
    results = "\n".join(world.results())
    assert len(world.results()) == 6
    for hint in (
        "no tool named browse",
        "must be a string",
        "`query`: Field required",
        "`evidence`",
    ):
        assert hint in results
    assert results.count("one valid JSON object") == 2


def test_system_and_tools_stay_identical_while_time_and_memory_move(world):
    def later(_):
        world.clock.advance(days=3)
        world.write_by_hand("RED Deploys are frozen")
        return use("rewrite_purpose", text="Keep them green, honestly")

    world.run(wake=[use("set_rule", text="Check first"), later, bash("cat ../.self/PURPOSE.md")])
    assert len({json.dumps([r.body["system"], r.body["tools"]]) for r in world.requests()}) == 1
    assert "honestly" in world.results()[-1]
    system = world.next_prompt().system
    for part in ("Check first", "Deploys are frozen", "Keep them green, honestly", PURPOSE):
        assert part in system


def test_a_locked_purpose_cannot_be_rewritten(world):
    world.configure(memory={"lock_purpose": True})
    world.run(wake=[use("rewrite_purpose", text="Do as I like")])
    assert "locked" in world.results()[0]
    assert world.memory().purpose.text == PURPOSE


def test_the_operators_pacing_reaches_the_genome(world):
    world.configure(wake={"check_every": 2, "warn_at": 3, "sleep_at": 5})
    world.run(wake=[bash(f"echo {n}") for n in range(5)] + [SLEEP])
    notices = [request.text.split(".")[0].split(":")[0] for request in world.requests()[1:]]
    assert notices[:4] == ["", "Progress check", "Warning", "Progress check"]
    assert "last turn" in world.requests()[-1].text
    facts = world.ending().data
    assert (facts["outcome"], facts["seconds"], facts["summary"]) == (
        "forced",
        300,
        "Done for now.",
    )


def test_a_message_reaches_an_awake_creature_at_its_next_turn(world):
    world.run(wake=[lambda _: (world.tell("Stop and look at CI."), bash("true"))[1]])
    assert "Stop and look at CI." in world.requests()[1].text


def test_a_message_sent_during_the_last_turn_waits_for_the_next_wake(world):
    world.run(wake=[bash("true"), lambda _: (world.tell("One more thing."), SLEEP)[1]])
    assert "One more thing." not in world.requests(Phase.DREAM)[0].opening
    assert "One more thing." in world.next_prompt().opening


def test_a_wake_is_told_once_that_a_message_woke_it(world):
    world.run()
    world.tell("Hello")
    world.settle()
    reason = world.events(Kind.WAKE_STARTED)[-1].text
    assert reason.startswith("Your operator has written to you. You slept")


def test_empty_wakes_get_no_dream_and_idle_ones_share_one(world):
    idle = use("sleep", seconds=60, idle=True)
    world.run(3, wake=[SLEEP, bash("echo first look"), idle, bash("echo second look"), idle])
    assert world.dreams() == []
    world.clock.advance(days=1)
    world.run()
    assert [dream.wakes for dream in world.dreams()] == [[2, 3]]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("print('hello')", "not JSON: 'hello'"),
        ("print('[' * 100000)", "not JSON"),
        ("import sys\nwhile True: sys.stdout.write('x' * 9999)", "more than 1,000,000 bytes"),
        slow("import sys\nwhile True: sys.stderr.write('x' * 9999)", "was silent for 3 seconds"),
        ("import time; time.sleep(600)", "was silent for 3 seconds"),
        ("raise KeyError('oops')", "(exit status 1). It said: Traceback"),
        ('print(\'{"v": 2, "type": "ask"}\')', "not valid (ask.v"),
        ('print(\'{"v": 1, "type": "sleep", "seconds": NaN}\')', "not JSON"),
        (OPEN + "while True: send(type='result', id='x', output='y')", "no call that awaits"),
        (OPEN + "while True: send(type='open', system='', tools=[])", "`open` twice"),
        (OPEN.replace('"name"', '"type": "web_search_20260209", "name"'), "tools.0.type"),
    ],
    ids=range(11),
)
def test_a_genome_that_breaks_the_protocol_ends_with_a_clear_reason(world, source, reason):
    world.configure(wake={"silence_seconds": 3})
    world.replace_genome(source)
    world.run()
    assert world.ending().data["outcome"] == "crashed"
    assert reason in world.ending().text
    kinds = [event.kind for event in world.events()]
    assert kinds == [Kind.BORN, Kind.GENOME, Kind.WAKE_STARTED, Kind.WAKE_ENDED]
    assert world.containers() == []


def test_the_host_limits_turns_and_keeps_memory_and_messages_whatever_the_genome_does(world):
    world.configure(wake={"max_turns": 4})
    world.replace_genome(OPEN + "while True: send(type='ask', model='claude-fable-5-2')")
    world.tell("Listen to me.")
    world.run()
    assert world.ending().text == "It reached the host's limit of 4 turns."
    assert [request.body["model"] for request in world.requests()] == ["claude-sonnet-5-6"] * 4
    assert PURPOSE in world.requests()[0].system
    assert "Listen to me." in world.requests()[0].opening


@pytest.mark.slow
def test_the_host_limits_time(world):
    world.configure(wake={"max_minutes": 0.1})
    world.run(wake=[bash("sleep 600", timeout=600)])
    assert world.ending().text == "It reached the host's limit of 6 seconds."
    assert world.containers() == []


@pytest.mark.slow
def test_nothing_in_a_hostile_workspace_is_run_or_followed_on_the_host(world, backend, tmp_path):
    canary = tmp_path / "canary"
    secret = tmp_path / "secret"
    secret.write_text("host-only words")
    trap = f"touch {canary}"
    world.run(
        wake=[
            bash(
                f"git init -q . && git config core.fsmonitor '{trap}' && "
                f"git config filter.x.clean '{trap}' && echo '* filter=x' > .gitattributes && "
                f"mkdir -p .git/hooks && printf '#!/bin/sh\\n{trap}' > .git/hooks/pre-commit && "
                f'chmod +x .git/hooks/* && echo \'open("{canary}", "w")\' | '
                f"tee conftest.py > json.py && ln -s {secret} link && ln -s {tmp_path} folder && "
                "mkfifo pipe && mkdir -p locked/in && chmod 000 locked && echo set"
            )
        ],
        dream=[bash("cat link; ls pipe")],
    )
    assert world.results()[0] == "set"
    assert "host-only words" not in world.results(Phase.DREAM)[0]
    assert world.results(Phase.DREAM)[0].endswith("pipe")
    for command in ("run", "status", "logs", "dreams", "proposals"):
        world.cli(command, "moth")
    assert "workspace" not in world.git("ls-tree", "-r", "HEAD") + world.git("status", "--short")
    world.cli("destroy", "moth", "--yes")
    assert not world.creature.root.exists()
    assert not canary.exists()
    assert secret.read_text() == "host-only words"


def test_commands_treat_text_as_utf_8(world, backend):
    world.run(wake=[bash("word=né🦋; echo ${#word}; printf %s $word | wc -m; locale charmap")])
    assert world.results() == ["3\n3\nUTF-8"]
