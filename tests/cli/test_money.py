"""Money: the host's own figure or list prices, in `usage`, `compare` and the budget."""

import subprocess
import sys

import genai_prices
import pytest

from diagtui_core.evidence import Options
from diagtui_core.instants import moment_of
from diagtui_core.prices import DOLLAR, PriceList
from diagtui_core.reading import Reading
from diagtui_core.sources.opening import path_source
from diagtui_core.subjects.subject import Subject
from tests.accounts import assert_adds_up
from tests.claude_logs import SESSION, START, Log, text
from tests.desk import DESK_AS_OF, DESK_ROWS, desk_log
from tests.support import view_at

# It charges more for a request of over 200,000 tokens.
SONNET = "claude-sonnet-4-5"


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / f"{SESSION}.jsonl", old=True)


def reply(log, model=SONNET, id=None, stop="end_turn", fresh=0, read=0, written=0, for_hour=0, output=0):
    usage = {
        "input_tokens": fresh,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_1h_input_tokens": for_hour},
        "output_tokens": output,
    }
    message = {"id": id or f"m{log.second}", "model": model, "content": [text()], "stop_reason": stop}
    return log.line("assistant", message=message | {"usage": usage})


def listed(model=SONNET, fresh=0, read=0, written=0, for_hour=0, output=0):
    """The library's own price for one request."""
    usage = genai_prices.Usage(
        input_tokens=fresh + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=for_hour,
        output_tokens=output,
    )
    when = moment_of(START * 1_000_000, None)
    return float(genai_prices.calc_price(usage, model, genai_request_timestamp=when).total_price)


def usage(diagtui, log, *words):
    return diagtui("usage", log.path, "--format", "json", *words).json


@pytest.mark.parametrize("row", DESK_ROWS, ids=lambda row: row["name"])
def test_the_desk_costs_what_its_hosts_say_and_adds_up(diagtui, row):
    answer = diagtui("usage", desk_log(row["name"]), "--as-of", DESK_AS_OF, "--format", "json").json
    assert_adds_up(answer)
    assert answer["totals"]["cost_usd"] > 0
    assert answer["unpriced_models"] == []
    if "cost_usd" in row:
        assert answer["totals"]["cost_usd"] == pytest.approx(row["cost_usd"], rel=0.05)


@pytest.mark.parametrize("model", [SONNET, "claude-opus-4-6", "gpt-5.4", "deepseek-chat", "kimi-k2"])
@pytest.mark.parametrize("read", [40_000, 400_000])
def test_each_kind_of_token_has_the_library_s_rate(diagtui, log, model, read):
    counts = {"fresh": 700, "read": read, "written": 9_000, "for_hour": 2_000, "output": 300}
    reply(log.user(), model, **counts)
    assert usage(diagtui, log)["totals"]["cost_usd"] == pytest.approx(listed(model, **counts))


def test_the_tier_goes_by_one_request_and_holds_for_its_revision(diagtui, log):
    for _ in range(3):
        reply(log.user(), read=150_000)
    reply(log.user(), id="long", stop=None, read=250_000, output=1)
    reply(log, id="long", read=250_000, output=900)
    totals = usage(diagtui, log)["totals"]
    assert totals["cost_usd"] == pytest.approx(3 * listed(read=150_000) + listed(read=250_000, output=900))
    assert totals["provisional_replies"] == 0


@pytest.mark.parametrize(
    "model", ["anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"]
)
def test_a_reseller_s_name_for_a_model_is_priced(diagtui, log, model):
    reply(log.user(), model, output=1_000)
    assert usage(diagtui, log)["totals"]["cost_usd"] == pytest.approx(listed(output=1_000), rel=0.15)


