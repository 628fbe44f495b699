"""Reading settings files as people save them."""

import pytest

from tests.world import one_line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[wake\n", "line 1"),
        ("[wake]\nsleep_att = 3", "Did you mean wake.sleep_at?"),
        ("daily_usd = 3", "Did you mean budget.daily_usd?"),
        ("[budget]\ndaily_usd = 'lots'", "budget.daily_usd is 'lots'"),
        ("model = 'x'", "written [model]"),
        ("timezone = 'Mars/Olympus'", "time zone"),
        ("format = 99\nfuture = 1", "newer Torpor"),
    ],
)
def test_a_broken_settings_file_is_named_with_its_fault(world, content, cause):
    world.home.settings.write_text(content)
    one_line(world.cli("spawn", "wasp", "--purpose", "x", status=1), "torpor.toml", cause)
    one_line(world.cli("run", "moth", status=1), "torpor.toml", cause)
    assert world.home.names() == ["moth"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_are_read_as_windows_saves_them(world, encoding):
    world.home.settings.write_bytes("# café\r\n[budget]\r\ndaily_usd = 7\r\n".encode(encoding))
    assert world.json("status", "moth")["daily_cap_usd"] == 7
