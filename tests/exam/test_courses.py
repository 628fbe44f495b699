"""Making courses, reading a user's own, and the intervals of the report."""

import pytest

from orchestrator.errors import TorporError
from orchestrator.exam.catalogue import BUNDLED, make_course
from orchestrator.exam.course import MOST_EPISODES
from orchestrator.exam.statistics import difference_of_shares, mean_difference
from orchestrator.home.paths import Home
from tests.exam.test_exam import OWN


@pytest.mark.parametrize("name", BUNDLED)
def test_a_seed_decides_a_course_and_no_episode_comes_twice(tmp_path, name):
    one, again, other = (make_course(Home(tmp_path), name, n, MOST_EPISODES) for n in (1, 1, 2))
    assert one == again
    assert one.episodes != other.episodes
    assert len({episode.request for episode in one.episodes}) == MOST_EPISODES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_course_is_read_as_any_editor_saves_it(tmp_path, encoding):
    path = tmp_path / "My numbers.toml"
    path.write_text(f'shuffle = true\nfiles."a.txt" = "é"\n{OWN}', encoding, newline="\r\n")
    (tmp_path / "My numbers/hidden").mkdir(parents=True)
    (tmp_path / "My numbers/hidden/key").write_bytes(b"\xff")
    courses = [make_course(Home(tmp_path), path, seed, None) for seed in range(6)]
    assert len({course.episodes[0].request for course in courses}) == 2
    assert courses[0].name == "my-numbers"
    assert (courses[0].files, courses[0].hidden) == ({"a.txt": "é".encode()}, {"key": b"\xff"})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (OWN.replace("check", "chek", 1), "`episodes.1.chek` is unknown"),
        (OWN.replace("Answer my questions.", " "), "`purpose`: it should be some text"),
        (f'files."../a" = ""\n{OWN}', "not a short path inside"),
        (OWN[: OWN.rindex("[[")], "at least 2 items"),
        (f"format = 2\n{OWN}", "newer Torpor"),
        ("purpose = ", "not valid TOML"),
    ],
)
def test_a_faulty_course_is_refused_with_the_cause(tmp_path, text, complaint):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(TorporError, match=complaint):
        make_course(Home(tmp_path), tmp_path / "a.toml", 1, None)


def test_the_intervals_match_published_values():
    # These two are examples in Newcombe (1998), Statistics in Medicine 17, 873-890.
    for passed, other, expected in ((9, 3, (0.1013, 0.8387)), (10, 0, (0.5128, 1))):
        found = difference_of_shares(passed, other, 10)
        assert (found.low, found.high) == pytest.approx(expected, abs=1e-3)
    sleep = mean_difference([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4])  # Student's own data.
    assert (sleep.low, sleep.high) == pytest.approx((0.700, 2.460), abs=1e-3)


def test_a_few_episodes_prove_nothing():
    assert not difference_of_shares(2, 0, 2).is_clear
    assert not mean_difference([-4]).is_clear
    assert not mean_difference([-1, -1], grain=1).is_clear
