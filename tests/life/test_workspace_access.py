"""Getting work in and out with --from, --repo, cp and shell."""

import os
import pty
import subprocess
import sys

import pytest

from tests.servers import make_repository
from tests.world import bash
from torpor import Torpor, TorporError


@pytest.mark.slow
def test_spawn_fills_the_workspace_from_a_folder_or_a_repository(world, tmp_path):
    make_repository(project := tmp_path / "project", {"a.py": "committed"})
    (project / "a.py").write_text("edited")
    (project / "link").symlink_to("a.py")
    (purpose := tmp_path / "purpose.txt").write_bytes("Sing in the café\r\n".encode("utf-16"))
    world.cli("spawn", "wren", "--purpose-file", str(purpose), "--from", str(tmp_path))
    world.cli("spawn", "lark", "--purpose", "Sing", "--repo", str(project))
    assert world.cli("shell", "wren", "--", "cat project/link; ls").stdout.split() == [
        "editedproject",
        "purpose.txt",
    ]
    assert world.json("status", "wren")["purpose"] == "Sing in the café"
    shown = world.cli("shell", "lark", stdin="cat a.py; git status -s; exit 3", status=3)
    assert shown.stdout.split("\n")[0] == "committed"
    for option in (["--repo", str(tmp_path / "none")], ["--from", str(world.creature.root)]):
        world.cli("spawn", "bad", "--purpose", "Sing", *option, status=1)
    assert world.home.names() == ["lark", "moth", "wren"]
    assert not (world.home.root / ".newborn").exists()


def test_cp_both_ways_runs_follows_and_blocks_on_nothing(world, backend, tmp_path):
    (canary := tmp_path / "canary").write_text("of the host")
    (data := tmp_path / "data.bin").write_bytes(content := os.urandom(2_500_000))
    traps = (
        f"mkdir -p out/.git/hooks; cd out; ln -s {canary} link; ln -s / root; mkfifo pipe; "
        f"echo 'touch {tmp_path}/ran' | tee conftest.py > .git/hooks/post-checkout && "
        "chmod 4755 conftest.py && mkfifo data.bin"
    )
    world.run(wake=[bash(traps)])
    world.cli("cp", str(data), "moth:out")
    copied = world.cli("cp", "moth:out", str(tmp_path))
    assert "link, pipe, root" in copied.stderr
    assert "has a .git" in copied.stderr
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        ".git",
        "conftest.py",
        "data.bin",
    ]
    assert (tmp_path / "out/data.bin").read_bytes() == content
    assert (tmp_path / "out/conftest.py").stat().st_mode & 0o7777 == 0o755
    assert not (tmp_path / "ran").exists()
    assert world.containers() == []


@pytest.mark.slow
def test_cp_says_why_it_cannot_and_leaves_nothing(world, tmp_path):
    world.configure(sandbox={"workspace_mb": 1})
    (kept := tmp_path / "kept").write_text("mine")
    world.cli("shell", "moth", "--", f"truncate -s 1G huge; ln -s {kept} link; echo new > kept")
    for source, target, cause in [
        ("moth:link", tmp_path / "x", "No such file"),
        ("moth:huge", tmp_path / "x", "over sandbox.workspace_mb"),
        ("moth:../.self", tmp_path / "x", "not in the workspace"),
        ("moth:kept", tmp_path, "exists"),
        (world.creature.workspace / "link", "moth:", "never opens"),
    ]:
        assert cause in world.cli("cp", str(source), str(target), status=1).stderr
    assert (sorted(path.name for path in tmp_path.iterdir()), kept.read_text()) == (
        ["a home", "kept"],
        "mine",
    )


@pytest.mark.slow
def test_shell_is_a_terminal_without_the_key_or_the_creatures_start_up_files(world, backend):
    world.run(wake=[bash("echo 'echo planted' > ~/.bashrc")])
    keyboard, terminal = pty.openpty()
    variables = {"TORPOR_HOME": str(world.home.root), "ANTHROPIC_API_KEY": world.model.key}
    command = [sys.executable, "-m", "orchestrator", "shell", "moth"]
    process = subprocess.Popen(command, env=os.environ | variables, stdin=terminal, stdout=terminal)
    screen = b""
    for awaited, keys in (
        (b"moth:", b"test -t 0 && env && echo $((6 * 7))!\r"),
        (b"42!", b"exit 5\r"),
    ):
        while awaited not in screen:
            screen += os.read(keyboard, 4096)
        os.write(keyboard, keys)
    assert process.wait() == 5
    assert b"planted" not in screen
    assert world.model.key.encode() not in screen


