"""The dashboard of a test's world on a free port, and a client that has its token."""

import json
from contextlib import contextmanager

import httpx2

from orchestrator.web.address import link, listen
from orchestrator.web.server import serving
from tests.world import FINISH, SLEEP, bash, last_result, observe, use

MOTH = "/creatures/moth"


class Dashboard(httpx2.Client):
    @classmethod
    @contextmanager
    def of(cls, world, port=0):
        with (
            listen(port) as listener,
            serving(world.home, world.clock, listener),
            cls(link(world.home, listener.getsockname()[1])) as client,
        ):
            yield client

    def __init__(self, url):
        self.link = url
        self.origin, self.token = url.split("/?token=")
        self.port = int(self.origin.rpartition(":")[2])
        headers = {"Authorization": f"Bearer {self.token}"}
        super().__init__(base_url=self.origin, headers=headers, trust_env=False, timeout=60)

    def stranger(self, **more):
        return httpx2.Client(base_url=self.origin, trust_env=False, **more)

    def api(self, path, status=200):
        return _json(self.get(f"/api{path}"), status)

    def act(self, path, status=200, **body):
        return _json(self.post(f"/api{path}", json=body), status)

    def listen(self, number, query="", **headers):
        """Reads a number of events from moth's stream, and then drops the connection."""
        with self.stream("GET", f"/api{MOTH}/stream{query}", headers=headers) as response:
            assert response.status_code == 200
            lines = (line for line in response.iter_lines() if line.startswith("data: "))
            return [json.loads(next(lines).removeprefix("data: ")) for _ in range(number)]


def _json(response, status):
    assert response.status_code == status, response.text
    return response.json()


def script_a_refuted_claim(world, finish=FINISH):
    def judge(request):
        evidence = last_result(request, "3 failures.log")
        return [
            use("verdict", claim="Nothing fails.", verdict="refuted", evidence=evidence),
            observe("Three tests fail.", evidence),
            observe("The build is slow."),
            observe("It is all mended.", last_result(request, "words that no command printed")),
        ]

    world.script(
        wake=[[bash("seq 7 9 > failures.log; seq 100 140")], SLEEP],
        dream=[bash("wc -l failures.log"), judge, finish],
    )
