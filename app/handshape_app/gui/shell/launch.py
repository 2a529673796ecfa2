"""Starts the application."""

import os
import signal
import sys
import threading
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.media import Media, open_media
from handshape_app.console import print_message
from handshape_app.error_log import log_error
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.live.sources import make_camera_source, make_file_source
from handshape_app.gui.shell.main_window import EAF_SUFFIX, MainWindow

SWITCH_INTERVAL_SECONDS = 0.001  # the longest that a background thread holds the GIL against the GUI thread
SIGNAL_POLL_INTERVAL_MS = 200


def create_main_window(document: Media | Path | None, camera: int | Path | None, app_state: AppState) -> MainWindow:
    """Return a window on `document` (media, ELAN file or corpus), or else `camera`, the saved camera or the demo."""
    window = MainWindow(app_state)
    window.show()
    if isinstance(document, Path):
        window.show_inspector()
        QTimer.singleShot(0, window, lambda: window.open_file(document))  # its dialogs need a visible window
    elif document:
        if (inspector := window.open_inspector(document)) and len(document.times) > 1:
            inspector.transport.loop_action.trigger()
            inspector.player.play()
    elif isinstance(camera, Path):
        window.open_source(make_file_source(camera))
    elif camera is None:
        window.live_page.open_camera(demo_if_none=True)
    else:
        window.open_source(make_camera_source(camera))
    window.offer_recovery()
    return window


def install_exception_hooks(window: MainWindow) -> None:
    """The window's error boundary: the banner shows an exception that escapes a slot, and the log its traceback."""

    def show_error(_type: type[BaseException], error: BaseException, _traceback: object) -> None:
        print_message(message := log_error(error))
        QTimer.singleShot(0, window, lambda: window.banner.show_message(message))

    sys.excepthook = show_error
    threading.excepthook = lambda failure: print_message(log_error(failure.exc_value or failure.exc_type()))


def run_application(
    file: Path | None,
    camera: int | Path | None,
    settings: Settings,
    profile_path: Path | None,
    restore_shape_set: bool = False,
    dictionary_path: Path | None = None,
) -> int:
    """Run the window until it closes, and return the exit status.

    Taught examples are saved at `profile_path`. With `restore_shape_set`, the handshape set of the last session
    replaces `settings.shapes`. `dictionary_path` replaces the sign dictionary of the last session.
    """
    # Open the inputs before the window, so that a wrong path is reported in the terminal.
    document = file and (
        Path(os.path.realpath(file, strict=True))
        if file.suffix.lower() == EAF_SUFFIX or file.is_dir()
        else open_media(file)
    )
    if isinstance(camera, Path):
        open_media(camera)
    dictionary_path = dictionary_path and Path(os.path.realpath(dictionary_path, strict=True))
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise HandshapeError("there is no display for the window; `handshape track` needs none")
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    application = QApplication(["handshape"])
    application.setOrganizationName("handshape")
    application.setDesktopFileName("handshape")
    app_state = AppState(settings, profile_path)
    if restore_shape_set:
        app_state.restore_shape_set()
    if dictionary_path:
        app_state.sign_library.base_path = dictionary_path
    window = create_main_window(document, camera, app_state)
    install_exception_hooks(window)

    def handle_signal(signal_number: int, _: object) -> None:
        """Close the window normally, so that a recording is saved. A second signal terminates the process."""
        signal.signal(signal_number, signal.SIG_DFL)
        QTimer.singleShot(0, window, lambda: window.close() and application.exit(128 + signal_number))

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handle_signal)
    # Python runs signal handlers only between bytecodes, and Qt's event loop may execute none.
    signal_timer = QTimer(application, interval=SIGNAL_POLL_INTERVAL_MS)
    signal_timer.timeout.connect(lambda: None)
    signal_timer.start()
    return application.exec()
