"""The outward heartbeat of the scheduler's loop."""

import threading

import pytest

from orchestrator.errors import TorporError
from orchestrator.settings.files import validate
from tests.world import until


def monitored(world, server):
    world.handle.pause()
    settings = {"heartbeat_url": f"{server.url}/ping/s3cret", "heartbeat_seconds": 1}
    world.configure(world.home.settings, orchestrator=settings)
    return world.scheduler()


def test_the_url_is_requested_again_and_again_while_the_loop_turns(world, serve):
    server = serve(lambda _: "")
    with monitored(world, server) as scheduler:
        until(lambda: scheduler.tick() or len(server.seen) >= 2)
    assert {request.path for request in server.seen} == {"/ping/s3cret"}


def test_a_monitor_that_hangs_does_not_hold_up_a_wake(world, serve):
    answer = threading.Event()
    server = serve(lambda _: (answer.wait(60), "")[1])
    with monitored(world, server) as scheduler:
        until(lambda: scheduler.tick() or server.seen)
        world.handle.resume()
        until(lambda: scheduler.tick() or world.wakes_ended())
    answer.set()


def test_a_failure_is_logged_once_and_without_the_url(world, serve, caplog):
    server = serve(lambda _: (503, "", {}))
    with monitored(world, server) as scheduler:
        until(lambda: scheduler.tick() or len(server.seen) >= 3)
    assert caplog.text.count("heartbeat_url failed: HTTP status 503") == 1
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize("url", ["example.com/ping", "file:///ping", "https://a:b@example.com/"])
def test_only_a_web_address_will_do(url):
    with pytest.raises(TorporError, match="http:// or https://"):
        validate({"orchestrator": {"heartbeat_url": url}}, "torpor.toml")
