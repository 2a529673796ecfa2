"""The combo box that selects the live source."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox

from handshape.media.camera import list_cameras
from handshape_app.gui.common.icons import make_icon
from handshape_app.gui.common.tasks import LatestTaskRunner
from handshape_app.gui.live.sources import FrameSource, make_camera_source, make_demo_source


class SourceBox(QComboBox):
    """Lists the cameras, previously opened files and the demo clip. Opening the popup enumerates the cameras again."""

    source_selected = Signal(object)
    cameras_listed = Signal()

    def __init__(self) -> None:
        super().__init__(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setAccessibleName("Source")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMaximumWidth(280)
        self.cameras: dict[int, str] = {}
        self._sources: list[FrameSource] = []
        self._file_sources: list[FrameSource] = []
        self._current_source = make_demo_source()
        self._runner = LatestTaskRunner(self)
        self._runner.done.connect(self._update_items)
        self.activated.connect(lambda index: self.source_selected.emit(self._sources[index]))
        self._runner.submit(list_cameras)

    def showPopup(self) -> None:
        self._runner.submit(list_cameras)
        super().showPopup()

    def show_source(self, source: FrameSource) -> None:
        self._current_source = source
        if not isinstance(source.origin, int):
            self._file_sources.append(source)
        self._update_items(self.cameras)

    def stop(self) -> None:
        self._runner.stop()

    def _update_items(self, cameras: dict[int, str]) -> None:
        self.cameras = cameras
        camera_sources = [make_camera_source(index, name) for index, name in (cameras or {0: ""}).items()]
        sources = list(dict.fromkeys([*camera_sources, *self._file_sources, self._current_source, make_demo_source()]))
        if [source.name for source in sources] != [source.name for source in self._sources]:
            self.clear()
            for source in sources:
                self.addItem(make_icon("camera" if isinstance(source.origin, int) else "demo"), source.name)
        self._sources = sources
        self.setCurrentIndex(sources.index(self._current_source))
        self.cameras_listed.emit()
