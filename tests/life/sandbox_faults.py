"""A way to make the start of a sandbox go wrong."""

from orchestrator.home.paths import Home
from orchestrator.sandbox.backends import open_sandbox


def before_start(world, monkeypatch, change):
    """Passes each sandbox's description through `change`, which may raise as an engine would."""
    sandbox = open_sandbox(world.backend, Home(world.home.root))
    sandbox.close()
    start = type(sandbox).start

    def changed(self, description):
        return start(self, change(description) if description.labels else description)

    monkeypatch.setattr(type(sandbox), "start", changed)
