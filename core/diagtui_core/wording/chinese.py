"""Chinese: its catalogue, where it takes a space, and where a line of it may break."""

import re
from gettext import GNUTranslations
from pathlib import Path

COMPILED = Path(__file__).with_name("locale") / "zh_CN/LC_MESSAGES/diagtui.mo"

_OPENING, _CLOSING = "（「《【", "，。、；：！？）」》】"
_WIDE = "\u3000-\u9fff\uff00-\uffef"
# A noncharacter, which stands for a space beside a placeholder until the values are known.
_SEAM = "\uffff"
_QUANTITY = r"\d[\d,]* (?:小时|分钟|[天分秒行次个遍项条])"
# Compiled when it is first needed, which in English it never is.
_WORD = rf"[{_OPENING}]*(?:{_QUANTITY}|[^\s{_WIDE}]+|\S)[{_CLOSING}]*|\s+"


def is_chinese(character: str) -> bool:
    """Also its punctuation."""
    return "\u3000" <= character <= "\u9fff" or "\uff00" <= character <= "\uffef"


def words_of(text: str) -> list[str]:
    """What a line may break between: spaces, quantities, Latin words and characters, with punctuation."""
    return re.findall(_WORD, text)


class _Message(str):
    """A translated template. A Latin value is set off from its neighbours by a space, a Chinese one not."""

    def format(self, *args: object, **values: object) -> str:
        template = self.replace(" {", _SEAM + "{").replace("} ", "}" + _SEAM)
        result, *pieces = template.format(*args, **values).split(_SEAM)
        for piece in pieces:
            result += piece if _closes_up(result[-1:], piece[:1]) else f" {piece}"
        return result


def _closes_up(before: str, after: str) -> bool:
    is_punctuated = not {before, after}.isdisjoint(_OPENING + _CLOSING)
    return is_punctuated or (is_chinese(before) and is_chinese(after))


class _Catalogue(GNUTranslations):
    def gettext(self, message: str) -> str:
        # The empty message would bring the catalogue's header.
        return message and _Message(super().gettext(message))

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return _Message(super().ngettext(msgid1, msgid2, n))

    def pgettext(self, context: str, message: str) -> str:
        return _Message(super().pgettext(context, message))


def load_catalogue() -> GNUTranslations:
    with COMPILED.open("rb") as file:
        return _Catalogue(file)
