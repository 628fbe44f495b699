import pytest

from orchestrator.home.paths import Home
from tests.kubernetes.cluster import ClusterWorld


@pytest.fixture
def world(cluster, tmp_path):
    """Makes a world on the cluster, in which the test spawns the creatures."""
    cluster.settle_in(Home(tmp_path / "a home"))
    with ClusterWorld(tmp_path / "a home", cluster) as world:
        yield world
    assert world.model.complaints == []
    assert world.model.crashes == []
