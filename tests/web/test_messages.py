"""The conversation in the dashboard and the JSON API."""

import base64

import pytest

from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Corrected
from orchestrator.model.fake.script import use
from tests.dashboard import MOTH


def test_the_thread_shows_text_as_text_and_marks_a_refuted_report(world, site):
    evil = "<script>alert(1)</script>"
    world.run(wake=[[use("notify", text=evil), use("ask", question="Logs?", choices=[evil, "No"])]])
    report = next(event for event in world.events() if event.tool == "notify")
    with world.records() as records:
        found = {"event": report.id, "claim": "All pass", "dream": 1, "evidence": []}
        records.journal.append(Phase.DREAM, Corrected, "Three fail.", **found)
    page = site.get(f"{MOTH}/messages").text
    assert evil not in page and page.count("&lt;script&gt;") == 3
    said, asked = site.api(f"{MOTH}/messages")
    assert "Three fail." in said["correction"] and "Three fail." in page
    site.act(f"{MOTH}/messages", text="No", answers=asked["id"])
    assert world.handle.questions() == []


def test_a_file_is_sent_once_and_comes_back_as_a_download(world, site):
    content = b"<html>" + bytes(300_000)
    files = {"page.html": base64.b64encode(content).decode()}
    sent = [site.act(f"{MOTH}/messages", files=files, key="k")["id"] for _ in range(2)]
    assert sent == ["e2", "e2"]
    got = site.get(f"{MOTH}/messages/e2/files/1")
    assert (got.content, got.headers["content-type"]) == (content, "application/octet-stream")
    assert got.headers["content-disposition"].startswith("attachment")
    for path in ("e2/files/2", "e1/files/1", "nothing/files/1"):
        assert site.get(f"{MOTH}/messages/{path}").status_code == 404
    assert site.stranger().get(f"{MOTH}/messages/e2/files/1").status_code == 401


@pytest.mark.parametrize("number", ["0", "2", "x", "9" * 5000], ids=lambda number: number[:3])
def test_a_file_that_a_message_lacks_is_not_found(world, site, number):
    message = world.handle.tell("Look", files=[("notes.txt", b"Notes")])
    assert site.get(f"{MOTH}/messages/{message.label}/files/{number}").status_code == 404
