"""Every private name of Textual and watchfiles that diagtui relies on. Check these on an upgrade."""

from typing import TYPE_CHECKING

from textual.app import App

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify


class DiscreetApp(App[None]):
    """Keeps an error for the caller to report. Textual would print local variables, which hold records."""

    failure: Exception | None = None

    def _handle_exception(self, error: Exception) -> None:
        # A worker's error comes wrapped.
        self.failure = self.failure or getattr(error, "error", error)
        if self.is_headless:
            super()._handle_exception(error)
        else:
            self.exit()


def folder_notifier(folders: list[str]) -> "RustNotify":
    """The documented backend of watchfiles' `watch`, which unlike it can change its step as it goes."""
    # Loaded here, in the watching thread, so that the first frame does not wait for it.
    from watchfiles._rust_notify import RustNotify

    return RustNotify(
        folders,
        debug=False,
        force_polling=False,
        poll_delay_ms=300,
        recursive=False,
        ignore_permission_denied=True,
    )
