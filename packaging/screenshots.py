"""Makes the manual's images of the window, from the rendered demo clip.

xvfb-run -a -s "-screen 0 1366x800x24" ./dev run python packaging/screenshots.py
"""

import os
import tempfile
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path
from threading import Event, Semaphore

import cv2
import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from handshape import Frame, Settings, open_media
from handshape.results.overlay import Layer
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.theme import apply_theme
from handshape_app.gui.inspector import Inspector
from handshape_app.gui.live.analysis import TrackedFrame
from handshape_app.gui.live.sources import make_demo_source
from handshape_app.gui.shell.main_window import MainWindow
from handshape_resources import DEMO_CLIP_PATH

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
WINDOW_SIZE = 1240, 780
# Times in the demo clip, in seconds.
STILL_TIME, INSPECTOR_TIME, SIGN_TIME, ANIMATION_END_TIME = 15.7, 8.9, 13.9, 16.5
ANIMATION_FRAME_RATE, ANIMATION_SCALE, ANIMATION_QUALITY = 7, 0.58, 30


def wait_until(predicate: Callable[[], object]) -> None:
    loop = QEventLoop()
    while not predicate():
        QTimer.singleShot(10, loop.quit)
        loop.exec()


def grab_image(widget: QWidget) -> np.ndarray:
    """Return the widget's pixels as BGR."""
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)[..., :3].copy()


def save_png(name: str, image: np.ndarray) -> None:
    cv2.imwrite(DOCS_DIRECTORY / name, image, [cv2.IMWRITE_PNG_COMPRESSION, 9])


def capture_live_page(window: MainWindow) -> None:
    """Play the demo in lockstep with the capture, so that no frame is dropped however slow this machine is."""
    live_page, is_displayed = window.live_page, Semaphore()
    images_by_time: dict[float, np.ndarray] = {}

    def iter_frames(_stop: Event) -> Generator[Frame, None, None]:
        for frame in open_media(DEMO_CLIP_PATH).frames():
            is_displayed.acquire()
            yield frame

    live_page.frame_rate_label.hide()  # it would measure the capture
    window.open_source(replace(make_demo_source(), frames=iter_frames))

    def capture_frame(tracked: TrackedFrame) -> None:
        if tracked.frame.time >= len(images_by_time) / ANIMATION_FRAME_RATE:
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            images_by_time[tracked.frame.time] = grab_image(window)
        is_displayed.release()

    assert live_page.pipeline
    live_page.pipeline.frame_tracked.connect(capture_frame)
    wait_until(lambda: max(images_by_time, default=0) > ANIMATION_END_TIME)
    live_page.stop()
    save_png("window.png", next(image for time, image in images_by_time.items() if time >= STILL_TIME))
    animation = cv2.Animation()
    animation.frames = [
        cv2.resize(image, None, fx=ANIMATION_SCALE, fy=ANIMATION_SCALE, interpolation=cv2.INTER_AREA)
        for image in images_by_time.values()
    ]
    durations = np.diff(list(images_by_time), append=max(images_by_time) + 0.5)
    animation.durations = [round(1000 * seconds) for seconds in durations]
    cv2.imwriteanimation(str(DOCS_DIRECTORY / "live.webp"), animation, [cv2.IMWRITE_WEBP_QUALITY, ANIMATION_QUALITY])


def seek_and_wait(inspector: Inspector, seconds: float) -> None:
    inspector.player.seek(frame_index := inspector.player.time_to_frame(seconds))
    wait_until(lambda: inspector.diagnostics.diagnostics and inspector.diagnostics.diagnostics.frame == frame_index)


def capture_inspector(window: MainWindow) -> None:
    inspector = window.open_inspector(open_media(DEMO_CLIP_PATH))
    assert inspector
    wait_until(lambda: inspector.signs.signs is not None)
    seek_and_wait(inspector, INSPECTOR_TIME)
    apply_theme("Dark")
    QApplication.processEvents()
    save_png("inspector.png", grab_image(window))
    apply_theme("Light")
    seek_and_wait(inspector, SIGN_TIME)
    inspector.explorer.copy_buttons[inspector.diagnostics.side].click()
    images = []
    for panel in (inspector.diagnostics.classification_panel, inspector.signs.panel, inspector.explorer):
        inspector.panels.setCurrentWidget(panel)
        QApplication.processEvents()
        images.append(grab_image(inspector.panels))
    save_png("panels.png", np.hstack(images))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {f"XDG_{kind}_HOME": home for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
        application = QApplication([])
        window = MainWindow(AppState(Settings()))
        window.resize(*WINDOW_SIZE)
        window.show()
        window.app_state.layers.set_enabled(Layer.SKELETON, True)
        capture_live_page(window)
        window.app_state.layers.set_enabled(Layer.SKELETON, False)
        capture_inspector(window)
        window.close()
