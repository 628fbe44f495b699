"""A real Podman, with storage, socket, mounts, network and processes of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from docker import APIClient

from orchestrator.home.paths import Home
from orchestrator.journal.events import Phase
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.protocol import SandboxLost
from tests.sandbox.test_network import volumes
from tests.world import World, bash, until

pytestmark = pytest.mark.slow

CONFIGURATION = """
[containers]
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
runtime = "runc"
conmon_path = ["{prefix}/bin/conmon"]
helper_binaries_dir = ["{prefix}/lib/podman", "{prefix}/libexec/podman"]
tmp_dir = "{folder}/tmp"
[network]
network_config_dir = "{folder}/networks"
"""
# Whatever its options say, Podman keeps some state in /run and /var/lib.
PRIVATE = 'mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /var/lib && exec "$@"'


@contextmanager
def podman_service(podman):
    """Gives the address of a Podman, all of whose processes end with the block."""
    prefix = podman.parent.parent
    with tempfile.TemporaryDirectory(prefix="podman-") as folder:  # A socket's path must be short.
        configuration = Path(folder, "containers.conf")
        configuration.write_text(CONFIGURATION.format(prefix=prefix, folder=folder))
        (own := Path(folder, ".config/containers")).mkdir(parents=True)
        shutil.copy(prefix / "etc/containers/policy.json", own)
        address = f"unix://{folder}/socket"
        command = ["unshare", "--mount", "--net", "--pid", "--mount-proc", "--kill-child"]
        command += ["sh", "-c", PRIVATE, "-", shutil.which("catatonit"), "--", podman]
        command += ["--root", f"{folder}/storage", "--runroot", f"{folder}/run"]
        command += ["system", "service", "--time=0", address]
        environment = {
            "PATH": f"{podman.parent}:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": folder,
            "CONTAINERS_CONF_OVERRIDE": str(configuration),
        }
        # Its output closes when the last of its processes has gone.
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as service:
            try:
                until(lambda: Path(folder, "socket").exists() or service.poll() is not None)
                assert service.poll() is None
                yield address
            finally:
                service.kill()
                service.communicate()


@pytest.fixture
def podman(docker, tmp_path, monkeypatch):
    """Points DOCKER_HOST at a Podman that has Docker's copy of the image."""
    program = os.environ.get("TORPOR_TEST_PODMAN")
    if not program:
        pytest.skip("TORPOR_TEST_PODMAN names no podman.")
    with podman_service(Path(program)) as address:
        with (
            closing(open_sandbox("docker", Home(tmp_path))) as source,
            closing(APIClient(address, timeout=600)) as target,
        ):
            # As a flat archive, which is how an image from mmdebstrap arrives too.
            container = source.client.create_container(source.image, "true")["Id"]
            try:
                files = source.client.export(container)
                target.import_image_from_data(files, *source.image.split(":"))
            finally:
                source.client.remove_container(container)
        monkeypatch.setenv("DOCKER_HOST", address)
        monkeypatch.setenv("TORPOR_IMAGE_SOURCE", "none")  # Another image must not be made.
        yield address


def test_a_creature_lives_on_podman(podman, tmp_path):
    with World(tmp_path / "a home, with more", "docker") as world:
        report = world.cli("doctor").stdout
        assert "Podman 5" in report
        assert "no copy-on-write" not in report

        world.configure(dream={"copy_limit_mb": 1}, schedule={"timezone": "Asia/Kolkata"})
        wake = "echo real > note; head -c 3M /dev/urandom > big; touch /tmp/a && date +%Z"
        world.run(wake=[bash(wake)], dream=[bash("echo more >> note && rm big && cat note")])
        assert world.results()[0] == "IST"
        assert world.ending().data["outcome"] == "slept"
        assert world.results(Phase.DREAM)[0].endswith("real\nmore")
        assert (world.creature.workspace / "note").read_text() == "real\n"

        world.run(wake=[bash("kill -9 $PPID")])
        assert world.ending().data["outcome"] == "crashed"

        def kill_from_outside(_request):
            with closing(APIClient(podman)) as client:
                client.kill(world.containers()[0]["Id"])
            return bash("sleep 60")

        with pytest.raises(SandboxLost):
            world.run(wake=[kill_from_outside])
        assert (world.containers(), volumes(world)) == ([], [])
