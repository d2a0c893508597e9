"""What Chinese text must not hold."""

import re

_HAN, _PUNCTUATION = "\u4e00-\u9fff", "，。、；：！？（）「」"
_FLAWS = re.compile(
    "|".join(
        (
            # Names and codes are English, but no sentence is.
            r"(?<![\w/.-])(?:the|is|was|has|and|of|with|not|in|no|on|for|ago) [a-z]+\b(?![-_])",
            rf"[{_HAN}][A-Za-z0-9]|[A-Za-z0-9][{_HAN}]",
            rf"[{_HAN}][,;:?.](?: |$)|[{_HAN}] \(\w\w",
            rf"[{_PUNCTUATION}] [{_HAN}]|\S [，。、；：！？）」]",
        )
    ),
    re.MULTILINE,
)


def flaws_in(text):
    """English left over, a space that is missing or stray, or Western punctuation."""
    return [line for line in text.splitlines() if _FLAWS.search(line)]


def is_in_chinese(text):
    return re.search(f"[{_HAN}]", text) is not None
