"""What can be checked of the Kubernetes back end on any machine."""

import json
from contextlib import closing

import pytest
import yaml

from orchestrator.errors import TorporError
from orchestrator.sandbox.inside import courier
from orchestrator.sandbox.protocol import SandboxUnavailable
from orchestrator.settings.sections.kubernetes import KubernetesSettings
from torpor import Torpor

pytest.importorskip("lightkube")

from orchestrator.sandbox.kubernetes.api import Api
from orchestrator.sandbox.kubernetes.delivery import FolderCopy

AUTHORITY = """\
-----BEGIN CERTIFICATE-----
MIIBNDCB56ADAgECAhQMZsNpWybxO/iR5Ip15/JyF9PFlDAFBgMrZXAwDzENMAsG
A1UEAwwEdGVzdDAgFw0yNjEyMzEwMzA3NDdaGA8yMTI2MTIwNzAzMDc0N1owDzEN
MAsGA1UEAwwEdGVzdDAqMAUGAytlcAMhAI7/xguqw7NEhNPfrTfBC1nOO08cWyM8
IdBmr7/0yuX+o1MwUTAdBgNVHQ4EFgQUjJG8+B7rVyI7Bt70HUA4zK0Yh8AwHwYD
VR0jBBgwFoAUjJG8+B7rVyI7Bt70HUA4zK0Yh8AwDwYDVR0TAQH/BAUwAwEB/zAF
BgMrZXADQQCPmUTRDumXy6PffGk6eYiScuqgP4SKGby3z5QsAz8+TlNpdaqdkEdw
02tHyPmO8NICT5E37LnDNDYSFdziISgK
-----END CERTIFICATE-----
"""


def kubeconfig(name, server):
    return {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "users": [{"name": name, "user": {"token": f"token-of-{name}"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }


def test_the_manifest_stays_in_its_namespace_and_a_bad_name_is_refused(tmp_path):
    home = Torpor(tmp_path)
    namespace, *others = yaml.safe_load_all(home.kubernetes_manifest(" agents "))
    assert namespace["metadata"]["labels"] == {"pod-security.kubernetes.io/enforce": "restricted"}
    assert {resource["metadata"]["namespace"] for resource in others} == {"agents"}
    with pytest.raises(TorporError, match="lower-case letters"):
        home.kubernetes_manifest("a\nkind: ClusterRole")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_kubeconfigs_are_merged_as_kubectl_does(tmp_path, monkeypatch, serve, encoding):
    server = serve(lambda _: json.dumps({"gitVersion": "v1.34.0"}))
    for name in ("first", "second"):
        text = yaml.safe_dump(kubeconfig(name, server.url))
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/missing:{tmp_path}/first:{tmp_path}/second")
    for context in (None, "second"):
        api = Api(KubernetesSettings(context=context))
        assert api.version() == "v1.34.0"
        api.close()
    tokens = [seen.headers["Authorization"] for seen in server.seen]
    assert tokens == ["Bearer token-of-first", "Bearer token-of-second"]


def test_a_certificate_is_found_beside_the_kubeconfig_that_names_it(tmp_path, monkeypatch):
    files = []
    for name in ("first", "second"):
        config = kubeconfig(name, "https://cluster.test")
        config["clusters"][0]["cluster"]["certificate-authority"] = f"{name}.crt"
        folder = tmp_path / name
        folder.mkdir()
        (folder / f"{name}.crt").write_text(AUTHORITY)
        (folder / "config").write_text(yaml.safe_dump(config))
        files.append(str(folder / "config"))
    monkeypatch.setenv("KUBECONFIG", ":".join(files))
    with closing(Api(KubernetesSettings(context="second"))) as api:
        assert api.context == "second"


@pytest.mark.parametrize("text", [None, "", "[1]", "a: [", "contexts: [{name: a}]"])
def test_a_kubeconfig_that_cannot_be_used_is_named(tmp_path, monkeypatch, text):
    if text is not None:
        (tmp_path / "config").write_text(text)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    with pytest.raises(SandboxUnavailable, match="Check KUBECONFIG"):
        Api(KubernetesSettings())


def test_a_copy_follows_its_folder_and_sends_only_what_changed(tmp_path):
    source = tmp_path / "source"
    target = tmp_path / "target"
    (source / "a/b").mkdir(parents=True)
    target.mkdir()
    (source / "a/b/file").write_text("deep")
    (source / "run").write_text("old")
    (source / "link").symlink_to(source / "run")
    copy = FolderCopy(source, str(target))
    courier.change(list(copy.changes()))
    assert (target / "a/b/file").read_text() == "deep"
    assert list(copy.changes()) == []

    (source / "a/b/file").unlink()
    (source / "a/b").rmdir()
    (source / "a/b").write_text("a file now")
    (source / "run").write_text("newer")
    (source / "run").chmod(0o700)
    courier.change(list(copy.changes()))
    files = {str(p.relative_to(target)): p.read_text() for p in target.rglob("*") if p.is_file()}
    assert files == {"a/b": "a file now", "run": "newer"}
    assert (target / "run").stat().st_mode & 0o777 == 0o755
