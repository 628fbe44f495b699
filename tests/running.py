"""Finds the sandboxes of a home from outside, without asking Torpor."""

import os
from contextlib import closing, suppress
from pathlib import Path


def docker_containers(home):
    """Returns what `docker inspect` says of each container of the home, running or not."""
    import docker

    inspected = []
    with closing(docker.from_env().api) as client:
        for found in client.containers(all=True, filters={"label": f"torpor.home={home.root}"}):
            with suppress(docker.errors.NotFound):
                inspected.append(client.inspect_container(found["Id"]))
    return inspected


def bubblewrap_processes(home):
    """Returns the id and command line of each bubblewrap process that mounts part of the home.

    As root, Torpor starts one bubblewrap inside another, and it is the outer one that is found.
    """
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # The process has ended meanwhile.
            program, *arguments = os.fsdecode((folder / "cmdline").read_bytes()).split("\0")
            mounts_home = any(word.startswith(f"{home.root}/") for word in arguments)
            if Path(program).name == "bwrap" and mounts_home:
                found.append({"Pid": int(folder.name), "Args": arguments})
    return found
