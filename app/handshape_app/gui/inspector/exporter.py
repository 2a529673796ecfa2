"""Exports the tables of frames and of signs, an overlay video and PNG images from the inspector."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QMessageBox, QScrollArea, QWidget

from handshape.errors import HandshapeError
from handshape.media import Media, iter_frames_without_warning
from handshape.results.overlay import Layer, draw_overlays, write_overlay
from handshape.results.state import FrameState
from handshape.results.table import TableWriter, open_table
from handshape.results.track import Track
from handshape.signs.table import write_sign_table
from handshape.storage.files import atomic_write
from handshape_app.gui.common.icons import array_to_qimage
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.common.widgets import ask_for_file, make_action
from handshape_app.gui.inspector.progress import ProgressIndicator

if TYPE_CHECKING:
    from handshape_app.gui.inspector.page import Inspector

FILE_TYPES = {".csv": "Tables", ".mp4": "Videos", ".png": "Images"}
EXPORT_PIXEL_RATIO = 2  # device pixels per logical pixel
Writer = Callable[[Path, BackgroundTask], None]


def _iterate_states(track: Track, task: BackgroundTask) -> Iterator[FrameState]:
    for state in track:
        task.report_progress(state.frame, len(track))
        yield state


def _write_table(track: Track, is_retracked: bool, path: Path, task: BackgroundTask) -> None:
    with open_table(path) as file:
        table = TableWriter(file, track.settings)
        for state in _iterate_states(track, task):
            table.write(track.path, state, is_retracked)


def _write_overlay(
    media: Media, track: Track, show_labels: bool, layers: frozenset[Layer], path: Path, task: BackgroundTask
) -> None:
    states, frames = _iterate_states(track, task), iter_frames_without_warning(media)
    write_overlay(path, states, frames, track.settings.affsam, show_labels, layers)


def _write_image(image: QImage, path: Path, task: BackgroundTask) -> None:
    with atomic_write(path) as partial_path:
        if not image.save(str(partial_path)):
            raise HandshapeError(f"{path}: cannot be written")


def _render_widget(widget: QWidget) -> QImage:
    image = QImage(widget.size() * EXPORT_PIXEL_RATIO, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(EXPORT_PIXEL_RATIO)
    image.fill(widget.palette().base().color())
    with QPainter(image) as painter:
        widget.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
    return image


class TrackExporter(QObject):
    """Writes files atomically in the background, one at a time. `menu_actions` lists its actions."""

    def __init__(self, page: "Inspector") -> None:
        super().__init__(page)
        self._page, self.progress = page, ProgressIndicator()
        self._task: BackgroundTask | None = None
        self.table_action = make_action(page, "The table…", self._export_table)
        self.signs_action = make_action(page, "The signs…", self._export_signs)
        self.overlay_action = make_action(page, "An overlay video…", self._export_overlay)
        self.frame_action = make_action(page, "An image of this frame…", self._export_frame)
        timeline = make_action(
            page, "An image of the timeline…", lambda: self._export_widget("timeline", page.timeline)
        )
        panel = make_action(page, "An image of the panel…", self._export_panel)
        self.menu_actions = [
            self.table_action,
            self.signs_action,
            self.overlay_action,
            self.frame_action,
            timeline,
            panel,
        ]

    @property
    def busy(self) -> bool:
        return bool(self._task and self._task.running)

    def refresh(self) -> None:
        page = self._page
        for action in self.menu_actions:
            action.setEnabled(not self.busy)
        self.table_action.setEnabled(page.tracking.is_up_to_date and not page.blind and not self.busy)
        self.signs_action.setEnabled(
            self.table_action.isEnabled() and page.signs.signs is not None and not page.signs.busy
        )
        self.overlay_action.setEnabled(page.tracking.is_up_to_date and not self.busy)

    def confirm_cancel(self) -> bool:
        question = "An export is still being written. Cancel it?"
        return not self.busy or QMessageBox.question(self._page, "Export", question) == QMessageBox.StandardButton.Yes

    def cancel(self) -> None:
        if self._task:
            self._task.stop()
        self._finish_export("")

    def _export_table(self) -> None:
        if track := self._page.track:
            is_retracked = self._page.tracking.corrections.overrides_settings(self._page.app_state.settings)
            self._prompt_for_path("", ".csv", partial(_write_table, track, is_retracked))

    def _export_signs(self) -> None:
        files = [(self._page.media.path, self._page.signs.signs or [])]
        self._prompt_for_path(" signs", ".csv", lambda path, _: write_sign_table(path, files, overwrite=True))

    def _export_overlay(self) -> None:
        page = self._page
        if page.track:
            write = partial(_write_overlay, page.media, page.track, not page.blind, page.app_state.layers.enabled)
            self._prompt_for_path(" overlay", ".mp4", write)

    def _export_frame(self) -> None:
        page = self._page
        if frame := page.player.displayed_frame:
            state, model = page.state, page.tracking.settings.affsam
            image = draw_overlays(frame.picture, state, model, not page.blind, page.layers) if state else frame.picture
            self._prompt_for_path(f" frame {frame.index}", ".png", partial(_write_image, array_to_qimage(image)))

    def _export_panel(self) -> None:
        panels = self._page.panels
        panel = panels.currentWidget()
        content = panel.widget() if isinstance(panel, QScrollArea) else None
        self._export_widget(panels.tabText(panels.currentIndex()).lower(), content or panel)

    def _export_widget(self, name: str, widget: QWidget) -> None:
        self._prompt_for_path(f" {name}", ".png", partial(_write_image, _render_widget(widget)))

    def _prompt_for_path(self, stem_suffix: str, suffix: str, write: Writer) -> None:
        video = self._page.media.path
        self._page.player.pause()
        initial_path, name_filter = (
            video.with_name(f"{video.stem}{stem_suffix}{suffix}"),
            f"{FILE_TYPES[suffix]} (*{suffix})",
        )
        ask_for_file(
            self._page, "Export", initial_path, name_filter, partial(self._start_export, write, suffix), saving=True
        )

    def _start_export(self, write: Writer, suffix: str, path: Path) -> None:
        video = self._page.media.path
        if path.suffix.lower() != suffix:
            self._finish_export(f"Nothing was saved: the name must end in {suffix}")
        elif path.exists() and video.exists() and path.samefile(video):
            self._finish_export(f"Nothing was saved: {path.name} is the file that is open")
        else:
            self._task = BackgroundTask(partial(write, path), self, self._task)
            self._task.progress.connect(self.progress.set_progress)
            self._task.done.connect(lambda _: self._finish_export(f"Saved {path}"))
            self._task.failed.connect(lambda message: self._finish_export(f"Nothing was saved: {message}"))
            self.progress.show_message("Exporting", ("Cancel", self.cancel), busy=True)
            self.refresh()

    def _finish_export(self, message: str) -> None:
        self.progress.show_message("")
        self.refresh()
        if message:
            self._page.banner.show_message(message)
