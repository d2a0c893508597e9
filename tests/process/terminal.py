"""Runs the installed command in a real pseudo-terminal."""

import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pyte

DIAGTUI = str(Path(sys.executable).with_name("diagtui"))
# Only there so that a broken test ends.
PATIENCE = 60
# The alternate screen, the mouse, focus reports, pasting, the cursor, wrapping, the keyboard and the title.
SWITCHES = [
    *((b"?%dh" % mode, b"?%dl" % mode) for mode in (1049, 1000, 1003, 1006, 1004, 2004)),
    *((b"?%dl" % mode, b"?%dh" % mode) for mode in (25, 7)),
    (b"[>25u", b"[<u"),
    (b"[22;0t", b"[23;0t"),
]


class Terminal:
    def __init__(self, *command, stdin=None, size=(100, 30), controlling=True):
        self.master, self.slave = os.openpty()
        self.modes_before = termios.tcgetattr(self.slave)
        self.screen = pyte.Screen(*size)
        self.resize(*size)
        self.output = b""
        self._stream = pyte.ByteStream(self.screen)
        environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=self.slave if stdin is None else stdin,
            stdout=self.slave,
            stderr=self.slave,
            env=environment | {"TERM": "xterm-256color", "PYTHONUTF8": "1"},
            start_new_session=True,
            preexec_fn=lambda: controlling and fcntl.ioctl(2, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for descriptor in (self.master, self.slave):
            if descriptor is not None:
                os.close(descriptor)

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def type(self, keys):
        os.write(self.master, keys.encode(errors="surrogateescape"))

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))

    def forget(self):
        """What is on the screen after this was drawn after this."""
        self.screen.reset()

    def wait_for(self, wanted):
        self.read_until(lambda: wanted in self.text)

    def exit_code(self):
        self.read_until(lambda: self.process.poll() is not None)
        while self._read():
            pass
        return self.process.returncode

    def hang_up(self):
        os.close(self.master)
        self.master = None
        return self.process.wait(PATIENCE)

    def assert_restored(self):
        assert termios.tcgetattr(self.slave) == self.modes_before
        for turned_on, turned_off in SWITCHES:
            assert 0 <= self.output.rfind(turned_on) < self.output.rfind(turned_off)
        assert self.output.count(b"[22;0t") == self.output.count(b"[23;0t")

    def read_until(self, done):
        deadline = time.monotonic() + PATIENCE
        while not done():
            assert time.monotonic() < deadline, self.text
            self._read()

    def _read(self):
        if not select.select([self.master], [], [], 0.05)[0]:
            return False
        data = os.read(self.master, 1 << 16)
        self.output += data
        self._stream.feed(data)
        return True


def append_from_another_process(path, data):
    script = "import sys; open(sys.argv[1], 'ab').write(sys.stdin.buffer.read())"
    subprocess.run([sys.executable, "-c", script, path], input=data, check=True)
