"""The progress display of a background task."""

from collections.abc import Callable
from time import monotonic

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QToolButton, QWidget

from handshape_app.gui.common.widgets import ButtonSpec, format_time, make_secondary_label

ESTIMATE_DELAY_SECONDS = 3.0  # elapsed time before the remaining time is estimated


class ProgressIndicator(QWidget):
    """A message with an optional progress bar and an optional button."""

    def __init__(self) -> None:
        super().__init__()
        self.label, self.bar, self.button = make_secondary_label(), QProgressBar(), QToolButton()
        self.bar.setTextVisible(False)
        self.bar.setFixedWidth(110)
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(self._run_callback)
        self._callback: Callable[[], object] | None = None
        self.text, self.busy = "", False
        self._first_report: tuple[float, int] | None = None
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 0, 0, 0)
        for widget in (self.label, self.bar, self.button):
            row.addWidget(widget)
        self.show_message("")

    def show_message(self, text: str, button_spec: ButtonSpec | None = None, busy: bool = False) -> None:
        self.text, self.busy, self._first_report = text, busy, None
        self.label.setText(text)
        self.bar.setVisible(busy)
        self.bar.setRange(0, 0)
        name, self._callback = button_spec or ("", None)
        self.button.setText(name)
        self.button.setVisible(bool(button_spec))

    def set_progress(self, done: int, total: int) -> None:
        self.bar.setRange(0, total)
        self.bar.setValue(done)
        if done:
            self._first_report = start_time, initial_done = self._first_report or (monotonic(), done)
            elapsed_seconds = monotonic() - start_time
            text = f"{self.text} {done / total:.0%}"
            if elapsed_seconds > ESTIMATE_DELAY_SECONDS and done > initial_done:
                text += f", {format_time(elapsed_seconds * (total - done) / (done - initial_done), 0)} left"
            self.label.setText(text)

    def _run_callback(self) -> None:
        if self._callback:
            self._callback()
