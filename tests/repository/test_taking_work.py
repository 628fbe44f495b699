"""torpor diff, torpor pull and the dashboard's pages of work."""

import pytest

from tests.dashboard import MOTH
from tests.repository.conftest import Project, shell
from tests.world import one_line
from torpor import Torpor, TorporError

FIX = "git switch -qc fix; echo two >> a.txt; git commit -qam 'Add a line'"


def outcomes(moth, project):
    return {branch.name: branch.outcome for branch in moth.repository.pull(project.path).branches}


def test_diff_shows_commits_and_uncommitted_changes_and_pull_touches_no_file(world, project, moth):
    shell(moth, f"{FIX}; printf 'new\\033[2J\\n' > b.txt; echo cache > ~/cache; git tag v9")
    (project.path / "a.txt").write_text("my draft\n")
    pulled = world.json("pull", "moth", str(project.path))
    assert [branch["name"] for branch in pulled["branches"]] == [
        "torpor/moth/fix",
        "torpor/moth/main",
    ]
    assert project.git("show", "torpor/moth/fix:a.txt") == "one\ntwo"
    assert project.git("status", "-sb") == "## main\n M a.txt"
    assert project.git("tag") == ""

    moth.repository.fetch()  # Upstream now has the pulled branch, and that is still its work.
    shown = world.cli("diff", "moth").stdout
    for part in ("Branch fix (checked out): 1 commit", "Add a line", "\n+two\n", "+new\\x1b[2J"):
        assert part in shown
    assert "cache" not in shown


@pytest.mark.slow
def test_pull_never_moves_a_branch_that_is_the_operators(project, moth):
    shell(moth, FIX)
    assert outcomes(moth, project)["torpor/moth/fix"] == "new"
    shell(moth, "git commit -q --amend -m Reworded")
    assert outcomes(moth, project)["torpor/moth/fix"] == "rewritten"
    project.git("switch", "-q", "torpor/moth/fix")
    shell(moth, "git commit -q --allow-empty -m More")
    assert outcomes(moth, project)["torpor/moth/fix"] == "checked_out"
    mine = project.commit("mine.txt", "mine\n")
    project.git("switch", "-q", "main")
    moth.repository.fetch()
    assert outcomes(moth, project) == {"torpor/moth/fix": "yours", "torpor/moth/main": "unchanged"}
    assert project.git("rev-parse", "torpor/moth/fix") == mine


@pytest.mark.slow
def test_pull_refuses_a_folder_that_is_not_the_project(world, moth, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    other = Project(tmp_path / "other")
    for folder, cause in [
        (other.path, "no git repository"),
        (world.creature.workspace, "never opens"),
        (world.creature.root, "in a home"),
    ]:
        one_line(world.cli("pull", "moth", str(folder), status=1), cause)
    other.git("init", "-q")
    other.commit("x", "x")
    monkeypatch.chdir(other.path)
    with pytest.raises(TorporError, match="no commit in common"):
        moth.repository.pull()


@pytest.mark.slow
def test_work_in_a_copied_folder_can_be_seen_and_pulled(world, project):
    wren = Torpor(world.home.root).spawn("wren", "Sing", folder=project.path)
    shell(wren, f"export GIT_COMMITTER_DATE=2001-01-01T00:00:00Z; {FIX}")  # Before its birth.
    fix, main = wren.repository.diff().branches
    assert [(commit.author, commit.subject) for commit in fix.commits] == [("wren", "Add a line")]
    assert main.commits == []
    assert outcomes(wren, project)["torpor/wren/fix"] == "new"


@pytest.mark.slow
def test_the_dashboard_shows_branches_diffs_and_files_as_text(moth, site):
    shell(moth, f"{FIX}; echo '<script>x</script>' > '<b>.html'; mkfifo pipe; ln -s /etc/passwd l")
    page = site.get(f"{MOTH}/work").text
    assert "Add a line" in page
    assert "&lt;script&gt;x" in page
    assert "&lt;b&gt;.html" in site.get(f"{MOTH}/files").text
    assert "&lt;script&gt;x" in site.get(f"{MOTH}/files", params={"path": "<b>.html"}).text
    assert site.api(f"{MOTH}/files?path=pipe")["text"] is None
    assert site.api(f"{MOTH}/files?path=l")["text"] == "/etc/passwd"
    site.api(f"{MOTH}/files?path=../.self", status=400)
    site.api(f"{MOTH}/files?path=none", status=404)
