"""Saves settings: atomically, and with the user's comments and unknown keys left as they are."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import tomlkit

from diagtui.config import parse, read_text
from diagtui_core.errors import InputError
from diagtui_core.wording.language import _
from diagtui_core.wording.text import strerror


def save(path: Path, settings: dict[str, str | bool]) -> None:
    # A link into someone's dotfiles must stay a link.
    target = Path(os.path.realpath(path))
    text = read_text(target)
    # The file may have been broken since it was loaded, and is then not ours to replace.
    parse(text or "", path)
    document = tomlkit.parse(text or "")
    document.update(settings)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("x", encoding="utf-8", newline="") as file:
            file.write(document.as_string())
            file.flush()
            os.fsync(file.fileno())
        if text is not None:
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InputError(_("cannot save {path}: {cause}").format(path=path, cause=strerror(error))) from None
