"""Noticing that a home has changed."""

import threading

import pytest

from orchestrator.home import file_watcher
from tests.world import until


def test_polling_notices_a_message_when_file_events_never_arrive(world, monkeypatch):
    monkeypatch.setattr(file_watcher.FileWatcher, "on_any_event", lambda *_: None)
    schedulers = []

    def serve():
        with world.scheduler() as scheduler:
            schedulers.append(scheduler)
            scheduler.run()

    (thread := threading.Thread(target=serve)).start()
    try:
        until(lambda: world.wakes_ended() == 1 and not schedulers[0].busy)
        world.tell("Psst.")
        until(world.dreams)
    finally:
        schedulers[0].closing.set()
        thread.join()


@pytest.mark.timeout(600)
def test_a_change_is_looked_at_twice_because_its_commit_may_not_show_yet(tmp_path):
    with file_watcher.FileWatcher(tmp_path) as watching:
        (tmp_path / "log").write_text("A commit")
        until(watching.changed.is_set)
        watching.wait(3600)
        watching.wait(3600)  # With no second look, the test would time out here.
