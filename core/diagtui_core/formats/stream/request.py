"""The one request that diagtui makes. No message here repeats the URL or a header."""

import re
from base64 import b64encode
from contextlib import suppress

import httpx

from diagtui_core.errors import InputError
from diagtui_core.wording.redaction import WITHHELD, is_sensitive

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")
_OUR_HEADERS = {"Accept": "text/event-stream", "Accept-Encoding": "identity", "User-Agent": "diagtui"}
_CONNECT_SECONDS = 5.0
# The server ends every stream after 300 s, so a longer silence means that the connection is dead.
_SILENCE_SECONDS = 330.0


def build_request(url: str, headers: dict[str, str]) -> httpx.Request:
    address = _parsed(url)
    sent = httpx.Headers(_OUR_HEADERS)
    if address.userinfo:
        credentials = b64encode(f"{address.username}:{address.password}".encode())
        sent["Authorization"] = f"Basic {credentials.decode()}"
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InputError("a header's name is malformed; write the header as 'Name: value'")
        if not _HEADER_VALUE.fullmatch(value.strip()):
            raise InputError("a header's value holds a line break, a control character or non-ASCII text")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise InputError(f"{name} cannot be set, because the request has no body")
        sent[name] = value.strip()
    timeout = httpx.Timeout(_CONNECT_SECONDS, read=_SILENCE_SECONDS).as_dict()
    return httpx.Request(
        "GET", address.copy_with(userinfo=b""), headers=sent, extensions={"timeout": timeout}
    )


def public_name(address: httpx.URL) -> str:
    origin = f"{address.scheme}://{address.netloc.decode()}"
    name = origin + _raw_path(address)
    return f"{origin}/{WITHHELD}" if is_sensitive(name) else name


def open_transport(address: httpx.URL) -> httpx.HTTPTransport:
    """Unlike a client, a bare transport knows nothing of redirects, proxies, cookies, .netrc or logging."""
    # Of the environment, only SSL_CERT_FILE and SSL_CERT_DIR count, and only for https.
    return httpx.HTTPTransport(trust_env=address.scheme == "https")


def _parsed(url: str) -> httpx.URL:
    address = None
    # httpx quotes the URL in its error, so that must not even be the context of ours.
    with suppress(httpx.InvalidURL, ValueError):
        candidate = httpx.URL(url)
        if candidate.scheme in ("http", "https") and candidate.host and 0 <= (candidate.port or 0) < 65536:
            address = candidate
    if address is None:
        raise InputError("the URL is malformed; it needs http:// or https://, a host and a valid port")
    # A password with a bare / or # in it would otherwise be taken for the host and the path.
    if "@" in _raw_path(address) or "@" in address.fragment:
        raise InputError("the URL has an @ after its host; percent-encode it, and any / or # in a password")
    return address


def _raw_path(address: httpx.URL) -> str:
    return address.raw_path.partition(b"?")[0].decode()
