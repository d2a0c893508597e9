"""GET, the one request that diagtui makes. No message here repeats the URL or a header."""

import os
import re
import socket
import ssl
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx

from diagtui_core.errors import InputError
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import is_sensitive, withheld

# However long a server asks us to stay away.
LONGEST_WAIT_SECONDS = 3600.0
# All that sending a request, or reading its answer, may raise.
FAILURES = (httpx.HTTPError, OSError, UnicodeError)

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")
_OUR_HEADERS = {"Accept-Encoding": "identity", "User-Agent": "diagtui"}
_CONNECT_SECONDS = 5.0


def build_request(url: str, headers: Mapping[str, str], *, accept: str, silence: float) -> httpx.Request:
    """Gives up after `silence` seconds without a byte. Raises `InputError` for a malformed URL or header."""
    address = _parsed(url)
    sent = httpx.Headers({"Accept": accept, **_OUR_HEADERS})
    if address.userinfo:
        credentials = b64encode(f"{address.username}:{address.password}".encode())
        sent["Authorization"] = f"Basic {credentials.decode()}"
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InputError(_("a header's name is malformed; write the header as 'Name: value'"))
        if not _HEADER_VALUE.fullmatch(value.strip()):
            raise InputError(_("a header's value holds a line break, a control character or non-ASCII text"))
        if name.lower() in ("content-length", "transfer-encoding"):
            raise InputError(_("{name} cannot be set, because the request has no body").format(name=name))
        sent[name] = value.strip()
    timeout = httpx.Timeout(_CONNECT_SECONDS, read=silence).as_dict()
    return httpx.Request(
        "GET", address.copy_with(userinfo=b""), headers=sent, extensions={"timeout": timeout}
    )


def origin_of(url: str) -> tuple[str, str, int | None]:
    address = _parsed(url)
    return address.scheme, address.host, address.port


def public_name(address: httpx.URL) -> str:
    origin = f"{address.scheme}://{address.netloc.decode()}"
    name = origin + _raw_path(address)
    return f"{origin}/{withheld()}" if is_sensitive(name) else name


def open_transport(address: httpx.URL) -> httpx.HTTPTransport:
    """Unlike a client, a bare transport knows nothing of redirects, proxies, cookies, .netrc or logging."""
    return httpx.HTTPTransport(trust_env=_prepare_tls(address))


def open_async_transport(address: httpx.URL) -> httpx.AsyncHTTPTransport:
    """The same, for requests that a deadline must be able to cut short at any point."""
    return httpx.AsyncHTTPTransport(trust_env=_prepare_tls(address))


def _prepare_tls(address: httpx.URL) -> bool:
    """Says whether the environment counts."""
    # Whenever a TLS context is made, even an unused one, Python opens this file to log secrets in it.
    os.environ.pop("SSLKEYLOGFILE", None)
    # Of the environment, only SSL_CERT_FILE and SSL_CERT_DIR count, and only for https.
    return address.scheme == "https"


def why_unreachable(error: BaseException | None) -> str:
    """An exception's own text may quote the request, so only its class is used."""
    while error is not None:
        for kind, words in (
            (ssl.SSLCertVerificationError, _("its certificate is not trusted")),
            (ssl.SSLError, _("the TLS handshake failed")),
            ((socket.gaierror, UnicodeError), _("the host name is unknown")),
            (ConnectionRefusedError, _("the connection was refused")),
            (httpx.TimeoutException, _("the attempt timed out")),
        ):
            if isinstance(error, kind):
                return words
        error = error.__cause__ or error.__context__
    return _("the connection failed")


def retry_after(response: httpx.Response, now: float) -> float:
    """The seconds that the server asks us to wait, or 0. `now` is in seconds since 1970."""
    asked = response.headers.get("retry-after", "")
    if asked.isascii() and asked.isdigit():
        return min(float(asked), LONGEST_WAIT_SECONDS)
    until = _seconds_at(asked)
    # By the server's own clock, if it tells it.
    since = _seconds_at(response.headers.get("date", "")) or now
    return min(max(until - since, 0), LONGEST_WAIT_SECONDS) if until else 0


def _seconds_at(date: str) -> int | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(date):
            return mktime_tz(parts)
    return None


def _parsed(url: str) -> httpx.URL:
    address = None
    # httpx quotes the URL in its error, so that must not even be the context of ours.
    with suppress(httpx.InvalidURL, ValueError):
        candidate = httpx.URL(url)
        if candidate.scheme in ("http", "https") and candidate.host and 0 <= (candidate.port or 0) < 65536:
            address = candidate
    if address is None:
        raise InputError(_("the URL is malformed; it needs http:// or https://, a host and a valid port"))
    # A password with a bare / or # in it would otherwise be taken for the host and the path.
    if "@" in _raw_path(address) or "@" in address.fragment:
        raise InputError(
            _("the URL has an @ after its host; percent-encode it, and any / or # in a password")
        )
    return address


def _raw_path(address: httpx.URL) -> str:
    return address.raw_path.partition(b"?")[0].decode()
