"""What is made of a text before it is shown."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diagtui_core.wording.masking import MASK, masked
from tests.revealing import CREDENTIALS, SECRET

ORDINARY = [
    "python3 -m unittest tests.test_vat",
    "AssertionError: 5.7 != 5.69",
    "KeyError: 'name'",
    "--- PASS: TestLogin (0.00s)",
    "FAILED tests/test_token.py::test_password_reset - assert 1 == 2",
    "tests/auth/token.py:12: error",
    "max_tokens=100 author=me monkey=1",
    "Basic usage of the basic functionality",
    "curl http://localhost:8080/users/me@example.com",
    "git clone git@example.com:me/task-queue-service.git",
    "mkdir -p build && git push -u origin main",
    "npm_config_cache=/tmp/cache npm test",
    "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "git commit -m '新增单位：箱' [/] <b>",
]


@pytest.mark.parametrize("text", CREDENTIALS)
def test_a_credential_is_masked_and_what_follows_it_stays(text):
    shown = masked(f"{text}\nafterwards")
    assert MASK in shown and shown.endswith("\nafterwards")
    assert SECRET[:4] not in shown and SECRET[-4:] not in shown


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert masked(text) == text


def test_escapes_and_hidden_characters_go_and_hide_no_credential():
    text = f"\x1b[31mred\x1b[0m\x1b]52;c;eA==\x07 a\u202eb\x00\tc\rTO\u200bKEN=\x1b[1m{SECRET}\ud800"
    assert masked(text) == f"red ab c\nTOKEN={MASK}"


@given(st.sampled_from(CREDENTIALS), st.integers(2, 80), st.booleans())
def test_no_cut_exposes_a_half(text, most, end):
    shown = masked(text, most, end=end)
    assert len(shown) <= most and SECRET[:4] not in shown and SECRET[-4:] not in shown


@pytest.mark.parametrize("end", [False, True])
def test_a_credential_longer_than_what_is_looked_at_is_not_shown(end):
    assert SECRET not in masked("TOKEN=" + SECRET * 50_000, end=end)


def test_a_long_text_keeps_its_start_or_its_end():
    text = "first\n" + "middle\n" * 100_000 + "last"
    assert (masked(text, 6), masked(text, 5, end=True)) == ("first…", "…last")
