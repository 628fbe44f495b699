import pytest

from tests.repair.damage import move_into_the_demo


@pytest.fixture
def demo(world, tmp_path, monkeypatch):
    monkeypatch.setenv("TORPOR_SANDBOX", world.backend)
    return move_into_the_demo(world, tmp_path / "lived in")
