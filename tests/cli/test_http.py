"""What every request has in common: TLS, and a server's wish that we wait."""

import ssl

import httpx
import pytest
import trustme

from diagtui_core.sources.http import LONGEST_WAIT_SECONDS, retry_after
from tests.run_server import RunServer, frames_of

HEALTHY = frames_of("healthy.sse")


@pytest.fixture
def authority(tmp_path_factory, monkeypatch):
    authority, path = trustme.CA(), tmp_path_factory.mktemp("authority") / "ca.pem"
    authority.cert_pem.write_to_path(path)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    return authority


def certified(authority, host="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host).configure_cert(context)
    return context


@pytest.mark.parametrize("secure", [True, False], ids=["https", "http"])
def test_no_tls_secret_is_written(diagtui, authority, home, monkeypatch, secure):
    with RunServer(HEALTHY, tls=certified(authority) if secure else None) as server:
        monkeypatch.setenv("SSLKEYLOGFILE", str(home / "keys.log"))
        assert diagtui("explain", server.url, "--format", "json").json["ending"] == "finished"
    assert list(home.iterdir()) == []


def test_a_certificate_from_a_stranger_or_for_another_host_is_refused(diagtui, authority):
    for context in (certified(trustme.CA()), certified(authority, "elsewhere.test")):
        with RunServer(HEALTHY, tls=context) as server:
            outcome = diagtui("explain", server.url)
        assert (outcome.code, server.requests) == (2, [])
        assert "certificate is not trusted" in outcome.err


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, 0),
        ({"retry-after": "20"}, 20),
        ({"retry-after": "9" * 5000}, LONGEST_WAIT_SECONDS),
        ({"retry-after": "-5"}, 0),
        ({"retry-after": "soon"}, 0),
        ({"retry-after": "Thu, 01 Jan 1970 00:02:00 GMT"}, 20),
        ({"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}, 0),
        ({"retry-after": "Thu, 01 Jan 99999 00:01:00 GMT"}, 0),
        ({"retry-after": "Fri, 01 Jan 2027 00:00:45 GMT", "date": "Fri, 01 Jan 2027 00:00:00 GMT"}, 45),
    ],
)
def test_retry_after_is_seconds_or_a_date(headers, seconds):
    assert retry_after(httpx.Response(429, headers=headers), now=100) == seconds
