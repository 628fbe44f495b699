# ruff: noqa: RUF001
import pytest

from orchestrator.text import assumed_encoding, decode, visible

LEGACY = [
    ("cp1252", "Keep the café\u2019s tests green \u2013 always"),
    ("gbk", "保持项目的测试通过，每天早上报告结果"),
    ("cp1251", "Следи за тестами проекта и сообщай о сбоях"),
    ("shift_jis", "プロジェクトのテストを毎日確認してください"),
]


@pytest.mark.parametrize(("encoding", "text"), LEGACY)
def test_a_legacy_encoding_is_read_and_named(encoding, text, caplog):
    data = text.encode(encoding)
    assert decode(data, f"{encoding}.txt") == text
    guess = assumed_encoding(data)
    assert data.decode(guess) == text
    assert f"{encoding}.txt is not Unicode, so it was read as {guess}." in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_read_without_a_word(encoding, caplog):
    data = "Keep the café open.\r\nAnd 保持 it clean.\r".encode(encoding)
    assert decode(data, "purpose.txt") == "Keep the café open.\nAnd 保持 it clean.\n"
    assert assumed_encoding(data) is None
    assert caplog.text == ""


@pytest.mark.parametrize(
    "text",
    ["", "a" * 300_000 + "é", "a ~{<:Ky2;S{#,~} b", "x +ZeVnLIqe- y", "a \x1b[31mred\x1b[0m"],
    ids=["empty", "late accent", "like HZ", "like UTF-7", "escapes"],
)
def test_utf_8_is_never_taken_for_something_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    "text",
    [
        "می\u200cخواهم",
        "क्\u200dष",
        "👩\u200d💻 and ❤\ufe0f\u200d🔥 and 👩🏽\u200d🚀",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "שלום\u200f!",
    ],
)
def test_ordinary_text_in_any_script_shows_as_written(text):
    assert visible(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("is\u200dadmin", "is\\u200dadmin"),
        ("é\u200c", "é\\u200c"),
        ("👩\u200d\u200d\u200c", "👩\u200d\\u200d\\u200c"),
        ("ש\u202eabc", "ש\\u202eabc"),
        ("🏴\U000e0068\U000e0069\U000e007f", "🏴\\U000e0068\\U000e0069\\U000e007f"),
    ],
)
def test_a_hidden_character_that_no_script_needs_is_spelled_out(text, shown):
    assert visible(text) == shown
