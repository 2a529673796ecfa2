"""The tab beside the video: the current annotation, its suggested labels, and the label picker."""

from collections.abc import Sequence
from functools import partial
from textwrap import wrap

from PySide6.QtCore import QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from handshape.annotation.model import Annotation, Field
from handshape.annotation.ranking import SUGGESTED_LABEL_COUNT
from handshape.classification.scores import LabelScore
from handshape_app.gui.annotator.editor import AnnotationEditor
from handshape_app.gui.annotator.feature_bar import FeatureBar
from handshape_app.gui.annotator.hand_preview import HandPreview
from handshape_app.gui.annotator.label_picker import LabelPicker, make_shape_icon
from handshape_app.gui.common.theme import ALERT_COLOR, get_muted_color
from handshape_app.gui.common.widgets import escape_menu_text, escape_tooltip, make_plain_label, make_secondary_label

ICON_SIZE, MIN_WIDTH = 50, 490  # pixels
NAME_LINE_LENGTH = 9  # characters under an icon
HINT_DURATION_MS = 5000


def _make_shrinkable(label: QLabel) -> QLabel:
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def _make_unfocusable_button() -> QToolButton:
    button = QToolButton()
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


class AnnotationPanel(QWidget):
    def __init__(self, editor: AnnotationEditor) -> None:
        super().__init__()
        self._editor, self._session = editor, editor.session
        self.setMinimumWidth(MIN_WIDTH)
        self.heading = _make_shrinkable(make_plain_label(scale=1.15, bold=True))
        self.hint_label, self.count_label = _make_shrinkable(make_secondary_label(wrap=True)), make_secondary_label()
        self.lexicon_label = _make_shrinkable(make_plain_label())
        self.file_label = _make_shrinkable(make_secondary_label())
        self.file_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hand_preview, self.feature_bar = HandPreview(editor), FeatureBar(editor)
        self.suggestion_buttons = [self._make_suggestion_button(rank) for rank in range(SUGGESTED_LABEL_COUNT)]
        self.label_picker = LabelPicker(self._session, lambda: editor.side)
        self.label_picker.label_chosen.connect(editor.set_label)
        self._tool_row = QHBoxLayout()
        self._build_layout()
        self._hint_timer = QTimer(self, interval=HINT_DURATION_MS, singleShot=True)
        self._hint_timer.timeout.connect(self.refresh)
        editor.current_changed.connect(self._hint_timer.stop)
        editor.hint_emitted.connect(self.show_hint)
        # Coalesces the signals of one key press into one refresh.
        self._refresh_timer = QTimer(self, interval=0, singleShot=True)
        self._refresh_timer.timeout.connect(self.refresh)
        for signal in editor.current_changed, self._session.changed:
            signal.connect(self._refresh_timer.start)
        self.refresh()

    def add_tools(self, left_actions: Sequence[QAction], right_actions: Sequence[QAction]) -> None:
        """Add buttons at the bottom, on either side of the file's name."""
        for action in *left_actions, *right_actions:
            self._tool_row.addWidget(button := _make_unfocusable_button())
            button.setDefaultAction(action)
        self._tool_row.insertWidget(len(left_actions), self.file_label, 1)

    def show_hint(self, text: str) -> None:
        self.hint_label.setText(text)
        self.hint_label.setForegroundRole(self.palette().ColorRole.Link)
        self._hint_timer.start()

    def refresh(self) -> None:
        current, annotations = self._editor.current, self._editor.list_review_annotations()
        pending_count = sum(annotation.is_pending for annotation in annotations)
        self.count_label.setText(f"{len(annotations) - pending_count:,} decided, {pending_count:,} to go")
        self.heading.setText(self._format_heading(current))
        if not self._hint_timer.isActive():
            self.hint_label.setText(self._get_default_hint(current, pending_count))
            self.hint_label.setForegroundRole(self.palette().ColorRole.PlaceholderText)
        self._show_scores(scores := self._session.get_label_scores(current) if current else ())
        self._show_lexicon_check(current)
        self.feature_bar.refresh()
        self.label_picker.likely_labels = [score.label for score in scores]
        self.label_picker.refresh()

    def _make_suggestion_button(self, rank: int) -> QToolButton:
        button = _make_unfocusable_button()
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        button.setIconSize(QSize(ICON_SIZE, ICON_SIZE))
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        button.clicked.connect(partial(self._editor.accept_ranked_label, rank))
        return button

    def _build_layout(self) -> None:
        heading_row, suggestion_row, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        heading_row.addWidget(self.heading, 1)
        heading_row.addWidget(self.count_label)
        suggestion_row.addWidget(self.hand_preview)
        suggestion_row.addStretch()
        for button in self.suggestion_buttons:
            suggestion_row.addWidget(button, 1, Qt.AlignmentFlag.AlignTop)
        column.setSpacing(4)
        column.addLayout(heading_row)
        column.addWidget(self.hint_label)
        column.addLayout(suggestion_row)
        column.addWidget(self.lexicon_label)
        column.addWidget(self.feature_bar)
        column.addWidget(self.label_picker, 1)
        column.addLayout(self._tool_row)

    def _show_scores(self, scores: Sequence[LabelScore]) -> None:
        for rank, button in enumerate(self.suggestion_buttons):
            button.setVisible(bool(scores))
            button.setEnabled(rank < len(scores))
            label, probability = scores[rank] if rank < len(scores) else ("", 0)
            button.setIcon(self._make_numbered_icon(label, rank + 1) if label else QIcon())
            name = "\n".join(wrap(label, NAME_LINE_LENGTH, max_lines=2, placeholder="…"))
            button.setText(label and f"{escape_menu_text(name)}\n{probability:.0%}")
            button.setAccessibleName(label)
            button.setToolTip(label and escape_tooltip(f"The model suggests {label}. Press {rank + 1} to confirm it."))

    def _show_lexicon_check(self, annotation: Annotation | None) -> None:
        check = annotation and self._session.check_lexicon(annotation)
        self.lexicon_label.setVisible(check is not None)
        if annotation and check:
            text = f"This gloss usually has {check.usual_label}"
            palette = QPalette(self.palette())
            if check.is_flagged:
                text += ", unlike this decision" if annotation.label else ", but the video disagrees"
                palette.setColor(QPalette.ColorRole.WindowText, ALERT_COLOR)
            self.lexicon_label.setPalette(palette)
            self.lexicon_label.setText(f"{text}.")

    def _make_numbered_icon(self, label: str, number: int) -> QIcon:
        """Return the icon of `label`, with the key `number` in its corner."""
        icon = make_shape_icon(label, ICON_SIZE, self._session)
        pixmap = icon.pixmap(QSize(ICON_SIZE, ICON_SIZE), self.devicePixelRatio())
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(get_muted_color(self))
            painter.setBrush(self.palette().window())
            painter.drawRoundedRect(key_rect := QRectF(0.5, 0.5, 15, 16), 3, 3)
            painter.setPen(self.palette().text().color())
            painter.drawText(key_rect, Qt.AlignmentFlag.AlignCenter, str(number))
        return QIcon(pixmap)

    def _format_heading(self, annotation: Annotation | None) -> str:
        side = self._editor.side.capitalize()
        if annotation is None:
            return f"{side} hand: nothing selected"
        if annotation.sign:
            return f"{side} {annotation.field.value}: {annotation.label or '?'} · {annotation.sign.gloss}"
        return f"{side} hand: {'suggestion' if annotation.is_suggestion else annotation.label or 'no label yet'}"

    def _get_default_hint(self, annotation: Annotation | None, pending_count: int) -> str:
        if annotation and annotation.sign and annotation.is_pending:
            first = "Enter accepts, Shift+Enter the whole sign" if annotation.guesses else "Type a name"
            copy = "= copies the start" if annotation.field is Field.END else "+ copies the other hand"
            return f"{first}, {copy}."
        if annotation and annotation.guesses:
            return "Enter accepts, a number picks, Backspace removes."
        if annotation and annotation.label and pending_count:
            return "Type a name and Enter to label it. Enter goes to the next."
        if annotation:
            return "Type a name and Enter to label it."
        if pending_count:
            return "Press Enter to review, or click an annotation."
        if self._session.features is None and not self._session.document.blind:
            return "Suggestions appear when the video is tracked."
        return "Drag along a hand's row, or press Alt+N, to annotate."
