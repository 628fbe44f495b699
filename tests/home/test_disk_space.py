"""A disk that is full."""

import subprocess
import sys

import pytest

from tests.world import World, bash, until


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=230m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with pytest.raises(OSError, match="No space"), (disk / "filler").open("wb", 0) as filler:
        while True:
            filler.write(bytes(1 << 20))


@pytest.mark.slow
def test_a_disk_that_fills_to_the_last_byte_in_mid_wake_loses_nothing(world, small_disk):
    with World(small_disk / "home", world.backend) as cramped:
        cramped.tell("Remember me.")
        cramped.script(wake=[lambda _: (fill(small_disk), bash("true"))[1]])
        up = cramped.start("up")
        assert any("full" in line or "MB free" in line for line in up.stdout)
        (small_disk / "filler").unlink()
        until(cramped.dreams)
        assert "Remember me." in cramped.requests()[1].opening


def test_a_disk_that_is_full_at_the_start_is_named_and_destroy_makes_room(world, small_disk):
    with World(small_disk / "home", world.backend) as cramped:
        cramped.run(wake=[bash("true")])
        fill(small_disk)
        for command in (["ls"], ["up"], ["tell", "moth", "Hello"]):
            assert "has 0 MB free" in cramped.cli(*command, status=1).stderr
        cramped.cli("destroy", "moth", "--yes")
        assert list(cramped.home.root.glob("*moth")) == []
