"""Web servers that tests start for themselves."""

import os
import subprocess
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes


class Server(ThreadingHTTPServer):
    """Records each request, and replies with what `answer` returns for it.

    That is a body, or a tuple of a status, a body and headers.
    """

    def __init__(self, answer, for_containers=False):
        host = bridge_address() if for_containers else "127.0.0.1"
        super().__init__((host, 0), Handler)
        self.answer = answer
        self.seen = []
        self.address = f"{host}:{self.server_port}"
        self.url = f"http://{self.address}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, self.headers, body)
        self.server.seen.append(seen)
        answer = self.server.answer(seen)
        if isinstance(answer, tuple):
            self._reply(*answer)
        else:
            self._reply(200, answer, {})

    def _reply(self, status, body, headers):
        if isinstance(body, str):
            body = body.encode()
        self.send_response(status)
        headers = {"Content-Type": "text/html; charset=utf-8", **headers}
        headers["Content-Length"] = len(body)
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def bridge_address():
    """Returns the host's address on Docker's default bridge, which containers can reach."""
    import docker

    subnet = docker.from_env().api.inspect_network("bridge")["IPAM"]["Config"][0]
    return subnet.get("Gateway") or subnet["Subnet"].rpartition(".")[0] + ".1"


def git_over_http(root, seen):
    """Answers a request as a git server for the repositories under the root would."""
    path, _, query = seen.path.partition("?")
    variables = {
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "REMOTE_USER": "creature",
        "PATH_INFO": path,
        "QUERY_STRING": query,
        "REQUEST_METHOD": seen.method,
        "CONTENT_TYPE": seen.headers.get("Content-Type", ""),
        "PATH": os.environ["PATH"],
    }
    done = subprocess.run(
        ["git", "http-backend"], input=seen.body, env=variables, capture_output=True
    )
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(headers.pop("Status", "200")[:3]), body, headers


def make_repository(folder, files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    commit = (
        "git init -qb main && git add -A && git -c user.name=a -c user.email=a@b commit -qm First"
    )
    subprocess.run(commit, shell=True, cwd=folder, check=True)
