import os

import pytest
from hypothesis import HealthCheck, settings

from diagtui_core.wording.language import speak

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Shuts out the config, ledgers, language and terminal settings of whoever runs the tests."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(
            ("LOOPX_", "DSH_", "CODEX_", "GEMINI_", "OPENCODE_", "DIAGTUI_", "XDG_", "NO_COLOR")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("LANGUAGE", "en")
    monkeypatch.chdir(folder)
    yield folder
    speak("en")
