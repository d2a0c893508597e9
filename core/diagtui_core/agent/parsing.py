"""What a session log's parser implements, and what such parsers share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Sequence
from datetime import datetime
from enum import Enum, auto
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any, TypeVar, Union

import msgspec

from diagtui_core import limits
from diagtui_core.agent.acts import COUNT_BITS, Act, Role
from diagtui_core.agent.session_info import SessionInfo
from diagtui_core.errors import DAMAGE
from diagtui_core.sources.causes import without_lone_surrogates

# A count or a time in milliseconds, small enough for any sum of them to be stored.
Number = Annotated[int, msgspec.Meta(ge=0, lt=2**48)]
DecodedT = TypeVar("DecodedT")
KeyT = TypeVar("KeyT")
ValueT = TypeVar("ValueT")

_LONGEST_TIMEOUT = 10**15
_ADDRESS = re.compile(rb"0x[0-9a-fA-F]+")
# A number that is no part of a clock time, a date or a duration. Opening with a digit makes it fast.
_COUNT = re.compile(
    rb"[0-9](?<![0-9].)(?<![0-9][:.T-].)[0-9]*+"
    rb"(?![:.T-][0-9]| ?(?:[mnu]?s|m|h|secs?|(?:milli)?seconds?|min(?:ute)?s?)(?![a-zA-Z]))"
)
_DIGITS = b"0123456789."
_COUNTED_WORDS, _COUNTED_BYTES = 40, 1_000
_CALL_MARKUP = re.compile(
    r"(?:</(?:[\w-]+:|｜DSML｜)?(?:invoke|function_calls|function|tool_calls?|tool_use|parameter)>"
    r"|<[|｜][^<>]{0,12}(?:tool.calls?.(?:section.)?end|call)[|｜]>)\s*\Z"
)
_TELLING = ("command", "pattern", "file_path", "path", "dir_path", "query", "sql", "url")
# Looking an enum's member up is slow, and these are wanted for every call.
_READ, _EDIT = Role.READ, Role.EDIT
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class TextKind(Enum):
    """The texts of a log that may be shown on request."""

    TITLE = auto()
    # A call's command, file or question, and its result.
    CALL = auto()
    OUTPUT = auto()
    # Of a turn.
    ERROR = auto()
    ANSWER = auto()


class Parser(ABC):
    """Lines in, acts out. It opens nothing, knows field names only, and decodes by allow-list."""

    # It reads what a run printed, which may have plain text from standard error between its records.
    headless = False
    # If not, its acts get the times at which they arrive, where anyone watches.
    timed = True

    def __init__(self) -> None:
        self.info = SessionInfo()
        # Records of a type that the parser has never heard of.
        self.unknown = 0
        # For a host that copies replies between files under their ids: those that this log has counted,
        # and those that another log counts, whose tokens and calls are left out here.
        self.replies: set[str] = set()
        self.inherited: Container[str] = ()

    @abstractmethod
    def read(self, line: bytes, number: int) -> Sequence[Act]:
        """Raises one of `DAMAGE` to skip the line, or `InputError` to refuse the whole log."""

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        """One text of a line that was read back, whole and unmasked; empty if it has none of that kind.

        `key` is a call's, since a line may hold several. It changes no state, and may raise one of `DAMAGE`.
        """
        return ""


class Pending(dict[KeyT, ValueT]):
    """What a parser remembers until its end comes, which it may never do. The oldest make way."""

    def put(self, key: KeyT, value: ValueT) -> None:
        if len(self) >= limits.OPEN_CALLS:
            # Several at once, since finding a dict's first key means passing all that were deleted.
            for oldest in list(islice(self, limits.OPEN_CALLS // 10 + 1)):
                del self[oldest]
        self[key] = value


def decoder(shape: type[DecodedT]) -> Callable[[Any], DecodedT]:
    """A field that `shape` does not name is skipped, and never becomes a value."""
    decode = msgspec.json.Decoder(shape).decode

    def decoded(text: Any) -> DecodedT:
        try:
            return decode(text)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            if (mended := without_lone_surrogates(whole := bytes(text))) is whole:
                raise
            return decode(mended)

    return decoded


def tagged(kind: str, base: type, **fields: Any) -> Any:
    """`base` and `fields`, for records whose `type` is `kind`. A union of these is decoded in one scan."""
    return msgspec.defstruct(base.__name__, fields.items(), bases=(base,), tag=kind, kw_only=True)


def any_of(shapes: Iterable[Any]) -> Any:
    return Union[tuple(shapes)]  # noqa: UP007 - `|` would make a union for each


_decode_fields = decoder(dict[str, Any])


@lru_cache(maxsize=1)
def fields_of(line: bytes) -> dict[str, Any]:
    """For recognising a format: the line as an object, or an empty one."""
    try:
        return _decode_fields(line.removeprefix(b"\xef\xbb\xbf"))
    except DAMAGE:
        return {}


def micros_at(text: str | None) -> int:
    """An ISO time as an act's. 0 if there is none."""
    return round(datetime.fromisoformat(text).timestamp() * 1000) * 1000 if text else 0


def timeout_of(value: object, unit: int) -> int:
    """A declared timeout in microseconds, from whatever the model wrote. `unit` is its own, in those."""
    return int(min(value * unit, _LONGEST_TIMEOUT)) if isinstance(value, int | float) and value > 0 else 0


def ends_in_call_markup(reply: str) -> bool:
    """Whether a reply ends in a call that the model wrote as plain text, so that nothing ran."""
    return _CALL_MARKUP.search(reply[-200:]) is not None and reply.count("```") % 2 == 0


def call_key(id: str, *, prints: bool = False) -> int:
    """A call's key. It tells `text_of` whether the result is a command's output, which its line may not."""
    return hash((id, prints))


def is_key_of(id: str, key: int) -> bool:
    return key in (call_key(id), call_key(id, prints=True))


def telling_argument(arguments: object) -> str:
    """What a call is about, by the names that most tools use. Any other argument may be a file's contents."""
    values = map(arguments.get, _TELLING) if isinstance(arguments, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")


def call_digest(tool: str, arguments: object, cosmetic: Iterable[str] = ()) -> int:
    """Equal for equal arguments, whatever the order of their keys."""
    if cosmetic and isinstance(arguments, dict):
        arguments = arguments.copy()
        for key in cosmetic:
            arguments.pop(key, None)
    return hash((tool, _encode_sorted(arguments)))


def result_digest(result: bytes, role: Role = Role.RUN) -> int:
    """Equal for results that differ only in addresses, durations and clock times. JSON may stay encoded.

    A pattern over all of a long result would take far longer than reading it. So digits are dropped
    throughout, and counts such as "3 failed" are told apart near the end, where summaries stand.
    """
    # Replacing takes far more memory than the text, and one so long is an image or a dump.
    if role is _READ or role is _EDIT or len(result) > limits.MIB:
        return hash(result) or 1
    result = _ADDRESS.sub(b"", result)
    # The end is measured in words, since its length in bytes varies with the durations in it.
    end = result[-_COUNTED_BYTES:]
    words = end.rsplit(b" ", _COUNTED_WORDS)
    counts = _COUNT.findall(end, len(words[0]) if len(words) > _COUNTED_WORDS else 0)
    return hash(result.translate(None, _DIGITS)) ^ (hash(tuple(counts)) & COUNT_BITS) or 1
