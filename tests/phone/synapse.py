"""A real Matrix server on loopback, and accounts on it."""

import json
import secrets
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import quote

import httpx2

from tests.world import until

PASSWORD = "correct horse battery staple"
CLIENT = "/_matrix/client/v3"
_UNLIMITED = {"per_second": 1000, "burst_count": 1000}


@contextmanager
def running_synapse(program, folder):
    """Starts Synapse, which talks to no other server, and gives its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http"}
    settings = {
        "server_name": "localhost",
        "listeners": [{**listener, "resources": [{"names": ["client"]}]}],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(folder / "media"),
        "signing_key": "ed25519 a_test " + "A" * 43,
        "macaroon_secret_key": secrets.token_hex(),
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "report_stats": False,
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "max_upload_size": "30M",
        "rc_message": _UNLIMITED,
        "rc_registration": _UNLIMITED,
        "rc_room_creation": _UNLIMITED,
        "rc_login": {"address": _UNLIMITED, "account": _UNLIMITED},
    }
    (folder / "homeserver.yaml").write_text(json.dumps(settings))
    url = f"http://127.0.0.1:{port}"
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [program, "-c", "homeserver.yaml"], cwd=folder, stdout=log, stderr=log
        )

    def answers():
        assert server.poll() is None, (folder / "log").read_text()
        try:
            return httpx2.get(f"{url}/health", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    try:
        until(answers, 180)
        yield url
    finally:
        server.kill()
        server.wait()


class Account:
    """A new account, used as a phone's app would use it."""

    def __init__(self, url, name):
        self.client = httpx2.Client(base_url=url, trust_env=False, timeout=60)
        self.name = f"{name}{secrets.token_hex(4)}"
        wish = {"username": self.name, "password": PASSWORD, "auth": {"type": "m.login.dummy"}}
        made = self.call("POST", "/register", json=wish)
        self.id = made["user_id"]
        self.token = made["access_token"]
        self.client.headers["Authorization"] = f"Bearer {self.token}"
        self.room = None

    def call(self, method, path, **request):
        response = self.client.request(method, CLIENT + path, **request)
        assert response.is_success, response.text
        return response.json()

    def in_room(self, path):
        return f"/rooms/{quote(self.room)}{path}"

    def accept_invitation(self):
        (self.room,) = self.call("GET", "/sync")["rooms"]["invite"]
        self.call("POST", self.in_room("/join"), json={})

    def send(self, content, kind="m.room.message"):
        path = self.in_room(f"/send/{kind}/{secrets.token_hex()}")
        return self.call("PUT", path, json=content)["event_id"]

    def events(self):
        return self.call("GET", self.in_room("/messages?dir=f&limit=1000"))["chunk"]

    def upload(self, data):
        return self.client.post("/_matrix/media/v3/upload", content=data).json()["content_uri"]

    def download(self, address):
        place = address.removeprefix("mxc://")
        return self.client.get(f"/_matrix/client/v1/media/download/{place}").content
