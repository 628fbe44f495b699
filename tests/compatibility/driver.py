"""A home that is worked only from outside, by command and by HTTP, and keeps every answer.

Unlike `tests.world`, it imports only released names, so that it also runs on a release.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import defaultdict, deque
from contextlib import contextmanager

import httpx2

from orchestrator.model.script import Use, turn, use
from orchestrator.model.scripted import ScriptedModel
from tests import quick_command

_LAST_WORDS = {
    "wake": use("sleep", seconds=86_400, summary="Done for now."),
    "dream": use("finish_dream", reflection="Nothing to keep."),
    "creator": use("finish_evaluation", title="No change", diagnosis="All is well."),
    "reflection": use("finish_reflection", summary="Nothing stands out."),
}


class Driver:
    def __init__(self, folder, backend):
        self.folder = folder
        self.home = folder / "home"
        self.model = ScriptedModel(self._answer)
        self.answers = defaultdict(list)
        """The JSON values that each command and each route of the API gave."""
        self._lines = defaultdict(deque)
        self._client = None
        self.home.mkdir()
        (self.home / "torpor.toml").write_text(f'[sandbox]\nbackend = "{backend}"\n')
        self._environment = os.environ | {
            "TORPOR_HOME": str(self.home),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": self.model.key,
            "NO_PROXY": "127.0.0.1",
            "VISUAL": "sed -i.old s/Work/Strive/",
            # It is noon there, so no day ends and no night begins.
            "TZ": f"Etc/GMT{time.gmtime().tm_hour - 12:+d}",
        }

    def __enter__(self):
        self.model.__enter__()
        return self

    def __exit__(self, *_):
        self.model.__exit__()
        assert self.model.crashes == []

    def script(self, **lines):
        """Queues the model's lines by phase. A phase that has none left is ended."""
        for phase, more in lines.items():
            self._lines[phase].extend(more)

    def _answer(self, request):
        lines = self._lines[request.phase]
        line = lines.popleft() if lines else _LAST_WORDS[request.phase]
        if callable(line):
            line = line(request)
        if isinstance(line, Use):
            line = [line]
        return turn(*line) if isinstance(line, list) else line

    def run(self, command, *arguments, status=0, stdin=""):
        words = [*command.split(), *map(str, arguments)]
        done = quick_command.run(words, self._environment, stdin)
        assert done.returncode == status, f"torpor {' '.join(words)}\n{done.stdout}{done.stderr}"
        return done.stdout

    def lines(self, command, *arguments, form="", status=0):
        """Runs a command with --json. `form` sets apart a use that prints another shape."""
        printed = self.run(command, *arguments, "--json", status=status)
        values = [json.loads(line) for line in printed.splitlines()]
        name = f"torpor {command} ({form})" if form else f"torpor {command}"
        self.answers[name].extend(values)
        return values

    def json(self, command, *arguments, **more):
        (value,) = self.lines(command, *arguments, **more)
        return value

    @contextmanager
    def web(self):
        """Serves the dashboard, and wakes nobody."""
        words = [sys.executable, "-m", "orchestrator", "web", "--port", "0", "--json"]
        with subprocess.Popen(words, env=self._environment, stdout=subprocess.PIPE) as process:
            try:
                printed = json.loads(process.stdout.readline())
                self.answers["torpor web"].append(printed)
                with _client(printed["url"]) as self._client:
                    yield
            finally:
                process.terminate()

    @contextmanager
    def up(self):
        """Keeps the orchestrator up, with its dashboard."""
        try:
            with _client(self.json("up", "--detach", "--port", 0)["url"]) as self._client:
                yield
        finally:
            self.json("down", "--now")

    def request(self, route, name="gnat", id="", body=None, **given):
        """`route` is a method and a path, in which {name} and {id} are filled in."""
        method, path = route.split()
        where = "params" if method == "GET" else "json"
        url = path.format(name=name, id=id)
        return self._client.request(method, url, **{where: body or given})

    def api(self, route, status=200, **given):
        response = self.request(route, **given)
        assert response.status_code == status, f"{route}\n{response.text}"
        self.answers[route if status == 200 else f"HTTP {status}"].append(response.json())
        return response.json()

    def stream(self, route, name):
        """Reads the first of the server-sent events."""
        path = route.removeprefix("GET ").format(name=name)
        with self._client.stream("GET", path, params={"after": "e0"}) as response:
            data = next(line for line in response.iter_lines() if line.startswith("data: "))
        self.answers[route].append(json.loads(data.removeprefix("data: ")))


def _client(link):
    origin, token = link.split("/?token=")
    headers = {"Authorization": f"Bearer {token}"}
    return httpx2.Client(base_url=origin, headers=headers, trust_env=False, timeout=120)


def bash(command):
    return use("bash", command=command)


def cite_result(request):
    """Cites the first line that a dream's latest command printed."""
    event, quote = re.match(r"\[(e\d+)\]\n(.*)", request.results[-1]).groups()
    return [{"event": event, "quote": quote}]
