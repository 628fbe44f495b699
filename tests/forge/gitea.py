"""A real Gitea on loopback, and accounts on it."""

import base64
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.world import until

PASSWORD = "correct-horse-battery"
_NOBODY = 65534
_SETTINGS = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


@contextmanager
def running_gitea(program):
    """Starts Gitea, and gives its administrator. Gitea refuses to run as root."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folder = Path(tempfile.mkdtemp(prefix="gitea-"))
    settings = folder / "app.ini"
    settings.write_text(_SETTINGS.format(folder=folder, port=port))
    how = {"cwd": folder, "env": {"HOME": str(folder), "USER": "git", "PATH": os.environ["PATH"]}}
    if os.getuid() == 0:
        how |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        for path in (folder, settings):
            os.chown(path, _NOBODY, _NOBODY)
    gitea = [program, "--config", settings]
    url = f"http://127.0.0.1:{port}"
    with (folder / "output").open("w") as log:
        server = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log, **how)

    def answers():
        assert server.poll() is None, (folder / "output").read_text()
        try:
            return httpx2.get(f"{url}/api/healthz", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    try:
        until(answers, 180)
        owner = ["--username", "owner", "--password", PASSWORD, "--email", "owner@example.org"]
        create = [*gitea, "admin", "user", "create", "--admin", "--must-change-password=false"]
        subprocess.run([*create, *owner], check=True, capture_output=True, **how)
        yield Account(url, "owner")
    finally:
        server.kill()
        server.wait()
        shutil.rmtree(folder, ignore_errors=True)


class Account:
    def __init__(self, url, name):
        self.url = url
        self.name = name
        self.client = httpx2.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60)
        self.token = self.new_token("tests", ["all"])
        self.client.headers["Authorization"] = f"token {self.token}"

    def new_token(self, name, scopes):
        wish = {"name": name, "scopes": scopes}
        path = f"/users/{self.name}/tokens"
        return self.client.post(path, json=wish, auth=(self.name, PASSWORD)).json()["sha1"]

    def call(self, method, path, **body):
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def new_account(self, name):
        wish = {"username": name, "email": f"{name}@example.org", "password": PASSWORD}
        self.call("POST", "/admin/users", **wish, must_change_password=False)
        return Account(self.url, name)

    def new_repository(self, name, files):
        self.call("POST", "/user/repos", name=name, default_branch="main")
        changes = [
            {
                "operation": "create",
                "path": path,
                "content": base64.b64encode(text.encode()).decode(),
            }
            for path, text in files.items()
        ]
        self.call("POST", f"/repos/{self.name}/{name}/contents", files=changes, message="First")