@pytest.mark.parametrize("credentials", ["hush-hush", "me:a@hush-hush", "me:hush#hush"])
def test_a_clone_that_fails_shows_no_credential(world, serve, monkeypatch, credentials):
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")
    forge = serve(lambda _: (401, "", {"WWW-Authenticate": "Basic realm=x"}))
    url = f"http://{credentials}@{forge.address}/r"
    said = world.cli("spawn", "bad", "--purpose", "Sing", "--repo", url, status=1).stderr
    assert "hush" not in said


def test_pipes_carry_every_byte_both_ways(world, backend, tmp_path):
    (data := tmp_path / "data.bin").write_bytes(content := os.urandom(3_000_000))
    pieces = []
    complaints = []
    with data.open("rb") as source:
        status = world.handle.workspace.pipe(
            "cat; printf oops >&2; sleep 600 & exit 7",
            source=source.fileno(),
            on_output=pieces.append,
            on_errors=complaints.append,
        )
    assert (status, b"".join(complaints)) == (7, b"oops")
    assert b"".join(pieces) == content


@pytest.mark.slow
def test_shell_prints_the_commands_output_and_nothing_else(world):
    lines = "".join(f"{number}\t\x1b[1m\n" for number in range(20_000))
    assert world.cli("shell", "moth", "--", "cat", stdin=lines).stdout == lines
    assert world.cli("shell", "moth", "--", "exit 3", status=3).stdout == ""


def test_copying_out_twice_gives_one_copy_with_its_links_and_without_home(world, tmp_path):
    workspace = world.handle.workspace
    workspace.run(
        "mkdir a; echo 1 > a/file; echo x > ~/cache; ln -s a/file near; ln -s $PWD/a/file a/full; "
        "ln -s .. a/top; ln -s a/top/.. sly; ln -s ../.. a/out"
    )
    out = tmp_path / "out"
    for _ in range(2):
        assert workspace.fetch(".", out).left_out == ["a/out", "sly"]
    assert sorted(path.name for path in out.iterdir()) == ["a", "near"]
    assert (out / "near").is_symlink()
    assert str((out / "a/full").readlink()) == "file"

    workspace.run("echo 2 > a/file; touch b")
    with pytest.raises(TorporError, match="a/file exists and differs"):
        workspace.fetch(".", out)
    assert not (out / "b").exists()
    workspace.fetch(".", out, force=True)
    assert (out / "near").read_text() == "2\n"


@pytest.mark.slow
def test_a_copy_plants_no_hook_and_writes_through_no_link_of_the_operators(world, tmp_path):
    make_repository(project := tmp_path / "project", {"a": "a"})
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (project / "docs").symlink_to(elsewhere)
    workspace = world.handle.workspace
    workspace.run("mkdir -p one/.git/hooks two/docs; touch one/.git/hooks/pre-commit two/docs/x")
    for source in ("one/.", "two/."):
        with pytest.raises(TorporError, match="exists"):
            workspace.fetch(source, project)
    assert not (project / ".git/hooks/pre-commit").exists()
    assert list(elsewhere.iterdir()) == []


@pytest.mark.slow
def test_a_linked_worktree_arrives_with_git_and_secrets_and_junk_are_named(world, tmp_path):
    make_repository(project := tmp_path / "project", {".gitignore": ".env\n.venv\n", "a": "1"})
    tree = tmp_path / "tree"
    subprocess.run(["git", "worktree", "add", "-qb", "side", tree], cwd=project, check=True)
    (tree / ".venv").mkdir()
    for name in ("a", ".env", ".venv/pyvenv.cfg", ".venv/cacert.pem"):
        (tree / name).write_text("2")
    home = Torpor(world.home.root)

    warnings = []
    wren = home.spawn("wren", "Sing", folder=tree, on_warning=warnings.append)
    assert wren.workspace.run("git status -sb").output == "## side...origin/side\n M a"
    assert "may hold secrets: .env. --skip-ignored" in " ".join(warnings)
    assert "may not run in its sandbox: .venv." in " ".join(warnings)

    lark = home.spawn("lark", "Sing", folder=tree, skip_ignored=True)
    names = [entry.name for entry in lark.workspace.look().entries]
    assert names == [".git", ".home", ".gitignore", "a"]
