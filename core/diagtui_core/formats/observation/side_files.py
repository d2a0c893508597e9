"""Reads the JSON files that an investigator supplies beside a run."""

import json
import stat
from pathlib import Path
from typing import TypeVar

import msgspec

from diagtui_core import limits
from diagtui_core.errors import InputError
from diagtui_core.wording.language import _
from diagtui_core.wording.text import labelled, size, strerror, visible

ContentT = TypeVar("ContentT")


def read_side_file(path: Path, role: str, shape: type[ContentT]) -> ContentT:
    try:
        # The file is read again whenever the run is, which a pipe would not allow.
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(_("not a regular file"))
        with path.open("rb") as file:
            data = file.read(limits.SIDE_FILE_BYTES + 1)
        if len(data) > limits.SIDE_FILE_BYTES:
            raise InputError(_("larger than the limit of {limit}").format(limit=size(limits.SIDE_FILE_BYTES)))
        # Given bytes, `json` sees to a byte-order mark and to UTF-16.
        return msgspec.convert(json.loads(data), shape)
    except OSError as error:
        cause = strerror(error) or _("cannot be read")
    except (InputError, msgspec.ValidationError) as error:
        cause = str(error)
    except json.JSONDecodeError as error:
        cause = _("not JSON at line {line}, column {column}").format(line=error.lineno, column=error.colno)
    except UnicodeError:
        cause = _("not UTF-8 text")
    except RecursionError:
        cause = _("nested too deeply")
    except ValueError:
        cause = _("holds an integer too long to read")
    raise InputError(visible(labelled(f"{role} {path}", cause)))
