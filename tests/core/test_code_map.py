"""No code may be shown without an entry in the code map."""

import ast

import pytest

from diagtui_core import formats
from diagtui_core.activity import State
from diagtui_core.agent.rules import RULES
from diagtui_core.formats import look_up
from diagtui_core.formats.loopx.contract.receipt import REASON_STATUS
from diagtui_core.formats.loopx.contract.records import REJECTIONS
from tests.support import CONFORMANCE, RECORDINGS, ROOT, read, view_at
from tools import codes_page

MAKERS_OF_CODES = ("Finding", "Trouble", "_finding", "_rejections", "episodes.count")


def codes_in_the_source():
    """The literal first argument of every call that makes a finding, whether or not a test reaches it."""
    for path in (*ROOT.glob("core/**/*.py"), *ROOT.glob("tui/**/*.py")):
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            match call:
                case ast.Call(maker, [ast.Constant(str(code)), *_]) if ast.unparse(maker).endswith(
                    MAKERS_OF_CODES
                ):
                    yield code


def codes_in_the_ledgers():
    for path in (*CONFORMANCE.glob("loopx/*.ndjson"), *RECORDINGS.glob("loopx/*.ndjson")):
        snapshot = read(path.read_bytes()).snapshot(view_at("2030-01-01T00:00:00Z"))
        yield from (badge.word for badge in (snapshot.visibility, *snapshot.signals))
        yield from (finding.code for finding in snapshot.findings)


def codes_of_the_contract():
    statuses = [status.word for known in formats.every() for status in known.statuses]
    return [
        *REASON_STATUS,
        *REJECTIONS,
        *statuses,
        *State,
        *(key.partition(":")[0] for rule in RULES for key in rule.describes),
    ]


@pytest.mark.parametrize("gather", [codes_in_the_source, codes_in_the_ledgers, codes_of_the_contract])
def test_every_code_has_an_entry(gather):
    codes = set(gather())
    assert len(codes) > 20
    assert {code for code in codes if look_up(code) is None} == set()


def test_the_manual_page_is_current():
    assert codes_page.PAGE.read_text("utf-8") == codes_page.text(), "run `make screenshots`"
