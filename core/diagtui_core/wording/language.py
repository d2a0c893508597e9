"""The language of this process's messages. It is English until `speak` changes it."""

from collections.abc import Mapping
from gettext import NullTranslations

from diagtui_core.wording.chinese import load_catalogue

LANGUAGES = ("zh", "en")

_catalogue = NullTranslations()
_spoken = "en"


def speak(language: str) -> None:
    """Before anything is read: what a reader has put into words stays in those words."""
    global _catalogue, _spoken
    if language not in LANGUAGES:
        raise ValueError(f"{language} is not one of {LANGUAGES}")
    _catalogue = load_catalogue() if language == "zh" else NullTranslations()
    _spoken = language


def language_of_locale(environ: Mapping[str, str]) -> str:
    """Goes by the locale's name, so it need not be installed. LANGUAGE is a list of wishes."""
    locales = next(filter(None, map(environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), "")
    wishes = (name[:2].lower() for name in locales.split(":") if not name[2:3].isalpha())
    return next((wish for wish in wishes if wish in LANGUAGES), "en")


def translator_credit() -> str:
    """Who made the translation, under gettext's usual name. English has none."""
    return "" if _spoken == "en" else _("translator-credits")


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
