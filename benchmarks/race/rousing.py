"""Times `torpor tell` up to the model's request, beside a bare container's start."""

import time
from contextlib import closing
from statistics import median

import docker

from orchestrator.home.disk import is_locked
from orchestrator.home.paths import CreaturePaths
from orchestrator.sandbox.docker.images import image_tag
from race import homes
from race.model import InstantModel
from race.result import Result
from race.work import Void

_ROUNDS = 11


def tell() -> list[Result]:
    with (
        homes.scratch_home() as home,
        InstantModel(steps=0) as model,
        closing(docker.from_env().api) as client,
    ):
        creature = homes.spawn(home)
        homes.run(homes.torpor(home, "run", "c0", "--cycles", "1"), model.environment)
        with homes.orchestrator_up(home, model.environment):
            time.sleep(5)  # Its own start is no part of this.
            rounds = [
                (
                    *_rouse(creature, model, f"Message {number}."),
                    bare_container(client),
                    _cli_start(),
                )
                for number in range(_ROUNDS)
            ]
    ours, command, bare, cli = (1000 * median(times) for times in zip(*rounds, strict=True))
    floor = f"bare container: {bare:.0f} ms; the CLI's start: {cli:.0f} ms"
    note = (
        "The CLI's start is the time of --help. "
        f"The tell command itself ran for {command:.0f} ms. The first message after "
        f"`torpor up` took {1000 * rounds[0][0]:.0f} ms to reach the model."
    )
    target = "1.5 times the first, plus the second"
    return [Result("tell to the first request", "ms", ours, floor, target, 1.5 * bare + cli, note)]


def _rouse(creature: CreaturePaths, model: InstantModel, text: str) -> tuple[float, float]:
    """Returns the seconds until the request, and until the command ended."""
    before = len(model.conversations())
    start = time.monotonic()
    command, _ = homes.run(homes.torpor(creature.home, "tell", creature.name, text))
    homes.wait_until(lambda: len(model.conversations()) > before, "the wake")
    homes.wait_until(lambda: not is_locked(creature.lock("life")), "the end of the dream")
    request = model.conversations()[before][0]
    if text.encode() not in request.body:
        raise Void("The wake's first request did not hold the message.")
    return request.at - start, command


def bare_container(client: docker.APIClient) -> float:
    """Times a container with no mounts, limits or network, up to the output of `echo`."""
    start = time.monotonic()
    config = client.create_host_config(network_mode="none")
    container = client.create_container(image_tag(), ["echo", "up"], host_config=config)["Id"]
    try:
        output = client.attach(container, stream=True)
        client.start(container)
        if next(output) != b"up\n":
            raise Void("The bare container did not speak.")
        return time.monotonic() - start
    finally:
        client.remove_container(container, force=True)
        time.sleep(0.3)  # The engine goes on tidying.


def _cli_start() -> float:
    return homes.run([homes.TORPOR, "--help"])[0]
