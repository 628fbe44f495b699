"""Today's Torpor against the record of each release. Adding is free, and taking away is not."""

import pytest

from tests.compatibility import inputs, outputs, scenario
from tests.compatibility.record import read, releases

NOT_SAMPLED = {
    "torpor service install": "It would install a systemd or launchd service on this machine.",
    "torpor service uninstall": "It would stop and remove such a service.",
}
each_release = pytest.mark.parametrize("release", releases(), ids=lambda folder: folder.name)


def assert_none(breaks):
    lines = list(breaks)
    assert not lines, "This breaks a program written against a release:\n" + "\n".join(lines)


@each_release
@pytest.mark.parametrize("name", inputs.TABLES)
def test_all_that_a_release_accepted_is_still_accepted(release, name):
    assert_none(inputs.breaks(read(release, name), inputs.TABLES[name]()))


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_all_that_a_release_gave_out_keeps_its_keys_and_types(tmp_path, world):
    today = scenario.play(tmp_path, world.backend)
    if world.backend != "bubblewrap":
        # Records are made on bubblewrap, and only there does this import have a note.
        today["answers"].setdefault("torpor import (another system) > $.notes[]", ["string"])
    assert_none(
        f"{release.name}, {name}: {line}"
        for release in releases()
        for name, table in today.items()
        if (release / f"{name}.json").exists()
        for line in outputs.breaks(read(release, name), table)
    )


def sampled(release, name):
    return {path.partition(" > ")[0].partition(" (")[0] for path in read(release, name)}


@each_release
def test_the_record_has_an_answer_of_every_json_command_and_api_route(release):
    flags = read(release, "commands")
    commands = {flag.removesuffix(" > --json") for flag in flags if flag.endswith(" > --json")}
    routes = {route for route in read(release, "routes") if " /api/" in route and ">" not in route}
    assert (commands | routes) - sampled(release, "answers") == NOT_SAMPLED.keys()


@each_release
def test_the_record_has_a_payload_of_every_kind_of_event(release):
    kinds = read(release, "vocabulary")["event kind"]["enum"]
    assert sampled(release, "events") == set(kinds)


RELEASED_INPUT = {"type": ["integer"], "default": 3, "minimum": 1, "enum": [1, 2, 3]}


@pytest.mark.parametrize(
    "change",
    [
        {"type": ["string"]},
        {"default": 2},
        {"minimum": 2},
        {"maximum": 9},
        {"enum": [1, 3]},
        {"required": True},
    ],
    ids=str,
)
def test_a_narrower_input_is_a_break(change):
    assert len(list(inputs.breaks({"n": RELEASED_INPUT}, {"n": RELEASED_INPUT | change}))) == 1


def test_a_wider_input_is_no_break_unless_something_new_is_required():
    wider = {"type": ["integer", "null"], "default": 3, "minimum": 0}
    today = {"n": wider, "n > may": {}, "n > must": {"required": True}, "m > x": {"required": True}}
    assert list(inputs.breaks({"n": RELEASED_INPUT}, today)) == ["n > must is new and required"]


def test_an_answer_may_gain_keys_but_neither_lose_nor_retype_one():
    released = outputs.shapes({"x": [{"a": [{"b": 1, "c": "", "d": 1}], "e": None}]})
    today = outputs.shapes({"x": [{"a": [{"b": "1", "d": 0.5, "new": 1}], "e": "known"}]})
    assert list(outputs.breaks(released, today)) == [
        "x > $.a[].b was number, and is now string",
        "x > $.a[].c is gone",
    ]