def test_a_model_without_a_price_is_named_and_never_free(diagtui, log, tmp_path):
    reply(log.user(), "house-model", fresh=1_000_000, read=1_000_000, output=500_000)
    answer = usage(diagtui, log)
    assert (answer["totals"]["cost_usd"], answer["unpriced_models"]) == (None, ["house-model"])
    assert "$" not in diagtui("usage", log.path).out

    reply(log.user(), output=100_000)
    totals = usage(diagtui, log)["totals"]
    assert (totals["cost_usd"], totals["unpriced_tokens"]) == (1.5, 2_500_000)
    said = diagtui("usage", log.path).out
    assert "$1.50+" in said
    assert "No price is known for house-model" in said
    assert "a subscription does not pay" in said

    (config := tmp_path / "config.toml").write_text(
        "[prices.house-model]\ninput = 2\noutput = 10\ncache_read = 0.5\n"
    )
    answer = usage(diagtui, log, "--config", config)
    assert (answer["totals"]["cost_usd"], answer["unpriced_models"]) == (9.0, [])


@pytest.mark.parametrize(
    "rates",
    ["input = 1", "input = 1\noutput = -1", "input = nan\noutput = 1", "input = 1\noutput = 1\ncached = 1"],
)
def test_a_wrong_price_in_the_config_is_refused(diagtui, log, tmp_path, rates):
    (config := tmp_path / "config.toml").write_text(f"[prices.m]\n{rates}\n")
    result = diagtui("usage", log.user().path, "--config", config)
    assert (result.code, "prices" in result.err) == (2, True)


def test_output_that_was_logged_early_is_a_lower_bound(diagtui, log):
    reply(log.user(), stop=None, fresh=500_000, output=7)
    assert usage(diagtui, log)["totals"]["provisional_replies"] == 1
    for said in (diagtui("usage", log.path).out, diagtui("compare", log.path, desk_log("pi-green")).out):
        assert all(part in said for part in (" 7+ ", " 500k+ ", " $3.00+", "lower bound"))


def test_compare_gives_each_side_s_cost_and_the_difference(diagtui):
    pair = (desk_log("pi-green"), desk_log("claude-closed-well"))
    answer = diagtui("compare", *pair, "--format", "json").json
    assert answer["a"]["cost_usd"] == pytest.approx(0.086142)
    lines = [line.split() for line in diagtui("compare", *pair).out.splitlines()]
    a, b = (answer[side]["cost_usd"] for side in "ab")
    assert ["cost", "$0.09", f"${b:.2f}", f"+${b - a:.2f}"] in lines


def test_the_cost_budget(diagtui, log):
    def check(most):
        words = ("--max-cost", most, "--fail-on", "over_budget", "--format", "json")
        return diagtui("check", log.path, *words).json["failures"]

    reply(log.user(), output=100_000)
    assert (check("1.5"), check("1.49")) == ([], ["over_budget"])
    reply(log.user(), "house-model", output=1)
    assert (check("100"), check("1.49")) == (["budget_unchecked"], ["over_budget"])
    assert "no price is known for house-model" in diagtui("check", log.path, "--max-cost", "100").out
    assert {diagtui("check", log.path, "--max-cost", bad).code for bad in ("0", "-1", "nan", "inf", "x")} == {
        2
    }


@pytest.mark.parametrize(
    ("command", "loads"), [("explain", 0), ("list", 0), ("check", 0), ("status", 0), ("usage", 1)]
)
def test_only_a_command_that_shows_money_loads_prices(command, loads):
    script = "import sys; from diagtui.__main__ import main; main()"
    script += "; sys.exit(10 + ('genai_prices' in sys.modules))"
    words = [sys.executable, "-c", script, command, desk_log("claude-green")]
    assert subprocess.run(words, capture_output=True, check=False).returncode == 10 + loads


def test_prices_that_come_late_give_the_same_cost(log):
    reply(log.user(), output=100_000)
    prices = PriceList(deferred=True)
    subject = Subject(Reading(path_source(log.path, follow=False), Options(prices=prices)))
    subject.read_all()
    view, revision = view_at(DESK_AS_OF), subject.revision
    assert (prices.wanted, subject.at(view).usage().totals.spent.cost) == (True, 0)
    prices.load()
    subject.read_all()
    assert subject.at(view).usage().totals.spent.cost == 1.5 * DOLLAR
    assert subject.revision > revision
