"""What a request costs when its reply is missing or broken."""

import socket
import threading

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind, Phase
from orchestrator.life import cycle
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.fake.script import Turn
from orchestrator.model.prices import Usage
from orchestrator.views.spending import spending
from tests.world import SLEEP, bash


def spent(world):
    return spending(world.home, world.clock, 1, None).total_usd


def test_a_server_that_reports_no_usage_is_not_taken_as_free(world):
    world.configure(budget={"daily_usd": 0.5})
    silent = [Turn([bash(f"echo {n}")], usage=Usage()) for n in range(70)]
    with pytest.raises(TorporError, match="daily cap"):
        world.run(wake=silent)
    assert 0.1 < spent(world) <= 0.5


def test_a_broken_stream_counts_what_could_be_written_in_its_time(world):
    """Thinking is billed in full, and streamed as a summary or not at all."""

    def broken(fault, seconds):
        def line(_):
            world.clock.advance(seconds=seconds)
            return Turn([SLEEP], thinking="", usage=Usage(1000, 8000), fault=fault)

        return line

    world.run(wake=[broken("drop", 0), broken("error", 10), broken("end", 500)])
    costs = [event.data["cost_usd"] for event in world.events(Kind.RETRY)]
    assert costs == pytest.approx([0.002 + 0.004, 0.002 + 0.04, 0.002 + 0.32])
    replies = sum(event.data["cost_usd"] for event in world.events(Kind.REPLY))
    assert spent(world) == pytest.approx(sum(costs) + replies)


def test_an_error_before_any_content_costs_only_what_was_reported(world):
    world.run(wake=[Turn(thinking="", usage=Usage(1000, 0), fault="error")])
    assert world.events(Kind.RETRY)[0].data["cost_usd"] == pytest.approx(0.00201)


@pytest.mark.parametrize("listening", [True, False])
def test_a_request_with_no_answer_costs_its_prompt_if_it_was_sent(world, listening):
    world.configure(model={"retries": 0})
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
            threading.Thread(target=hang_up, args=(server,), daemon=True).start()
        endpoint = Endpoint("key", f"http://127.0.0.1:{server.getsockname()[1]}", direct=True)
        with pytest.raises(TorporError, match="did not answer"):
            cycle.run(world.creature, 1, endpoint, world.clock, print)
    assert 0.004 < spent(world) < 0.03 if listening else spent(world) == 0
    assert world.events(Kind.REPLY, Phase.WAKE) == []


def hang_up(server):
    with server.accept()[0] as connection, connection.makefile("rb") as request:
        head = b"".join(iter(request.readline, b"\r\n")).lower()
        request.read(int(head.split(b"content-length:")[1].split()[0]))
