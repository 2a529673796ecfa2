"""The live page: the video, a panel for each hand, the latest sign and the fingerspelled text."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import monotonic

from PySide6.QtCore import QRectF, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QPainter
from PySide6.QtWidgets import QHBoxLayout, QToolButton, QVBoxLayout, QWidget

from handshape.geometry import Side
from handshape.media.camera import NoCameraError
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.preferences import Preferences
from handshape_app.gui.common.theme import ALERT_COLOR, CANVAS_BACKGROUND
from handshape_app.gui.common.widgets import (
    AutoFitLabel,
    MessageBanner,
    format_time,
    make_action,
    make_card,
    make_secondary_label,
)
from handshape_app.gui.live.adaptation_report import AdaptationReport
from handshape_app.gui.live.analysis import AnalysisOptions, SignEvent, TrackedFrame
from handshape_app.gui.live.enrollment import EnrollmentWizard
from handshape_app.gui.live.fingerspelling import FingerspellingDecoder
from handshape_app.gui.live.frame_rate import FrameRateMeter
from handshape_app.gui.live.hand_panel import HandPanel
from handshape_app.gui.live.pipeline import LivePipeline
from handshape_app.gui.live.recorder import Recorder
from handshape_app.gui.live.sign_enrollment import SignEnrollment
from handshape_app.gui.live.sign_line import SignLine
from handshape_app.gui.live.source_box import SourceBox
from handshape_app.gui.live.sources import FrameSource, make_camera_source, make_demo_source
from handshape_app.gui.playback.video_view import VideoView, draw_caption

PANEL_WIDTH = 400  # pixels
SLOW_SOURCE_SECONDS = 4.0  # without a frame, before SLOW_SOURCE_MESSAGE is shown
SLOW_SOURCE_MESSAGE = (
    "{name} is not responding. Some cameras need a while to start. If it stays so, close other programs "
    "that use it, or plug it in again. You can choose another source or open a file meanwhile."
)
WARM_UP_MESSAGE = "Preparing the tracker. The very first start takes a little longer."
DEMO_FALLBACK_MESSAGE = "No camera was found, so this is the demo clip: a rendered signer, tracked as it plays"


class LiveView(VideoView):
    """A video view with `status_text` at the bottom and `recording_time_text` at the top."""

    status_text = recording_time_text = ""

    def paint_foreground(self, painter: QPainter) -> None:
        area = QRectF(self.rect()).adjusted(10, 10, -10, -10)
        if self.status_text:
            draw_caption(
                painter, self.status_text, (area.bottomLeft() + area.bottomRight()) / 2, CANVAS_BACKGROUND, area
            )
        if self.recording_time_text:
            draw_caption(
                painter, f"● Recording  {self.recording_time_text}", area.topLeft(), ALERT_COLOR.lighter(120), area
            )


class LivePage(QWidget):
    """Tracks one `source` at a time. `recording_saved` carries the path of each finished recording."""

    recording_saved = Signal(Path)

    def __init__(self, app_state: AppState, preferences: Preferences) -> None:
        super().__init__()
        self._app_state, self._preferences = app_state, preferences
        saved_camera = preferences.get_string("camera")
        self.source = self._camera = make_camera_source(int(saved_camera) if saved_camera.isdecimal() else 0)
        self.pipeline: LivePipeline | None = None
        self._recorder: Recorder | None = None
        self._unfinished_recorders: list[Recorder] = []
        self._demo_if_no_camera = False
        self._meter, self._decoder = FrameRateMeter(), FingerspellingDecoder()
        self.view, self.banner, self.source_box = LiveView(), MessageBanner(), SourceBox()
        self.wizard, self.adaptation_report = EnrollmentWizard(app_state, self.banner), AdaptationReport()
        self.sign_enrollment, self.sign_line = SignEnrollment(app_state.sign_library, self.banner), SignLine()
        self.panels = {side: HandPanel(side, app_state) for side in (Side.RIGHT, Side.LEFT)}
        self.transcript_label, self.caption_label, self.frame_rate_label = (
            AutoFitLabel(scale=2, elide_left=True),
            make_secondary_label(),
            make_secondary_label(),
        )
        add_action = partial(make_action, self)
        self.record_action = add_action(
            "Record", self._toggle_recording, ["Ctrl+R"], "record", "Record a clip, and inspect it"
        )
        self.teach_action = add_action(
            "Teach a shape…", partial(self._start_enrollment, self.wizard.prompt_for_label), ["Ctrl+T"], "teach"
        )
        self.teach_sign_action = add_action(
            "Teach a sign…",
            partial(self._start_enrollment, self.sign_enrollment.prompt_for_gloss),
            ["Ctrl+Shift+T"],
            "sign",
        )
        self.adapt_action = add_action(
            "Adapt to me…",
            partial(self._start_enrollment, self.wizard.start_adaptation),
            (),
            "person",
            "Adapt to a new signer, in half a minute",
        )
        self.mirror_action = add_action("Show the camera as in a mirror", lambda: None)
        self.mirror_action.setCheckable(True)
        self.mirror_action.setChecked(True)
        self.copy_action = add_action(
            "Copy", lambda: QGuiApplication.clipboard().setText(self.transcript_label.text().strip()), ["Ctrl+C"]
        )
        self.clear_action = add_action(
            "Clear", self._clear_transcript, ["Backspace"], tooltip="Clear the letters and the sign"
        )
        self.toolbar_actions = [self.record_action, self.teach_action, self.teach_sign_action, self.adapt_action]
        self._build_layout()
        self._watchdog = QTimer(self, interval=250)
        self._watchdog.timeout.connect(self._update_status)
        self.source_box.cameras_listed.connect(self._update_source_caption)
        self.source_box.source_selected.connect(self._select_source)
        self.wizard.adaptation_evaluated.connect(self.adaptation_report.show_result)
        for signal in (
            app_state.changed,
            app_state.layers.changed,
            app_state.sign_library.changed,
            self.sign_enrollment.request_changed,
        ):
            signal.connect(self._update_options)
        self.stop()

    def open_source(self, source: FrameSource, demo_if_no_camera: bool = False) -> None:
        self.stop()
        self.source, self._demo_if_no_camera = source, demo_if_no_camera
        if source.display_mirrored:
            self._camera = source
        self._clear_transcript()
        self.banner.hide()
        self.caption_label.setText(source.name)
        self.source_box.show_source(source)
        self.view.show_message(f"Opening {source.name}…")
        self._meter = FrameRateMeter()
        self._watchdog.start()
        self._app_state.sign_library.load()
        self.pipeline = LivePipeline(source, self._get_options(), self)
        self.pipeline.sign_ended.connect(self._show_sign)
        self.pipeline.frame_tracked.connect(self._show_frame)
        self.pipeline.failed.connect(self._show_error)

    def open_camera(self, demo_if_none: bool = False) -> None:
        """Open the last selected camera. With `demo_if_none`, a missing camera opens the demo clip."""
        self.open_source(self._camera, demo_if_none)

    def resume(self) -> None:
        if self.pipeline is None:
            self.open_source(self.source, self._demo_if_no_camera)

    def stop(self) -> None:
        """Release the source. A running recording is finished and saved."""
        if self._recorder:
            self._toggle_recording()
        if self.pipeline:
            self.pipeline.stop()
            self.pipeline.deleteLater()
            self.pipeline = None
        self._watchdog.stop()
        self._cancel_enrollments()
        self.frame_rate_label.clear()
        self.view.show_message("")
        for action in self.toolbar_actions:
            action.setEnabled(False)
        for panel in self.panels.values():
            panel.clear()

    def shutdown(self) -> None:
        """Stop all background tasks, and block until the recordings are written."""
        self.stop()
        self.source_box.stop()
        for recorder in self._unfinished_recorders:
            recorder.task.cancel()
            recorder.task.wait()

    def _build_layout(self) -> None:
        transcript_layout = QHBoxLayout(transcript_card := make_card())
        transcript_layout.setContentsMargins(14, 6, 8, 6)
        transcript_layout.addWidget(title_label := make_secondary_label("Spelled"))
        self.sign_line.title_label.setMinimumWidth(title_label.sizeHint().width())
        transcript_layout.addSpacing(8)
        transcript_layout.addWidget(self.transcript_label, 1)
        for action in (self.copy_action, self.clear_action):
            transcript_layout.addWidget(button := QToolButton())
            button.setDefaultAction(action)
        left, right, footer = QVBoxLayout(), QVBoxLayout(), QHBoxLayout()
        for widget in (
            self.banner,
            self.wizard,
            self.sign_enrollment,
            self.adaptation_report,
            self.view,
            self.sign_line,
            transcript_card,
        ):
            left.addWidget(widget, widget is self.view)
        for panel in self.panels.values():
            panel.setMinimumWidth(PANEL_WIDTH)
            right.addWidget(panel)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row := QHBoxLayout(), 1)
        column.addLayout(footer)
        row.addLayout(left, 3)
        row.addLayout(right, 1)
        self.caption_label.setMinimumWidth(1)
        footer.addWidget(self.caption_label, 1)
        footer.addWidget(self.frame_rate_label)

    def _update_source_caption(self) -> None:
        if isinstance(self.source.origin, int):
            self.caption_label.setText(self.source_box.currentText())

    def _select_source(self, source: FrameSource) -> None:
        if isinstance(source.origin, int):
            self._preferences.setValue("camera", source.origin)
        self.open_source(source)

    def _show_frame(self, tracked: TrackedFrame) -> None:
        frame, state = tracked.frame, tracked.state
        mirror = self.source.display_mirrored and self.mirror_action.isChecked()
        self.view.status_text = "" if state else WARM_UP_MESSAGE
        self.view.show_image(frame.picture, tracked.overlays, mirror and not self._app_state.settings.mirrored)
        self._meter.record_frame(tracked)
        for action in self.toolbar_actions:
            action.setEnabled(True)
        if state and tracked.letter_state:
            for hand_state in state.states:
                self.panels[hand_state.side].show_state(
                    frame.time, hand_state, tracked.aligned_images.get(hand_state.side)
                )
            self._decoder.update(tracked.letter_state)
            self.transcript_label.setText(self._decoder.text)
            self.wizard.process_frame(frame, state)

    def _update_status(self) -> None:
        is_slow = monotonic() - self._meter.last_frame_time > SLOW_SOURCE_SECONDS
        self.frame_rate_label.setText("" if is_slow else self._meter.text)
        if is_slow:
            self.view.show_message(SLOW_SOURCE_MESSAGE.format(name=self.source_box.currentText()))
        if self._recorder:
            self.view.recording_time_text = format_time(self._recorder.duration_seconds, 0)

    def _show_error(self, message: str, error: Exception) -> None:
        if isinstance(error, NoCameraError) and self._demo_if_no_camera:
            self._open_fallback_source(message)
            return
        self.stop()
        self.view.show_message(message)
        button_specs = ("Try again", self.resume), ("Watch the demo", lambda: self.open_source(make_demo_source()))
        self.banner.show_message(f"There is no video from {self.source_box.currentText()}.", *button_specs)

    def _open_fallback_source(self, cause: str) -> None:
        """Open the first camera if the saved one is no longer listed, and otherwise the demo clip."""
        cameras = self.source_box.cameras or {0: ""}
        if self.source.origin not in cameras:
            self.open_source(make_camera_source(*min(cameras.items())), demo_if_no_camera=True)
            return
        self.open_source(make_demo_source())
        if self.source_box.cameras:
            self.banner.show_message(f"This is the demo clip, because {cause}.", ("Try again", self.open_camera))
        else:
            self.caption_label.setText(DEMO_FALLBACK_MESSAGE)

    def _get_options(self) -> AnalysisOptions:
        app_state = self._app_state
        return AnalysisOptions(
            app_state.settings,
            app_state.layers.visible,
            app_state.sign_library.dictionary,
            self.sign_enrollment.request,
        )

    def _update_options(self) -> None:
        if self.pipeline:
            self.pipeline.options = self._get_options()

    def _show_sign(self, event: SignEvent) -> None:
        if event.entry is None:
            self.sign_line.show_sign(event.sign)
        elif event.request is self.sign_enrollment.request:  # otherwise it was cancelled meanwhile
            self.sign_line.clear()
            self.sign_enrollment.store_entry(event.entry)

    def _start_enrollment(self, start: Callable[[], None]) -> None:
        self._cancel_enrollments()
        start()

    def _cancel_enrollments(self) -> None:
        self.wizard.cancel()
        self.sign_enrollment.cancel()
        self.adaptation_report.hide()

    def _clear_transcript(self) -> None:
        self._decoder = FingerspellingDecoder()
        self.transcript_label.clear()
        self.sign_line.clear()

    def _toggle_recording(self) -> None:
        if self.pipeline is None:
            return
        if self._recorder:
            self.pipeline.frame_callback = None
            self._recorder.finish()
            self._recorder = None
        else:
            self._recorder = recorder = Recorder(self)
            recorder.task.done.connect(partial(self._finish_recording, recorder))
            recorder.task.failed.connect(partial(self._finish_recording, recorder))
            self._unfinished_recorders.append(recorder)
            self.pipeline.frame_callback = recorder.add_frame
        self.record_action.setText("Stop and inspect" if self._recorder else "Record")
        self.view.recording_time_text = format_time(0, 0) if self._recorder else ""

    def _finish_recording(self, recorder: Recorder, path_or_error: Path | str) -> None:
        self._unfinished_recorders.remove(recorder)
        if recorder is self._recorder:
            self._toggle_recording()
        if isinstance(path_or_error, Path):
            self.recording_saved.emit(path_or_error)
        else:
            self.banner.show_message(f"The recording failed: {path_or_error}")
