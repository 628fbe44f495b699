import pytest


@pytest.fixture
def server_key(world, monkeypatch):
    """Gives the server in this process the key and the address of the world's scripted model."""
    monkeypatch.setenv("ANTHROPIC_API_KEY", world.model.key)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", world.model.url)


@pytest.fixture
def task(world):
    """Gives the home one task for trials, which passes if the creature makes the file `done`."""
    world.home.tasks.mkdir()
    (world.home.tasks / "finish.toml").write_text('purpose = "Finish"\ncheck = "test -e done"\n')
