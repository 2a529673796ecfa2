"""Guides the user through teaching a handshape and through signer adaptation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCompleter, QFrame, QHBoxLayout, QLabel, QLineEdit, QProgressBar, QPushButton, QVBoxLayout

from handshape.affsam.adaptation import AdaptationResult
from handshape.config.profiles import ADAPTATION_KEY, Example, Profile, group_examples
from handshape.errors import HandshapeError
from handshape.inventory import MAX_LABEL_LENGTH, SHAPES, validate_label
from handshape.media import Frame
from handshape.results.state import FrameState
from handshape.tracking.example_quality import is_sharp
from handshape.training.examples import evaluate_adaptation_from_examples
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.icons import make_shape_pixmap
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.common.widgets import MessageBanner, make_action, make_plain_label, make_secondary_label
from handshape_app.gui.live.example_collector import ExampleCollector

COUNTDOWN_SECONDS = 1.5  # before capturing starts
ADAPTATION_SHAPES = ("5", "B", "L", "V/2", "Y", "A", "C", "S")
TEACHING_SOURCE, ADAPTATION_SOURCE = "live: taught", "live: adapting"  # values of Example.source
ICON_SIZE = 72


class EnrollmentWizard(QFrame):
    """Visible only during an enrollment. Call `process_frame` on every tracked frame. Results go to `banner`."""

    adaptation_evaluated = Signal(object)

    def __init__(self, app_state: AppState, banner: MessageBanner) -> None:
        super().__init__()
        self.setObjectName("card")
        self._app_state, self._banner = app_state, banner
        self._pending: list[ExampleCollector] = []
        self._completed: list[ExampleCollector] = []
        self._step_count = 0
        self._capture_start_time: float | None = None
        self._on_finished: Callable[[], None] = self.cancel
        self._task: BackgroundTask | None = None
        self.icon_label, self.title_label, self.hint_label = (
            QLabel(),
            make_plain_label(scale=1.3, bold=True),
            make_secondary_label(wrap=True),
        )
        self.icon_label.setFixedSize(ICON_SIZE, ICON_SIZE)
        self.label_edit = QLineEdit(placeholderText="Name", maxLength=MAX_LABEL_LENGTH)
        self.progress_bar = QProgressBar(textVisible=False)
        self.start_button, self.skip_button, self.cancel_button = (
            QPushButton("Start"),
            QPushButton("Skip"),
            QPushButton("Cancel"),
        )
        self.start_button.setDefault(True)
        self.label_edit.textChanged.connect(self._validate_label)
        self.label_edit.returnPressed.connect(self.start_button.click)
        self.start_button.clicked.connect(self._start_teaching)
        self.skip_button.clicked.connect(self._advance_step)
        self.cancel_button.clicked.connect(self.cancel)
        make_action(self, "Cancel", self.cancel, ["Escape"])
        row, text_layout = QHBoxLayout(self), QVBoxLayout()
        for widget in (self.title_label, self.hint_label, self.progress_bar):
            text_layout.addWidget(widget)
        row.addWidget(self.icon_label)
        row.addLayout(text_layout, 1)
        for control in (self.label_edit, self.start_button, self.skip_button, self.cancel_button):
            row.addWidget(control)
        self.hide()

    def prompt_for_label(self) -> None:
        self.cancel()
        completer = QCompleter([*dict.fromkeys((*self._app_state.settings.profile.labels, *SHAPES))], self.label_edit)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.label_edit.setCompleter(completer)
        self._show_step(
            "Teach a shape",
            "Name a new shape or a known one. Then hold it for two seconds.",
            self.label_edit,
            self.start_button,
        )
        self._validate_label()
        self.label_edit.selectAll()
        self.label_edit.setFocus()

    def start_adaptation(self) -> None:
        self._start_capture(ADAPTATION_SHAPES, ADAPTATION_SOURCE, self._estimate_adaptation)

    def cancel(self) -> None:
        self._pending, self._completed = [], []
        if self._task:
            self._task.stop()
        self.hide()

    def process_frame(self, frame: Frame, state: FrameState) -> None:
        if not self._pending:
            return
        collector = self._pending[0]
        if self._capture_start_time is None:
            self._capture_start_time = frame.time + COUNTDOWN_SECONDS
        if frame.time < self._capture_start_time:
            return
        collector.process_frame(frame, state, self._app_state.settings)
        self.progress_bar.setValue(round(100 * collector.progress))
        self.hint_label.setText(
            f"Hold it, with your {collector.side} hand…" if collector.side else "Raise one hand, in clear view."
        )
        if collector.progress == 1:
            self._completed.append(collector)
            self._advance_step()

    def _show_step(self, title: str, hint: str, *controls: object) -> None:
        self._banner.hide()
        self.title_label.setText(title)
        self.hint_label.setText(hint)
        self.progress_bar.setRange(0, 100)
        self.progress_bar.setValue(0)
        for control in (self.label_edit, self.start_button, self.skip_button, self.progress_bar):
            control.setVisible(control in controls)
        self.show()

    def _show_icon(self, label: str) -> None:
        self.icon_label.setPixmap(pixmap := make_shape_pixmap(label, ICON_SIZE, self._app_state.settings.profile))
        self.icon_label.setVisible(not pixmap.isNull())

    def _validate_label(self) -> None:
        label = self._app_state.settings.resolve_label(self.label_edit.text())
        try:
            validate_label(label)
        except HandshapeError:
            self.start_button.setEnabled(False)
        else:
            self.start_button.setEnabled(True)
        self._show_icon(label)

    def _start_teaching(self) -> None:
        self._start_capture(
            [self._app_state.settings.resolve_label(self.label_edit.text())], TEACHING_SOURCE, self._store_examples
        )

    def _start_capture(self, labels: Sequence[str], source: str, on_finished: Callable[[], None]) -> None:
        self.cancel()
        self._pending, self._step_count, self._on_finished = (
            [ExampleCollector(label, source) for label in labels],
            len(labels),
            on_finished,
        )
        self._prompt_for_shape()

    def _prompt_for_shape(self) -> None:
        label, self._capture_start_time = self._pending[0].label, None
        step_text = (
            f"{self._step_count - len(self._pending) + 1} of {self._step_count}:  " if self._step_count > 1 else ""
        )
        hint = f"{SHAPES[label].description}." if label in SHAPES else "Get ready…"
        self._show_step(f"{step_text}Make {label}", hint, self.progress_bar, self._step_count > 1 and self.skip_button)
        self._show_icon(label)

    def _advance_step(self) -> None:
        del self._pending[0]
        (self._prompt_for_shape if self._pending else self._on_finished)()

    def _store_examples(self) -> None:
        (collector,) = self._completed
        if examples := list(filter(is_sharp, collector.examples)):
            self._store_profile(
                self._app_state.profile.with_examples(group_examples(examples)), f"Learned {collector.label}."
            )
        else:
            self.cancel()
            self._banner.show_message(
                f"{collector.label} was not learned: the hand was blurred. Add light, or check the focus."
            )

    def _estimate_adaptation(self) -> None:
        if not self._completed:
            self.cancel()
            self._banner.show_message("Every shape was skipped, so nothing has changed.")
            return
        self._show_step("Adapting…", "", self.progress_bar)
        self.progress_bar.setRange(0, 0)
        self._show_icon("")
        examples = [example for collector in self._completed for example in collector.examples]
        settings = self._app_state.settings
        self._task = BackgroundTask(lambda _: evaluate_adaptation_from_examples(examples, settings), self)
        # A wrongly made handshape still shows the hand's proportions, but must not be stored under that label.
        groups = [group_examples(collector.matching_examples[::2]) for collector in self._completed]
        self._task.done.connect(partial(self._store_adaptation, [example for group in groups for example in group]))
        self._task.failed.connect(self.cancel)
        self._task.failed.connect(self._banner.show_message)

    def _store_adaptation(self, examples: list[Example], result: AdaptationResult) -> None:
        keyed = (replace(example, key=ADAPTATION_KEY) for example in examples if is_sharp(example))
        profile = remove_adaptation(self._app_state.profile).with_examples(keyed)
        self._store_profile(replace(profile, adaptation=result.matrix if result.has_gain else None), result.describe())
        self.adaptation_evaluated.emit(result)

    def _store_profile(self, profile: Profile, message: str) -> None:
        self.cancel()
        change_profile(self._app_state, self._banner, profile, message)


def remove_adaptation(profile: Profile) -> Profile:
    return replace(
        profile.without_examples(example.id for example in profile.examples if example.key == ADAPTATION_KEY),
        adaptation=None,
    )


def change_profile(app_state: AppState, banner: MessageBanner, profile: Profile, message: str) -> None:
    """Apply `profile`, and show `message` with a button that undoes only this change."""
    before = app_state.profile
    old_ids, new_ids = ({example.id for example in version.examples} for version in (before, profile))

    def undo() -> None:
        remaining = app_state.profile.without_examples(new_ids - old_ids)
        restored = remaining.with_examples(example for example in before.examples if example.id not in new_ids)
        app_state.set_profile(replace(restored, adaptation=before.adaptation))

    app_state.set_profile(profile)
    banner.show_message(message, ("Undo", undo))
