"""From a key to its answer, while a large ledger loads and while it is filtered."""

import random
from collections.abc import Iterator

from benchmarks import ledgers, programs, screens
from benchmarks.report import Row, duration, worst_case_row
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal

# Both tabs show the verdict, once there is one.
_VERDICT = "cannot tell|CANNOT TELL|integrity"
_FILTER = "tool_completed"
_BACKSPACE = "\x7f"


def measure(sizes: Sizes) -> Iterator[Row]:
    ledger = ledgers.in_order(sizes.large)
    with Terminal(programs.dashboard(ledger)) as terminal:
        tabs = (("2", screens.EVENTS), ("1", screens.OVERVIEW))
        latencies = screens.keys_while_loading(terminal, tabs, _VERDICT)
        yield worst_case_row(f"key to screen, loading {sizes.large:,} events", latencies, screens.KEY_LIMIT)

    with screens.loaded_dashboard(ledger) as terminal:
        terminal.press("2", "routine hidden")
        opening = terminal.press("/", "Filter events")
        typed = [(letter, _FILTER[: index + 1]) for index, letter in enumerate(_FILTER)]
        erased = [(_BACKSPACE, text) for _, text in reversed(typed[1:-1])]
        chance, latencies = random.Random(), []
        for key, text in (*typed, *erased):
            terminal.pause(chance.uniform(0.05, 0.25))
            latencies.append(terminal.press(key, f"matching {text} ─"))
        terminal.pause(1)
        # The count of hidden rows takes the place of "searching" when the last event has been searched.
        searching = terminal.press(_BACKSPACE, f"matching {_FILTER[0]} ─.* hidden")
    yield worst_case_row(f"key to screen, filtering {sizes.large:,} events", latencies, screens.KEY_LIMIT)
    limit = screens.KEY_LIMIT
    yield Row("key to the filter's prompt", duration(opening), "", f"≤ {duration(limit)}", opening <= limit)
    yield Row(f"key to a filter's full result, {sizes.large:,} events", duration(searching))
