"""A namespace in the real cluster that scripts/cluster has started in TORPOR_TEST_CLUSTER."""

import json
import os
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import tomlkit

from orchestrator import bundled
from orchestrator.sandbox.kubernetes import labels
from orchestrator.sandbox.kubernetes.manifest import manifest
from orchestrator.sandbox.layout import HOME_LABEL
from tests.kubernetes.policies import Enforcer
from tests.world import World

FOLDER = Path(os.environ.get("TORPOR_TEST_CLUSTER", ""))
IF_THERE_IS_A_CLUSTER = [pytest.param("kubernetes", marks=pytest.mark.slow)] if FOLDER.name else []
HUB = "10.250.0.1"
"""The control plane's address, which stands for the world outside the pods."""


class Cluster:
    folder = FOLDER

    def __init__(self, scratch, enforced=True):
        from orchestrator.sandbox.docker.images import image_tag

        self.namespace = f"test-{secrets.token_hex(4)}"
        self.kubeconfig = scratch / f"{self.namespace}.kubeconfig"
        self.image = image_tag()
        self._enforcer = Enforcer(self) if enforced else None

    def __enter__(self):
        self.kubectl("apply", "--validate=false", "-f", "-", stdin=manifest(self.namespace))
        config = json.loads((FOLDER / "state/kubeconfig").read_text())
        token = self.kubectl("create", "token", "torpor", "--duration=4h")
        config["users"][0]["user"]["token"] = token.strip()
        self.kubeconfig.write_text(json.dumps(config))
        if self._enforcer:
            self._enforcer.start()
        return self

    def __exit__(self, *_):
        self.kubectl("delete", "namespace", self.namespace, "--wait=false")
        if self._enforcer:
            self._enforcer.stop()

    def settle_in(self, home, **more):
        """Writes a home's settings. Its pods stay on node1, because a test cuts node2 off."""
        place = {"namespace": self.namespace, "image": self.image, "node_selector": on("node1")}
        settings = {"sandbox": {"backend": "kubernetes"}, "kubernetes": place | more}
        home.root.mkdir(exist_ok=True)
        home.settings.write_text(tomlkit.dumps(settings))

    def kubectl_command(self, *arguments):
        """Gives the command with an administrator's rights."""
        return [
            FOLDER / "tools/bin/kubectl",
            f"--kubeconfig={FOLDER}/state/kubeconfig",
            f"--cache-dir={FOLDER}/state/kubectl-cache",
            f"--namespace={self.namespace}",
            *arguments,
        ]

    def kubectl(self, *arguments, stdin=None):
        return _output(self.kubectl_command(*arguments), stdin)

    def items(self, kind, *more):
        return json.loads(self.kubectl("get", kind, "-o", "json", *more))["items"]

    def host_command(self, host, *command):
        return [bundled.CHECKOUT / "scripts/cluster", "on", FOLDER, host, *command]

    def run_on(self, host, *command, stdin=None):
        return _output(self.host_command(host, *command), stdin)

    @contextmanager
    def cut_off(self, node):
        self.run_on("hub", "ip", "link", "set", node, "nomaster")
        try:
            yield
        finally:
            self.run_on("hub", "ip", "link", "set", node, "master", "lan")


def on(node):
    return [f"kubernetes.io/hostname={node}"]


def _output(command, stdin):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class ClusterWorld(World):
    def __init__(self, root, cluster):
        self.cluster = cluster
        super().__init__(root, "kubernetes")

    def populate(self):
        """Leaves the home as it is, since a spawn costs a pod."""

    def containers(self):
        """Gives this home's pods, as kubectl shows them."""
        return self.cluster.items("pods", "--selector", self._selector())

    def claims(self):
        claims = self.cluster.items("persistentvolumeclaims", "--selector", self._selector())
        return [c["metadata"]["name"] for c in claims if "deletionTimestamp" not in c["metadata"]]

    def _selector(self):
        return labels.selector(labels.hashed({HOME_LABEL: str(self.home.root)}))
