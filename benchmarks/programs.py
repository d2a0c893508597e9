"""The programs under measure, and the bare environment that they all get."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.cache import CACHE, cached
from benchmarks.ledgers import GOAL, Ledger

Command = list[str | Path]
TOOLONG_VERSION, CCUSAGE_VERSION = "1.5.0", "20.0.24"
TOOLONG = f"Toolong {TOOLONG_VERSION}"
# Fixed, so that two answers about one ledger can be compared.
AS_OF = "2026-01-01T00:00:00+00:00"
_BIN = Path(sys.executable).parent


def home() -> Path:
    """Holds no config, registry or ledger of the user's."""
    folder = CACHE / "home"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def environment() -> dict[str, str]:
    return {
        "PATH": os.defpath,
        "HOME": str(home()),
        "XDG_CONFIG_HOME": str(home() / ".config"),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        # LoopX would otherwise send a usage ping.
        "DO_NOT_TRACK": "1",
        "LOOPX_USAGE_PING": "0",
    }


def diagtui(*arguments: str | Path) -> Command:
    return [_BIN / "diagtui", *arguments, "--no-config"]


def status(ledger: Ledger) -> Command:
    return diagtui("status", "--runtime-root", ledger.root, "--with-receipt", *_question())


def explain(path: Path) -> Command:
    return diagtui("explain", path, "--format", "json")


def loopx_status(ledger: Ledger) -> Command:
    command = ("reliability-diagnostics", "status", "--with-receipt")
    return [_BIN / "loopx", "--runtime-root", ledger.root, *command, *_question()]


def toolong(path: Path) -> Command:
    """Toolong needs an older Textual than ours, and so a venv of its own."""

    def install(venv: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pip = [venv / "bin" / "pip", "install", "-q", "--disable-pip-version-check"]
        subprocess.run([*pip, f"toolong=={TOOLONG_VERSION}"], check=True, stdout=sys.stderr)

    return [cached("toolong", install, f"{TOOLONG_VERSION} {sys.version} {CACHE}") / "bin" / "tl", path]


def ccusage() -> Command:
    """Its native program, which the package would start through Node."""

    def install(folder: Path) -> None:
        npm = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([*npm, f"ccusage@{CCUSAGE_VERSION}"], check=True, stdout=sys.stderr)

    (program,) = cached("ccusage", install, CCUSAGE_VERSION).glob("node_modules/@ccusage/*/bin/ccusage")
    program.chmod(0o755)
    return [program, "claude", "daily", "--json", "--offline"]


def at_home(folder: Path, command: Command) -> Command:
    """With the logs under that folder as the user's own."""
    return ["/usr/bin/env", f"HOME={folder}", *command]


def probe(name: str, *arguments: str | Path) -> Command:
    """One of the standalone scripts in probes/."""
    return [sys.executable, Path(__file__).resolve().with_name("probes") / f"{name}.py", *arguments]


def _question() -> Command:
    return ["--goal-id", GOAL, "--as-of", AS_OF, "--format", "json"]
