import pytest

from diagtui_core import formats


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def added_formats(monkeypatch):
    """Forgets the formats that a test adds."""
    monkeypatch.setattr(formats, "_added", {})
    yield
    formats.code_map.cache_clear()
