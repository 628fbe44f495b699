"""Charts, Markdown and diffs as the pages show them."""

import re
from html import unescape

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.creator.patch import Patch
from orchestrator.web import charts
from orchestrator.web.diffs import file_diffs
from orchestrator.web.markdown import prose


@given(st.lists(st.tuples(st.floats(0, 1e6), st.floats(0, 1e6)), min_size=1, max_size=28))
def test_bars_stay_inside_their_chart(costs):
    days = {f"2030-01-{n:02}": {"wake": a, "dream": b} for n, (a, b) in enumerate(costs, 1)}
    chart = charts.cost_chart(days)
    assert len(chart.bars) >= sum(cost > 0 for day in costs for cost in day)
    for bar in chart.bars:
        assert 0 <= bar.x <= 100 - chart.bar_width
        assert 0 <= bar.y <= bar.y + bar.height <= chart.floor + 0.2


PIECES = ["<b>", "![a](/b)", "[a](/b)", "<http://a>", "&#x202e;", "\u202e", "```js\n", "# ", "> "]
PIECES += ["- ", "2. ", "\n", "\n\n", "|a|\n|:-|\n", "*", "__", "`", "[a]: /b\n", '"', "word"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_markdown_makes_only_harmless_elements(text):
    harmless = "p|br|em|strong|code|pre|ul|ol|li|blockquote"
    rest = re.sub(rf'</?(?:{harmless})>|<ol start="\d+">|<p class="as-typed">', "", prose(text))
    assert "<" not in rest
    assert "\u202e" not in unescape(rest)


def test_markdown_loses_no_name_and_no_deep_text():
    assert prose("**Fixed** __init__.py") == "<p><strong>Fixed</strong> __init__.py</p>\n"
    assert "buried" in prose("> " * 500 + "buried")
    assert "extra" in prose("|a|\n|-|\n|b|extra|")
    assert "hidden" in prose("```py hidden\ncode\n```")


def test_a_diff_shows_every_line_and_colours_it_by_the_whole_file():
    old = b'"""About\n' + b"words\n" * 9 + b'"""\nx = 1\n-- y\n'
    new = old.replace(b"x = 1\n-- y\n", b"import os\x0c\n++ b/genome/z")
    patch = Patch({"main.py": old}, {"main.py": new})
    (file,) = file_diffs(patch.diff(), patch)
    changed = [row for row in file.rows if row.kind in ("added", "removed")]
    assert [(row.old, row.new, "".join(text for text, _ in row.pieces)) for row in changed] == [
        (12, None, "x = 1"),
        (13, None, "-- y"),
        (None, 12, "import os\x0c"),
        (None, 13, "++ b/genome/z"),
    ]
    assert ("import", "keyword") in changed[2].pieces
    assert file.rows[1].pieces == (("words", "string"),)
