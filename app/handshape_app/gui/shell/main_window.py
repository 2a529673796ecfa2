"""The main window, which switches between the live page and the inspector, and opens files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QMessageBox, QStackedWidget, QVBoxLayout, QWidget

from handshape.errors import HandshapeError
from handshape.media import Media, open_media
from handshape.media.photo import PHOTO_SUFFIXES
from handshape.media.video import VIDEO_SUFFIXES
from handshape_app.gui.annotator import Annotator, CorpusDock, attach_annotator, find_recoverable_files, locate_video
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.icons import make_shape_pixmap
from handshape_app.gui.common.preferences import Preferences
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.common.widgets import MessageBanner, ask_for_file
from handshape_app.gui.inspector import Inspector
from handshape_app.gui.live.page import LivePage
from handshape_app.gui.live.sources import FrameSource
from handshape_app.gui.shell.menus import Menus
from handshape_app.gui.shell.start_page import StartPage

DEFAULT_SIZE = QSize(1280, 760)
EAF_SUFFIX = ".eaf"
FILE_PATTERNS = " ".join(
    f"*{suffix} *{suffix.upper()}" for suffix in sorted({*VIDEO_SUFFIXES, *PHOTO_SUFFIXES, EAF_SUFFIX})
)


class MainWindow(QMainWindow):
    """`inspector` belongs to the open file, and `annotator` to its annotations. Either may be None.

    The camera is open only while `live_page` is visible.
    """

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.setWindowIcon(make_shape_pixmap("5", 128))
        self.app_state, self.preferences = app_state, Preferences()
        self.inspector: Inspector | None = None
        self.annotator: Annotator | None = None
        self._open_task: BackgroundTask | None = None
        self.banner, self.pages = MessageBanner(), QStackedWidget()
        self.live_page, self.start_page = (
            LivePage(app_state, self.preferences),
            StartPage(self.choose_file, self.open_file),
        )
        self.pages.addWidget(self.live_page)
        self.pages.addWidget(self.start_page)
        self.setCentralWidget(central := QWidget())
        column = QVBoxLayout(central)
        column.setContentsMargins(8, 0, 8, 4)
        column.addWidget(self.banner)
        column.addWidget(self.pages, 1)
        self.corpus_dock = CorpusDock(self, self.banner, self._open_annotations)
        self.menus = Menus(self)
        self.live_page.recording_saved.connect(self._inspect_recording)
        app_state.failed.connect(
            lambda message: self.banner.show_message(f"What you taught could not be saved: {message}")
        )
        app_state.sign_library.failed.connect(self.banner.show_message)
        self.resize(self.screen().availableSize().boundedTo(DEFAULT_SIZE))
        self.restoreGeometry(QByteArray.fromBase64(self.preferences.get_string("geometry").encode()))
        self._set_page(self.live_page)

    def open_source(self, source: FrameSource) -> None:
        self._set_page(self.live_page)
        self.live_page.open_source(source)

    def show_live(self) -> None:
        self._set_page(self.live_page)
        self.live_page.resume()

    def show_camera(self) -> None:
        self._set_page(self.live_page)
        self.live_page.open_camera()

    def show_inspector(self) -> None:
        self.live_page.stop()
        self.start_page.show_recent(self.preferences.recent_files)
        self._set_page(self.inspector or self.start_page)

    def choose_file(self, directory: Path | None = None) -> None:
        directory = directory or next((path.parent for path in self.preferences.recent_files), Path.cwd())
        ask_for_file(
            self, "Open", directory, f"Videos, photos and ELAN files ({FILE_PATTERNS});;All files (*)", self.open_file
        )

    def open_file(self, path: Path, message: str = "") -> None:
        """Open `path` in the inspector, with `message` in its banner. If it is unreadable, the open file stays open."""
        path = path.absolute()
        if path.is_dir():
            self.corpus_dock.open_directory(path)
        elif path.suffix.lower() != EAF_SUFFIX or not path.exists():
            self._open_media_in_background(path, partial(self.open_inspector, message=message))
        elif video := locate_video(self, path):
            self._open_media_in_background(video, partial(self._open_annotations, path))

    def offer_recovery(self) -> None:
        if recoverable := find_recoverable_files():
            path, video = recoverable
            resume = partial(self._open_media_in_background, video, partial(self._open_annotations, path))
            self.banner.show_message(f"Annotations of {video.name} were never saved.", ("Open them", resume))

    def open_annotator(self, path: Path | None = None) -> None:
        """Annotate the open video in the ELAN file `path`, which defaults to the one beside the video."""
        if (inspector := self.inspector) and self.annotator is None:
            inspector.player.pause()
            inspector.transport.loop_action.setChecked(False)
            self.annotator = attach_annotator(self, inspector, self.corpus_dock.corpus, path)
            if self.annotator:
                self.corpus_dock.attach(self.annotator)
            self._set_page(inspector)

    def open_inspector(self, media: Media, message: str = "") -> Inspector | None:
        """Show `media` in a new inspector. Returns None if the user keeps the current file open."""
        self.banner.hide()
        if not self.close_file():
            return None
        self.preferences.set_recent_files([media.path.absolute(), *self.preferences.recent_files])
        self.inspector = Inspector(media, self.app_state)
        self.pages.addWidget(self.inspector)
        self.show_inspector()
        if message:
            self.inspector.banner.show_message(message)
        return self.inspector

    def close_file(self) -> bool:
        """Close the inspector's file. Returns False if the user cancels."""
        if self.inspector and not self.inspector.confirm_close():
            return False
        if inspector := self.inspector:
            inspector.shutdown()
            self.inspector = self.annotator = None
            if self.pages.currentWidget() is inspector:
                self.show_inspector()
            self.pages.removeWidget(inspector)
            inspector.deleteLater()
        return True

    def _set_page(self, page: QWidget) -> None:
        self.pages.setCurrentWidget(page)
        self.setWindowTitle(
            f"{page.media.path.name} \N{EN DASH} handshape" if isinstance(page, Inspector) else "handshape"
        )
        self.menus.show_page(page)
        page.setFocus()

    def _open_media_in_background(self, video: Path, on_opened: Callable[[Media], object]) -> None:
        if self._open_task:
            self._open_task.cancel()
        self.banner.show_message(f"Opening {video.name}…")
        self._open_task = BackgroundTask(lambda _: open_media(video), self)
        self._open_task.done.connect(on_opened)
        self._open_task.failed.connect(partial(self._show_open_error, video))

    def _open_annotations(self, path: Path, media: Media) -> None:
        recent = self.preferences.recent_files
        if self.open_inspector(media):
            self.preferences.set_recent_files([path if path.exists() else media.path, *recent])
            self.open_annotator(path)

    def _inspect_recording(self, path: Path) -> None:
        message = f"The recording is saved as {path}"
        if self.pages.currentWidget() is self.live_page and self.live_page.pipeline:
            self.open_file(path, message=message)
        else:  # an error or a page switch ended the recording, and must stay visible
            self.banner.show_message(message, ("Inspect it", partial(self.open_file, path)))

    def _show_open_error(self, path: Path, message: str) -> None:
        if path.exists():
            self.banner.show_message(message)
        else:
            self.preferences.set_recent_files(
                [recent_path for recent_path in self.preferences.recent_files if recent_path != path]
            )
            self.start_page.show_recent(self.preferences.recent_files)
            nearest_directory = next(directory for directory in path.parents if directory.exists())
            message = f"{path} is not there. If it has moved, your work on it will follow it."
            self.banner.show_message(message, ("Find it…", partial(self.choose_file, nearest_directory)))

    def _confirm_profile_saved(self) -> bool:
        """Save the profiles. Returns False if that fails and the user does not discard the changes."""
        try:
            self.app_state.flush()
        except (OSError, HandshapeError) as error:
            buttons = QMessageBox.StandardButton.Discard | QMessageBox.StandardButton.Cancel
            box = QMessageBox(QMessageBox.Icon.Warning, "handshape", "", buttons, self)
            box.setTextFormat(Qt.TextFormat.PlainText)
            box.setText(f"What you taught could not be saved: {error}")
            return box.exec() == QMessageBox.StandardButton.Discard
        return True

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(bool(urls) and urls[0].isLocalFile())

    def dropEvent(self, event: QDropEvent) -> None:
        # A modal dialog opened here would block the drag's source application.
        QTimer.singleShot(0, self, partial(self.open_file, Path(event.mimeData().urls()[0].toLocalFile())))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self.close_file() and self._confirm_profile_saved()):
            event.ignore()
            return
        if self._open_task:
            self._open_task.cancel()
        self.corpus_dock.shutdown()
        self.live_page.shutdown()
        self.preferences.setValue("geometry", bytes(self.saveGeometry().toBase64().data()).decode())
        self.preferences.sync()
        BackgroundTask.wait_for_all()
