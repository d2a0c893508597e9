"""Without /proc everything works, and no lock says that its writer is gone."""

import json
import subprocess
import sys

from tests.host_logs import HOST_LOGS
from tests.process.terminal import PATIENCE, Terminal
from tests.ui.driving import append

OFF_LINUX = """
import pathlib, sys
from diagtui_core.sources import processes
processes.PROC = pathlib.Path("no-proc")
from diagtui.__main__ import main
sys.exit(main())
"""
COMMAND = (sys.executable, "-c", OFF_LINUX)


def test_every_host_is_followed_and_no_writer_is_taken_for_dead(home):
    logs = {name: host(number) for number, (name, host) in enumerate(HOST_LOGS.items())}
    paths = {name: log.write(home, log.prompt(), log.call(1)) for name, log in logs.items()}
    paths["dsh"].with_name("session.lock").touch()
    done = subprocess.run(
        [*COMMAND, "explain", paths["dsh"], "--format", "json"],
        capture_output=True,
        timeout=PATIENCE,
        check=True,
    )
    assert json.loads(done.stdout)["activity"]["writer"] == "unknown"
    with Terminal(*COMMAND, "--agents", size=(140, 30)) as terminal:
        terminal.read_until(lambda: f"{len(logs)} stuck" in terminal.text)
        for name, log in logs.items():
            append(paths[name], log.result(1, "ok") + log.fail())
        terminal.read_until(lambda: f"{len(logs)} stopped" in terminal.text)
        terminal.type("q")
        assert terminal.exit_code() == 0
