"""The language in which this process speaks."""

from gettext import NullTranslations

_catalogue = NullTranslations()


def _(message: str) -> str:
    return _catalogue.gettext(message)


def ngettext(one: str, many: str, count: int) -> str:
    return _catalogue.ngettext(one, many, count)


def pgettext(context: str, message: str) -> str:
    """For an English word that means several things."""
    return _catalogue.pgettext(context, message)


def N_(message: str) -> str:
    """Marks a message that is translated where it is shown."""
    return message
