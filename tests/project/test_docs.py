"""The manual: the commands of each page run in their order, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from orchestrator import bundled
from orchestrator.daemon import process as daemon
from orchestrator.life import death
from orchestrator.memory.entries import Tier
from tests.dashboard import script_a_refuted_claim
from tests.servers import make_repository
from tests.world import MAIN, MINIMAL, as_gnat, hold_retirement, offer, saying

PAGES = [bundled.CHECKOUT / "README.md", *sorted((bundled.CHECKOUT / "docs").glob("*.md"))]
NOT_TORPOR = re.compile(
    r"export \w+=|TORPOR_LIVE_|REWRITE_PROMPTS=|\./scripts/|\.venv/bin/python |\.ci/run"
)
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
RUN_ELSEWHERE = {
    "repo set moth https://git.example.com/me/private.git --token": "tests/repository/",
    "demo": "tests/demo/test_demo.py",
    "service install": "tests/daemon/test_autostart.py, which stands in for the service manager",
}


def commands(page):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line for line in lines if line and not NOT_TORPOR.match(line)]


def give_it_a_past(world):
    """What the pages take for granted: moth has dreamed, and has entries, claims and patches."""
    script_a_refuted_claim(world)
    world.run()
    with world.curator() as curator:
        for fact in ("We use SQLite.", "The mirror is fast.", "Staging uses port 8000."):
            curator.add(fact, Tier.YLW)
    for entry_id in ("o3", "o4"):
        hold_retirement(world, entry_id)
    offer(world, saying("Careful"))
    world.approve(offer(world, {"notes.md": "Notes\n"}))


def run(world, line):
    words = shlex.split(line, comments=True)
    assert words.pop(0) in ("torpor", "./torpor"), line
    source, target = (words.pop(words.index(s) + 1) if s in words else None for s in "<>")
    words = [word for word in words if word not in ("<", ">")]
    if " ".join(words) in RUN_ELSEWHERE:
        return
    serves = words[0] == "web" and not daemon.is_up(world.home)
    if serves or "-f" in words or words == ["up"]:  # These go on until Ctrl-C.
        process = world.start(*words)
        assert process.stdout.readline(), process.stderr.read()
        process.send_signal(signal.SIGINT)
        assert process.wait() in (0, 130)
        return
    if "erase" in words and "--dry-run" not in words:
        words.append("--yes")  # It asks only on a terminal.
    done = world.cli(*words, stdin=Path(source).read_text() if source else typed_for(words))
    if target:
        Path(target).write_text(done.stdout)


def typed_for(words):
    """Returns what the operator types when the command asks."""
    if "secret" in words:
        return "typed-at-the-prompt\n"
    if "erase" in words:
        return "Staging uses\n"
    return "y\n" if "import" in words else ""


def lay_out_files(folder):
    make_repository(folder / "tides.git", {"report.md": "High water at six.\n"})
    subprocess.run(["git", "clone", "-q", "tides.git", "tides"], cwd=folder, check=True)
    make_repository(folder / "minds.git", {"main.py": MAIN})
    subprocess.run(["git", "tag", "v2"], cwd=folder / "minds.git", check=True)
    shutil.copytree(MINIMAL, folder / "docs/examples/minimal")
    shutil.copytree(MINIMAL.with_name("skills"), folder / "docs/examples/skills")
    for name in ("my-project/a.py", "notes/a.md", "manuals/a.md", "data.csv", "purpose.md"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("Watch the tides\n")
    (folder / "token.txt").write_text("a-token-for-git\n")


def follow(world, page, folder, serve):
    lay_out_files(folder)
    lines = commands(page)
    alerts = serve(lambda _: "")
    death.destroy(world.creature, print)
    if not any(" spawn moth " in line for line in lines):
        give_it_a_past(as_gnat(world, "moth"))
    here = {  # No test reaches another host.
        "https://example.org": f"file://{folder}",
        "ntfys://ntfy.example.com/my-topic": f"json://{alerts.address}",
        "~/": f"{folder}/",
    }
    try:
        for line in lines:
            for elsewhere, nearby in here.items():
                line = line.replace(elsewhere, nearby)
            run(world, line)
    finally:
        daemon.stop(world.home, now=True)


APART = {
    "api.md": "below",
    "work.md": "below",
    "kubernetes.md": "tests/kubernetes/, which has a cluster",
    "examples.md": "test_examples.py",
    "first-creature.md": "tests/forge/test_story.py",
    "pull-requests.md": "tests/forge/test_story.py",
    "phone.md": "tests/phone/, which has the services",
}
FOLLOWED = [page for page in PAGES if commands(page) and page.name not in APART]


@pytest.mark.slow
@pytest.mark.parametrize("page", FOLLOWED, ids=lambda page: page.name)
def test_a_pages_commands_run(world, page, tmp_path, serve, monkeypatch):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    follow(world, page, folder, serve)


@pytest.mark.slow
def test_the_commands_that_need_docker_run(world, docker, tmp_path, serve, monkeypatch):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    follow(world, bundled.CHECKOUT / "docs/work.md", folder, serve)


def test_the_calls_to_the_api_run(world, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = os.environ | {"TOKEN": site.token, "ORIGIN": site.origin}
    for line in commands(bundled.CHECKOUT / "docs/api.md"):
        subprocess.run(f"{line} --fail --silent", shell=True, env=variables, check=True)
    assert world.events()[-1].text == "Hello"


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, *link) for page in PAGES for link in LINK.findall(page.read_text())]
    assert any(anchor for _, _, anchor in links)
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), (page, file)
        if anchor:
            assert anchor in anchors(target), (page, anchor)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_generated_docs_are_up_to_date():
    generated = runpy.run_path(bundled.CHECKOUT / "scripts/reference.py")["pages"]()
    assert generated
    for page, text in generated.items():
        assert page.read_text("utf-8") == text, "Run scripts/reference.py"
