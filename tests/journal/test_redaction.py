"""Redacting a secret in each of its forms."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.text import clip

TOKEN = "zq7Kx9/vW3pL+m5Rt8Yh2Nc4"
redact = Redactor({"token": TOKEN})


@given(st.integers(0, 60), st.integers(10, 60))
def test_no_cut_leaves_three_characters_of_a_secret(before, room):
    text = redact(clip(f"{'-' * before}{TOKEN}{'-' * 50}{TOKEN}--", room))
    assert not any(TOKEN[at : at + 3] in text for at in range(len(TOKEN) - 2))


@pytest.mark.parametrize("prefix", ["", "a", "x:", "user:"])
def test_base64_and_url_forms_are_redacted_and_other_text_is_not(prefix):
    encoded = redact(base64.b64encode(f"{prefix}{TOKEN}\n".encode()).decode())
    assert len(encoded.replace("[secret token]", "")) < 12
    assert redact("?t=zq7Kx9%2FvW3pL%2Bm5Rt8Yh2Nc4&zq7Kx9") == "?t=[secret token]&zq7Kx9"


def test_a_secret_is_redacted_as_json_writes_it():
    value = 'pa"ss/wörd'
    for written in (json.dumps(value), json.dumps(value).replace("/", "\\/")):
        assert Redactor({"key": value})(written) == '"[secret key]"'
