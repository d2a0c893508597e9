"""The headers that the user gave, and the one origin to which each may go."""

import os
from argparse import Namespace
from collections.abc import Iterator

from diagtui_core.errors import InputError
from diagtui_core.sources.http import origin_of
from diagtui_core.sources.opening import is_url
from diagtui_core.wording.language import _


def headers_for(url: str, args: Namespace) -> dict[str, str]:
    """Any header may be a credential. One that names no origin is sent only if there is just one."""
    origins = {
        origin_of(word) for word in (url, *vars(args).get("sources", ()), *args.server) if is_url(word)
    }
    headers = {}
    for tied_to, name, value in _given(args):
        if not tied_to and len(origins) > 1:
            raise InputError(
                _(
                    "a header would go to several origins; write its own before it, as in"
                    " --header-env 'https://HOST Authorization=VARIABLE'"
                )
            )
        if origin_of(tied_to or url) == origin_of(url):
            headers[name.strip()] = value.strip()
    return headers


def _given(args: Namespace) -> Iterator[tuple[str, str, str]]:
    """Each header's origin, if it has one, its name and its value."""
    for tied_to, header in map(_split, filter(None, (os.environ.get("DIAGTUI_HEADER"), *args.header))):
        name, colon, value = header.partition(":")
        if not colon:
            raise InputError(_("a header must look like 'Name: value'"))
        yield tied_to, name, value
    for tied_to, pair in map(_split, args.header_env):
        name, _sign, variable = pair.partition("=")
        if not os.environ.get(variable):
            raise InputError(_("--header-env needs NAME=VARIABLE, and that variable must be set"))
        yield tied_to, name, os.environ[variable]


def _split(given: str) -> tuple[str, str]:
    first, _space, rest = given.strip().partition(" ")
    return (first, rest) if is_url(first) else ("", given)
