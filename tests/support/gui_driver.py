"""Drives the window by simulated mouse and keyboard input."""

import threading
import time

import numpy as np
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit, QMenu

from handshape.results.overlay import HAND_COLORS

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
DEFAULT_TIMEOUT_SECONDS = 15


class FakeCapture:
    """A mock of `cv2.VideoCapture`. It opens once `ready` is set, and returns `images` at 30 frames per second."""

    def __init__(self, images):
        self.images, self.ready, self.released = images, threading.Event(), False
        self.ready.set()

    def isOpened(self):
        return self.ready.wait() and self.images is not None

    def set(self, property_id, value):
        return False

    def read(self):
        time.sleep(1 / 30)
        image = next(self.images, None)
        return image is not None, None if image is None else image[..., ::-1].copy()

    def release(self):
        self.released = True


def wait_until(predicate, timeout_seconds=DEFAULT_TIMEOUT_SECONDS):
    """Process events until `predicate()` is truthy, and return its value."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"{predicate!r} is still false after {timeout_seconds=}"
        QApplication.processEvents()
        time.sleep(0.004)
    return value


def press_keys(window, *keys):
    for key in keys:
        if not window.isActiveWindow():
            window.activateWindow()
            wait_until(window.isActiveWindow)
        QTest.keySequence(window.focusWidget() or window, QKeySequence(key))


def click_button(parent, text):
    """Click the visible button whose text is `text`."""

    def find_buttons():
        return [
            button for button in parent.findChildren(QAbstractButton) if button.text() == text and button.isVisible()
        ]

    (button,) = wait_until(find_buttons)
    wait_until(button.isEnabled)
    QTest.mouseClick(button, LEFT_BUTTON)


def select_menu_item(menu, *texts):
    """Click the items that start with `texts`, in an open menu or starting from a window's menu bar."""
    for text in texts:
        menu = menu if isinstance(menu, QMenu) else menu.menuBar()
        (action,) = (action for action in menu.actions() if action.text().replace("&", "").startswith(text))
        assert action.isEnabled(), text
        QTest.mouseClick(menu, LEFT_BUTTON, NO_MODIFIER, menu.actionGeometry(action).center())
        if text != texts[-1]:
            parent_menu = menu
            menu = wait_until(
                lambda parent_menu=parent_menu: (popup := QApplication.activePopupWidget()) is not parent_menu and popup
            )


def answer_file_dialog(window, path):
    """Enter `path` in the open file dialog."""
    (dialog,) = wait_until(lambda: [dialog for dialog in window.findChildren(QFileDialog) if dialog.isVisible()])
    field = dialog.findChild(QLineEdit)
    field.setText(str(path))
    QTest.keyClick(field, Qt.Key.Key_Return)


def drag_mouse(widget, start, end, modifier=NO_MODIFIER):
    start, end = QPointF(start).toPoint(), QPointF(end).toPoint()
    QTest.mousePress(widget, LEFT_BUTTON, modifier, start)
    for point in ((start + end) / 2, end):
        QTest.mouseMove(widget, point)
    QTest.mouseRelease(widget, LEFT_BUTTON, modifier, end)


def scroll_wheel(widget, point, notches, modifier=NO_MODIFIER):
    delta, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(
        point, widget.mapToGlobal(point), QPoint(), delta, Qt.MouseButton.NoButton, modifier, phase, False
    )
    QApplication.sendEvent(widget, event)


def drop_file(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    for event_type in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(
            window, event_type(QPointF(50, 50), Qt.DropAction.CopyAction, data, LEFT_BUTTON, NO_MODIFIER)
        )


def open_inspector(window, path):
    """Drop `path` on the window, and wait until it is tracked and displayed."""
    before = window.inspector
    drop_file(window, path)
    inspector = wait_until(lambda: window.inspector is not before and window.inspector)
    wait_until(lambda: inspector.tracking.is_up_to_date and inspector.player.displayed_frame)
    return inspector


def wait_for_frame(inspector, frame):
    """Assert that the cursor is at `frame`, wait until it is displayed, and return its image."""
    assert inspector.player.frame_index == frame
    wait_until(lambda: inspector.player.displayed_frame and inspector.player.displayed_frame.index == frame)
    return inspector.canvas.image


def grab_pixels(widget):
    image = widget.grab().toImage()
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)[..., 2::-1].copy()


def find_overlay_x(view, side):
    """Return the median x of the hand's overlay, as a fraction of the view's width."""
    image = grab_pixels(view)
    return np.median(np.nonzero((image == HAND_COLORS[side]).all(2))[1]) / image.shape[1]


def make_indexed_image(index):
    """Return moving noise under eight black or white cells that encode `index`, least significant bit first."""
    image = np.roll(np.random.default_rng(0).integers(0, 255, (121, 161, 3), np.uint8), index, 1)
    image[:30, :160] = np.repeat(255 * (index >> np.arange(8) & 1), 20)[:, None]
    return image


def decode_frame_index(image):
    height, width = image.shape[:2]
    return sum(int(image[height // 8, (2 * bit + 1) * width // 16, 1] > 127) << bit for bit in range(8))
