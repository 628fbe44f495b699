"""Pictures, and the browser."""

import base64
import os
import struct
import zlib
from urllib.parse import parse_qs

import pytest

from orchestrator.errors import Refused
from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import Failure, use
from orchestrator.model.images import image_block
from tests.world import bash

FORM = """<title>Sign up</title><form method=post><label>Name <input name=who></label>
<select name=size><option>small<option>large</select><button>Send</button></form>"""


def png(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + os.urandom(width) for _ in range(height))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.slow
def test_a_large_picture_is_scaled_to_fit_and_a_bad_one_is_explained(world, docker):
    (world.creature.workspace / "big.png").write_bytes(png(3000, 2000))
    bad = [use("see", path=path) for path in ("none.png", "pipe", "/etc/passwd")]
    world.run(wake=[[bash("mkfifo pipe"), *bad], use("see", path="big.png")])
    assert all(result.startswith("Cannot show") for result in world.results()[1:4])
    assert world.results()[4].startswith("big.png, 3000 by 2000 pixels")
    (source,) = world.requests()[-1].images
    assert source == image_block(base64.b64decode(source["data"]))["source"]
    assert source["media_type"] == "image/jpeg"
    assert len(str(world.events())) < 20_000


@pytest.mark.slow
def test_a_wake_goes_on_past_many_pictures_and_past_one_that_the_api_refuses(world):
    (world.creature.workspace / "a.png").write_bytes(png(20, 10))
    world.configure(wake={"loop_sleep_at": 99})
    see = use("see", path="a.png")
    world.run(wake=[[see] * 20, see, see, Failure(400, "Could not process image")])
    assert [len(request.images) for request in world.requests()] == [0, 20, 0, 1, 0]
    assert "no pictures" in world.requests()[2].opening
    assert (len(world.events(Kind.CONTINUED)), world.ending().data["outcome"]) == (2, "slept")


@pytest.mark.parametrize(
    "data", [png(2001, 1), b"\xff\xd8" + bytes(5000), b"GIF89a", png(1, 1)[:20]], ids=range(4)
)
def test_the_host_passes_on_no_picture_that_is_past_the_apis_limits(data):
    with pytest.raises(Refused):
        image_block(data)


@pytest.mark.timeout(1800)
@pytest.mark.skipif(
    not os.environ.get("TORPOR_TEST_BROWSER"),
    reason="Its image takes minutes to make: set TORPOR_TEST_BROWSER=1",
)
def test_a_creature_fills_in_a_form_and_looks_at_the_result(world, docker, serve):
    def site(seen):
        given = parse_qs(seen.body.decode())
        return f"<h1>Welcome, {given['who'][0]} ({given['size'][0]})</h1>" if given else FORM

    server = serve(site, for_containers=True)
    browse = "python3 /opt/torpor/kit/browse.py"
    world.configure(
        sandbox={"browser": True}, network={"mode": "allowlist", "hosts": [server.address]}
    )
    steps = [f"open {server.url}", "fill 1 Möth", "fill 2 huge", "fill 2 large", "click 3"]
    steps.append("shot /tmp/page.png")
    calls = [bash(f"{browse} {step}") for step in steps]
    world.run(wake=[use("load_skill", name="browser"), *calls, use("see", path="/tmp/page.png")])
    skill, page, _, no_option, _, result, *_ = world.results()
    assert "browser: Open a web page" in world.requests()[0].system
    assert f"{browse} open URL" in skill
    assert '1. text "Name"' in page
    assert "It has: small | large" in no_option
    assert "Welcome, Möth (large)" in result
    assert world.json("status", "moth")["refused_hosts"] == []
    assert world.requests()[-1].images[0]["media_type"] == "image/png"
