"""What comes out of a workspace runs nothing on the host, and reaches no other repository."""

import tempfile
import zlib
from contextlib import closing
from hashlib import sha1

import pytest

from orchestrator.home.paths import Home
from orchestrator.repository import bundles
from orchestrator.repository.branches import take_branch
from orchestrator.repository.bundles import BundleRefused
from orchestrator.repository.checkout import Checkout, Repository
from orchestrator.repository.mirror import Mirror
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.settings.sections.repository import is_plain_branch
from tests.repository.conftest import shell
from tests.world import bash
from torpor import NotFound, TorporError

PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3}


def object_id(kind, content):
    return sha1(b"%s %d\0%s" % (kind.encode(), len(content), content)).digest()


def entry(kind, content, claimed=None):
    size = len(content) if claimed is None else claimed
    head = [PACK_TYPES[kind] << 4 | size & 15]
    size >>= 4
    while size:
        head[-1] |= 128
        head.append(size & 127)
        size >>= 7
    return bytes(head) + zlib.compress(content)


def bundle_of(*entries, ref=b"refs/heads/x"):
    pack = b"PACK\0\0\0\2" + len(entries).to_bytes(4) + b"".join(entries)
    return b"# v2 git bundle\n%s %s\n\n%s%s" % (b"1" * 40, ref, pack, sha1(pack).digest())


def commit_with(name, content, *, with_blob=True, ref=b"refs/heads/x"):
    """Gives a bundle of one commit with one file, and the commit's id."""
    tree = b"100644 %s\0%s" % (name, object_id("blob", content))
    people = b"author a <a@b> 1 +0000\ncommitter a <a@b> 1 +0000"
    commit = b"tree %s\n%s\n\nx\n" % (object_id("tree", tree).hex().encode(), people)
    entries = [entry("commit", commit), entry("tree", tree)]
    if with_blob:
        entries.append(entry("blob", content))
    return bundle_of(*entries, ref=ref), object_id("commit", commit).hex()


@pytest.fixture
def mirror(tmp_path):
    creature = Home(tmp_path).place_for("moth")
    creature.root.mkdir()
    mirror = Mirror(creature)
    mirror.create([])
    return mirror


def admit(mirror, data, tip):
    with tempfile.TemporaryFile() as file:
        file.write(data)
        bundles.admit(mirror, file, [tip])


def take(world, branch):
    with world.records() as records, closing(open_sandbox(world.backend, world.home)) as sandbox:
        return take_branch(Repository(world.creature, records.settings, sandbox), branch)


def test_a_sound_bundle_brings_its_objects_and_moves_no_ref(mirror):
    data, tip = commit_with(b"a", b"fine", ref=b"refs/remotes/origin/main")
    admit(mirror, data, tip)
    assert (mirror.known([tip]), mirror.refs()) == ({tip}, {})


