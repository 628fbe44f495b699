"""What holds for every operation of the Python API."""

import ast
import inspect
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

import torpor
from orchestrator import actions
from orchestrator.alerts import raise_alerts
from orchestrator.home.disk import lock
from orchestrator.home.torpor_db import State, TorporDb
from orchestrator.journal.events import Kind
from orchestrator.schedule.plan import replan
from tests.world import hold_retirement, offer, saying
from torpor import Busy, NotFound, TooNew, Torpor, TorporError


def pin_what_does_not_exist(moth):
    with pytest.raises(TorporError, match="o99"):
        moth.memory.pin("o99")


CHANGES = {
    "tell": lambda moth: moth.tell("Hello"),
    "wake": lambda moth: moth.wake(),
    "pause": lambda moth: moth.pause(),
    "resume": lambda moth: moth.resume(),
    "fork": lambda moth: moth.fork(),
    "run": lambda moth: moth.run(),
    "memory.add": lambda moth: moth.memory.add("The mirror is fast."),
    "memory.night_pass": lambda moth: moth.memory.night_pass(),
    "genome.check": lambda moth: moth.genome.check(),
    "genome.evaluate": lambda moth: moth.genome.evaluate(),
    "proposals.approve": lambda moth: moth.proposals.approve("p1"),
    "proposals.reject": lambda moth: moth.proposals.reject("p1", why="No."),
    "proposals.send_back": lambda moth: moth.proposals.send_back("p1", why="Again."),
    "secrets.set": lambda moth: moth.secrets.set("token", "zq7Kx9vW3pLm5Rt8", env="TOKEN"),
    "triggers.add": lambda moth: moth.triggers.add("Report.", at="2h"),
    "settings.set": lambda moth: moth.settings.set("budget.daily_usd", 3),
    "workspace.run": lambda moth: moth.workspace.run("true"),
    "a change that is refused": pin_what_does_not_exist,
}


def forget_schedule_and_alerts(world):
    """Leaves the home as a host would that was killed before it wrote them."""
    with TorporDb(world.home) as index:
        index.update(world.creature.name, due=None, next_wake=None, reason="Out of date.")
    with closing(sqlite3.connect(world.home.index, isolation_level=None)) as database:
        database.execute("DELETE FROM alerts")


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_leaves_the_schedule_and_the_alerts_true(gnat, change):
    gnat.handle.memory.add("We use SQLite.")
    hold_retirement(gnat, "o1")
    if change.startswith("proposals"):
        offer(gnat, saying("Careful"))
    forget_schedule_and_alerts(gnat)

    CHANGES[change](gnat.handle)

    schedule = gnat.summary()
    alerts = gnat.alerts()
    assert "held" in alerts
    assert schedule.state == State.ASLEEP
    with gnat.records() as records:
        replan(records)
        raise_alerts(records)
    assert gnat.summary() == schedule
    assert gnat.alerts() == alerts


def test_work_that_needs_sole_charge_leaves_a_running_creature_alone(world):
    with TorporDb(world.home) as index:
        index.update("moth", state=State.AWAKE)
    with lock(world.creature.lock("life")), pytest.raises(Busy, match="running already"):
        world.handle.memory.night_pass()
    assert world.summary().state == State.AWAKE


def test_a_setting_that_was_broken_by_hand_can_be_mended(world):
    world.configure(budget={"daily_usd": -1})
    with pytest.raises(TorporError, match="daily_usd"):
        world.handle.status()
    world.handle.settings.set("budget.daily_usd", 3)
    assert world.summary().daily_cap == 3


@pytest.mark.parametrize(
    ("key", "value"),
    [("budget.daily_usd", 2.5), ("sandbox.browser", False), ("network.hosts", ["example.org"])],
)
def test_a_setting_takes_a_python_value(world, key, value):
    setting = world.handle.settings.set(key, value)
    assert (setting.value, setting.source) == (value, "creature")


def files_open_in(folder):
    found = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            found.append(os.fspath(descriptor.readlink()))
    return [path for path in found if path.startswith(str(folder))]


def test_threads_can_share_a_handle_and_it_keeps_nothing_open(world):
    moth = Torpor(world.home.root).creature("moth")
    texts = [f"Message {number}" for number in range(16)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(moth.tell, texts))
    assert sorted(event.text for event in world.events(Kind.MESSAGE)) == sorted(texts)
    assert moth.status().messages_waiting == 16
    assert files_open_in(world.home.root) == []


def test_the_handle_of_a_destroyed_creature_says_so_and_makes_no_files(world):
    moth = world.handle
    moth.destroy()
    for use in (moth.status, moth.pause, moth.run, moth.journal.events, moth.secrets.all):
        with pytest.raises(NotFound, match="no creature named moth"):
            use()
    assert not moth.paths.root.exists()


def test_a_home_from_a_newer_torpor_is_refused(tmp_path):
    (tmp_path / "torpor.toml").write_text("format = 99\n")
    with pytest.raises(TooNew, match="newer Torpor"):
        Torpor(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["torpor.toml"]


def test_the_given_clock_and_endpoint_are_used(world):
    world.clock.advance(days=400)
    home = Torpor(world.home.root, clock=world.clock, endpoint=world.model.endpoint)
    events = []
    home.creature("moth").run(on_event=events.append)
    assert len(world.requests()) == 1
    assert events[0].at.date() == world.clock.now().date()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda moth: moth.run(0), "`cycles` must be a whole number, 1 or more"),
        (lambda moth: moth.fork(count=101), "`count` must be a whole number, from 1 to 100"),
        (lambda moth: moth.journal.events(after="yesterday"), "'yesterday' is not an event"),
        (lambda moth: moth.memory.add("A fact.", tier="blue"), "'blue' is no tier"),
        (lambda moth: moth.memory.log(last=-1), "`last` must be a whole number, 0 or more"),
    ],
)
def test_bad_input_is_refused_with_its_cause(world, call, cause):
    with pytest.raises(TorporError, match=cause):
        call(world.handle)
    assert len(world.events()) == 1


def public_methods():
    for path in Path(actions.__file__).parent.glob("*.py"):
        for node in ast.parse(path.read_text()).body:
            name = getattr(node, "name", "")
            if name in ("Torpor", "Creature") or name.endswith("Actions"):
                methods = [item for item in node.body if isinstance(item, ast.FunctionDef)]
                yield from (method for method in methods if not method.name.startswith("_"))


def test_every_operation_is_documented_and_gives_types_that_torpor_exports():
    returned = set()
    for method in public_methods():
        assert ast.get_docstring(method), method.name
        returned |= {node.id for node in ast.walk(method.returns) if isinstance(node, ast.Name)}
    classes = {name for name in returned if name[0].isupper() and not name.endswith("Actions")}
    assert classes - set(torpor.__all__) == {"Iterator", "Path"}
    assert all(inspect.isclass(getattr(torpor, name)) for name in torpor.__all__)
