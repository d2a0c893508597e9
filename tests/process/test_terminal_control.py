"""What terminals, shells and signals do to the dashboard. It must answer, and restore the terminal."""

import os
import signal
import sys
import termios
from contextlib import contextmanager, suppress

import pytest

from tests.process.terminal import DIAGTUI, PATIENCE, Terminal
from tests.support import RECORDINGS

HEALTHY = RECORDINGS / "loopx/healthy.ndjson"
CLICK_IN_THE_CORNER = "\x1b[<0;1;1M\x1b[<0;1;1m"


@contextmanager
def drawn(*command, **settings):
    with Terminal(*(command or (DIAGTUI, HEALTHY)), **settings) as terminal:
        terminal.wait_for("stage disposed")
        yield terminal


def ends(terminal, keys, code=0):
    terminal.type(keys)
    assert terminal.exit_code() == code
    terminal.assert_restored()


def wait_until_it_fills_the_window(terminal):
    terminal.read_until(lambda: terminal.screen.display[-1].endswith("q Quit "))


def test_resizes_from_the_first_byte_on():
    with Terminal(DIAGTUI, HEALTHY, size=(160, 40)) as terminal:
        terminal.read_until(lambda: b"?1049h" in terminal.output)
        widths = iter(range(10_000))
        terminal.read_until(lambda: "Quit" in terminal.text or terminal.resize(159 - next(widths) % 99, 36))
        terminal.resize(170, 45)
        wait_until_it_fills_the_window(terminal)
        ends(terminal, "/\x03")


@pytest.mark.parametrize("redirection", [">/dev/null", "<&- >&-"])
def test_only_stderr_need_be_the_terminal(redirection):
    with drawn("sh", "-c", f'exec "$0" "$1" {redirection}', DIAGTUI, HEALTHY, size=(120, 36)) as terminal:
        wait_until_it_fills_the_window(terminal)
        ends(terminal, "q\t/?\x1a")


def test_inputs_that_arrive_together_act_in_order():
    with drawn() as terminal:
        terminal.type("\x10pause the\r")
        terminal.wait_for("PAUSED")
        terminal.type("/\x1b[200~turn_ended\x1b[201~\r\x10")
        terminal.wait_for("Search actions")
        terminal.type(CLICK_IN_THE_CORNER * 3)
        terminal.wait_for("Events matching turn_ended")
        ends(terminal, "\x10tab: turns\r\r\x03")


def test_bytes_that_spell_no_key_and_a_terminal_left_non_blocking():
    with drawn(size=(250, 80)) as terminal:
        os.set_blocking(terminal.slave, False)
        terminal.type("\udcff\udce92")
        terminal.wait_for("following")
        terminal.type("\x1b[99999999999999999999u")
        # What is read together with a malformed sequence is lost with it.
        terminal.read_until(lambda: "Outcome" in terminal.text or terminal.type("3"))
        ends(terminal, "q")


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param("\udce9\x03", id="half a character"),
        pytest.param("\x1b[200~pasted\x03", id="a paste that never ends"),
        pytest.param("\x1b[200~pasted\x1b[99;5u", id="the same in kitty's protocol"),
        pytest.param("\x1b[99999999999999999999u\x03", id="a key that does not exist"),
    ],
)
def test_ctrl_c_quits_whatever_came_before_it(keys):
    with drawn() as terminal:
        ends(terminal, keys)


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "ALRM"])
def test_a_fatal_signal_restores_the_terminal(name):
    number = signal.Signals[f"SIG{name}"]
    with drawn() as terminal:
        terminal.process.send_signal(number)
        ends(terminal, "", 128 + number)


def test_a_real_fault_still_ends_the_process():
    script = SPINNING.replace("    while True:", "    import ctypes\n    while ctypes.string_at(0):")
    with Terminal(sys.executable, "-c", script, HEALTHY) as terminal:
        assert terminal.exit_code() == -signal.SIGSEGV


SPINNING = """
import os, sys
from diagtui.__main__ import main
from diagtui_core.reading import Reading

def spin(*_):
    os.write(2, b"spinning")
    while True:
        pass

Reading.step = spin
sys.exit(main())
"""


def test_signals_need_no_event_loop_and_may_come_together():
    with Terminal(sys.executable, "-c", SPINNING, HEALTHY) as terminal:
        terminal.read_until(lambda: b"spinning" in terminal.output)
        terminal.process.send_signal(signal.SIGHUP)
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.exit_code() - 128 in (signal.SIGHUP, signal.SIGTERM)
        terminal.assert_restored()


def test_ctrl_c_needs_no_event_loop():
    with Terminal(sys.executable, "-c", SPINNING, HEALTHY) as terminal:
        terminal.read_until(lambda: b"spinning" in terminal.output)
        ends(terminal, "\x03")


def test_a_signal_ends_it_when_the_terminal_takes_no_output():
    with drawn() as terminal:
        termios.tcflow(terminal.slave, termios.TCOOFF)
        terminal.process.terminate()
        assert terminal.process.wait(PATIENCE) == 128 + signal.SIGTERM


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without"])
def test_a_vanished_terminal_ends_the_process(controlling):
    with drawn(controlling=controlling) as terminal:
        assert terminal.hang_up() == 128 + signal.SIGHUP


@contextmanager
def in_a_shell(script):
    """Runs the script with job control, the command as $0 and a ledger as $1. Gives the job's group too."""
    with drawn("sh", "-mc", script, DIAGTUI, HEALTHY) as terminal:
        job = os.tcgetpgrp(terminal.master)
        try:
            yield terminal, job
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job, signal.SIGKILL)


@pytest.mark.parametrize("command", ['"$0" "$1"', 'tail -c +1 -f "$1" | "$0" -'], ids=["file", "pipe"])
def test_suspending_and_resuming(command):
    script = f"{command}; echo first stop; read _; fg; echo second stop; bg; read _; fg"
    with in_a_shell(script) as (terminal, job):
        for which, stop in (
            ("first", lambda: terminal.type("?\x1a\x1a")),
            ("second", lambda: os.killpg(job, signal.SIGTSTP)),
        ):
            stop()
            terminal.wait_for(f"{which} stop")
            terminal.assert_restored()
            terminal.forget()
            terminal.type("\n")
            for part in ("diagtui  healthy", "Show the next tab", "q Quit"):
                terminal.wait_for(part)
            terminal.read_until(lambda: terminal.output.rfind(b"]2;") > terminal.output.rfind(b"[22;0t"))
        terminal.type("?2")
        terminal.wait_for("following")


def test_a_suspended_dashboard_can_be_killed():
    with in_a_shell('"$0" "$1"; kill %1; fg') as (terminal, _):
        ends(terminal, "\x1a", 128 + signal.SIGTERM)
        assert terminal.output.count(b"?1049l") == 1


def test_a_stop_without_warning_is_followed_by_a_full_redraw():
    with in_a_shell('"$0" "$1"; echo halted; read _; fg') as (terminal, job):
        os.killpg(job, signal.SIGSTOP)
        terminal.read_until(lambda: b"halted" in terminal.output)
        terminal.type("\n")
        # A frame that was under way at the stop comes first, and keys count only from here on.
        terminal.read_until(lambda: terminal.output.count(b"?1049h") == 2)
        terminal.read_until(lambda: b"disposed" in terminal.output.rpartition(b"?1049h")[2])
        ends(terminal, "q")


def test_ctrl_z_is_harmless_where_no_shell_could_resume():
    with drawn() as terminal:
        terminal.type("\x1a")
        terminal.read_until(lambda: terminal.output.count(b"?1049h") == 2)
        ends(terminal, "q")