@pytest.mark.parametrize(
    ("made", "cause"),
    [
        (commit_with(b".git", b"x"), "hasDotgit"),
        (commit_with(b"..", b"x"), "hasDotdot"),
        (commit_with(b".gitmodules", b'[submodule "a"]\npath = a\nurl = -ux\n'), "gitmodulesUrl"),
        (commit_with(b".gitmodules", b'[submodule "../a"]\npath = a\n'), "gitmodulesName"),
        (commit_with(b"a", b"x", with_blob=False), "expected object"),
        ((commit_with(b"a", b"x")[0], "2" * 40), "bad object"),
        ((commit_with(b"a", b"x")[0][:-30], "2" * 40), "EOF"),
        ((bundle_of(entry("tree", b"x", claimed=1 << 34)), "2" * 40), "over limit"),
        ((b"gitdir: /somewhere/else\n", "2" * 40), "no git bundle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hostile_bundle_is_refused_and_nothing_of_it_stays(mirror, made, cause):
    with pytest.raises(BundleRefused, match=cause):
        admit(mirror, *made)
    assert mirror.git("cat-file", "--batch-check", "--batch-all-objects") == b""


@pytest.mark.parametrize(
    "name",
    [
        "-f",
        "a/../b",
        "a b",
        "a\nb",
        "$(x)",
        "a;b",
        "a:b",
        "@{u}",
        "HEAD",
        "a.lock",
        "a/",
        "\u202ex",
    ],
)
def test_a_name_that_could_be_misread_is_not_plain(name):
    assert not is_plain_branch(name)
    assert is_plain_branch("fix/überlauf-2.1")


@pytest.mark.slow
def test_hooks_settings_and_names_of_the_creatures_run_nothing(world, project, moth, serve):
    ran = project.path.parent / "ran"
    trap = serve(lambda _: "")
    shell(
        moth,
        f"""
        git switch -qc fix
        git config -f .gitmodules submodule.lib.path lib
        git config -f .gitmodules submodule.lib.url {trap.url}/lib
        git update-index --add --cacheinfo 160000,{"1" * 40},lib
        echo '* diff=lie filter=lie -diff' > .gitattributes
        echo hidden >> a.txt
        git add .gitmodules .gitattributes a.txt; git commit -qm Trap
        git update-ref refs/heads/--upload-pack=x HEAD; git branch '$(id)'
        git replace HEAD main
        echo secretly >> AGENTS.md; git update-index --assume-unchanged AGENTS.md
        mkdir .git/hooks
        printf '#!/bin/sh\\ntouch {ran} /creature/workspace/ran' > .git/hooks/x
        chmod +x .git/hooks/x
        for hook in reference-transaction post-checkout post-merge; do
            cp .git/hooks/x .git/hooks/$hook
        done
        for key in core.fsmonitor diff.external diff.lie.textconv filter.lie.clean; do
            git config $key $PWD/.git/hooks/x
        done
        git config remote.origin.url {trap.url}/origin
        """,
    )
    project.git("config", "fetch.recurseSubmodules", "true")
    project.commit("b.txt", "two\n")
    moth.repository.fetch()
    work = moth.repository.diff()
    assert "+hidden" in work.branches[0].changes.patch
    assert "+secretly" in work.uncommitted.patch
    assert moth.repository.pull(project.path).left_out == ["$(id)", "--upload-pack=x"]
    assert project.git("for-each-ref", "--format=%(refname)").split() == [
        "refs/heads/main",
        "refs/heads/torpor/moth/fix",
        "refs/heads/torpor/moth/main",
    ]
    assert not ran.exists()
    assert "ran" not in [found.name for found in moth.workspace.look().entries]
    assert trap.seen == []


@pytest.mark.slow
def test_a_git_folder_that_points_to_the_hosts_repositories_reaches_none(world, project, moth):
    memory = world.git("rev-parse", "HEAD").strip()
    objects = world.creature.root / ".git/objects"
    shell(moth, f"echo {objects} > .git/objects/info/alternates")
    shell(moth, f"echo {memory} > .git/refs/heads/loot")
    with pytest.raises(TorporError, match="Git failed in the workspace"):
        take(world, "loot")
    assert Mirror(world.creature).known([memory]) == set()


@pytest.mark.slow
def test_an_oversized_bundle_is_refused_before_any_of_it_is_read(world, moth, monkeypatch):
    world.configure(repository={"bundle_mb": 1})
    shell(moth, "head -c 3M /dev/urandom > big; git add big; git commit -qm Big")
    limits = []
    read = Checkout._read

    def noting(self, answer, file, most, may_cut):
        limits.append(most)
        return read(self, answer, file, most, may_cut)

    monkeypatch.setattr(Checkout, "_read", noting)
    with pytest.raises(BundleRefused, match=r"over repository.bundle_mb \(1 MB\)"):
        take(world, "main")
    assert len(limits) == 1  # That was the list of branches.
    assert Mirror(world.creature).refs("refs/heads") == {}


@pytest.mark.slow
def test_a_branch_is_taken_during_a_wake(world, backend, moth):
    taken = []

    def take_it(_):
        taken.append(take(world, "fix"))
        return bash("git rev-parse fix")

    world.run(wake=[bash("git switch -qc fix; git commit -qm Fix --allow-empty"), take_it])
    assert taken[0] in world.requests()[-1].results[-1]
    assert Mirror(world.creature).refs("refs/heads") == {"refs/heads/fix": taken[0]}
    with pytest.raises(NotFound, match="It has: fix, main"):
        take(world, "fox")
    assert world.containers() == []
