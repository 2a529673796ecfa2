"""The current annotation, and the edits that keys, menus and the mouse make to it."""

from collections.abc import Callable
from functools import partial
from statistics import median

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication

from handshape.annotation import edits
from handshape.annotation.document import Document
from handshape.annotation.model import (
    SIGN_FIELDS,
    Annotation,
    Change,
    EditError,
    Field,
    Sign,
    TierRole,
)
from handshape.elan.time_map import FrameTimeMap
from handshape.geometry import Side
from handshape_app.gui.annotator.review import ReviewScope, get_review_key, list_review_annotations, load_review_scope
from handshape_app.gui.annotator.session import AnnotationSession, EditCommand
from handshape_app.gui.inspector import Inspector

NEW_ANNOTATION_SECONDS = 0.3
MIN_SEGMENT_WIDTH = 44  # pixels; the timeline initially zooms in until the median segment is this wide
STROKE_MARGIN_MS = 250  # shown on either side of the selected sign's stroke


class AnnotationEditor(QObject):
    """Edits apply to `current`, an annotation of the hand `side`. Selecting an annotation also selects its frames.

    `current_changed` is emitted when either changes. `hint_emitted` carries the reason why a command did nothing.
    `review_finished` is emitted when the user advances and nothing is pending.
    """

    current_changed = Signal()
    hint_emitted = Signal(str)
    review_finished = Signal()

    def __init__(self, session: AnnotationSession, inspector: Inspector) -> None:
        super().__init__(session)
        self.session, self.player, self._timeline = session, inspector.player, inspector.timeline
        self._undo_stack = inspector.undo_stack
        self.side = session.document.tier_mapping.dominant
        self.least_certain_first = False
        self.scope = load_review_scope()
        self._selected: Annotation | None = None  # as it was when it was selected
        self._current_frames: tuple[int, int] | None = None  # first and last, inclusive
        self._requested_position: tuple[float, Side | None, Field] | None = None
        self._requested_frame = 0  # where `select_at` left the cursor
        self._is_own_action = False  # while true, cursor moves and edits come from this editor
        self.player.frame_changed.connect(self._select_under_cursor)
        self.player.playing_changed.connect(self._select_under_cursor)
        session.edited.connect(self._select_edited)
        session.suggestions_updated.connect(self.start_review)

    @property
    def document(self) -> Document:
        return self.session.document

    @property
    def time_map(self) -> FrameTimeMap:
        return self.session.time_map

    @property
    def current(self) -> Annotation | None:
        """The selected annotation. In a sign it may be an empty slot, which is not in the document."""
        if (selected := self._selected) and selected.sign:
            return self.session.get_slot(selected.sign, selected.role)
        annotation = selected and self.document.annotations.get(selected.id)
        return annotation if annotation and self.session.is_visible(annotation) else None

    @property
    def sign(self) -> Sign | None:
        return self._selected.sign if self._selected else None

    @property
    def manual_selection(self) -> tuple[int, int] | None:
        """The first and last frame of the timeline's selection, unless that is the current annotation's."""
        return None if self._timeline.selection == self._current_frames else self._timeline.selection

    @property
    def _cursor_ms(self) -> int:
        return self.time_map.frame_to_ms(self.player.frame_index)

    def find_annotation_at(self, side: Side, time_ms: float) -> Annotation | None:
        if self.document.is_by_sign:
            if (sign := self.document.find_sign(time_ms, side)) is None:
                return None
            start, end = self.session.get_slots(sign, side)
            return start if time_ms < end.start else end
        return next(
            filter(self.session.is_visible, self.document.find_overlapping(side, time_ms, time_ms + 1e-6)), None
        )

    def select(self, annotation: Annotation | None, seek: bool = True) -> None:
        """Make `annotation` the current one and, if `seek`, show its key frame."""
        self._selected, self.side = annotation, annotation.side if annotation else self.side
        interval = self.sign or annotation
        frames = self.time_map.get_frame_range(interval.start, interval.end) if interval else range(0)
        self._current_frames = (frames[0], frames[-1]) if frames else None
        self._timeline.select(self._current_frames)
        if annotation and frames and seek:
            summary = self.session.features.summarize(annotation) if self.session.features else None
            self.show_frame(summary.key_frame if summary else frames[len(frames) // 2 if self.sign else 0])
            if self.sign:
                self._zoom_to_stroke(self.sign)
        self.current_changed.emit()

    def activate_side(self, side: Side) -> None:
        """Switch to a hand, and select its annotation in the same sign or under the cursor."""
        if (current := self.current) and current.sign and current.sign.get_parent(side):
            self.select(self.session.get_slot(current.sign, TierRole(side, current.field)))
            return
        self.side, selection = side, self.manual_selection
        self.select(self.find_annotation_at(side, self._cursor_ms), seek=False)
        if selection:
            self._timeline.select(selection)

    def start_review(self) -> None:
        """Select the first pending annotation, unless the user has already moved or selected something."""
        position, self._requested_position = self._requested_position, None
        if position and self.player.frame_index == self._requested_frame:
            self.select_at(*position)
            return
        if self.current or self.player.playing or self.player.frame_index or self._timeline.selection:
            return
        self._zoom_to_segments()
        self.select(self._find_next_pending(None))
        if self.current is None and self.document.is_by_sign and self.document.signs:
            self.select_sign(self.document.signs[0])

    def select_at(self, time_ms: float, side: Side | None = None, field: Field = Field.START) -> None:
        """Select the sign's `field`, or the segment, at `time_ms`. `side` defaults to the dominant hand."""
        self._zoom_to_segments()
        self.show_frame(self.time_map.ms_to_frame(time_ms))
        if self.document.is_by_sign and (sign := self.document.find_sign(time_ms, side)):
            role = TierRole(
                side or self.document.get_dominant_side(sign), field if field in SIGN_FIELDS else Field.START
            )
            self.select(self.session.get_slot(sign, role))
        else:
            self.side = side or self.side
            self.select(self.find_annotation_at(self.side, time_ms))
        if self.session.features is None:  # the key frame is not known yet
            self._requested_position = time_ms, side, field
            self._requested_frame = self.player.frame_index

    def select_next_flagged(self) -> None:
        """Select the next annotation that departs from the lexicon."""
        flagged = list(filter(self.session.is_flagged, self.session.get_all_visible_annotations()))
        if flagged:
            index = flagged.index(current) + 1 if (current := self.current) and current in flagged else 0
            self.select(flagged[index % len(flagged)])
        else:
            self.hint_emitted.emit("Nothing in this file departs from the lexicon.")

    def select_sign(self, sign: Sign) -> None:
        """Select the start handshape of the sign's dominant hand."""
        self.select(self.session.get_slot(sign, TierRole(self.document.get_dominant_side(sign), Field.START)))

    def list_review_annotations(self) -> list[Annotation]:
        return list_review_annotations(self.session, self.scope)

    def set_scope(self, scope: ReviewScope) -> None:
        self.scope = scope
        self.current_changed.emit()

    def select_adjacent(self, direction: int) -> None:
        """Select the hand's next (`direction` 1) or previous (-1) annotation."""
        time_ms = self.current.start if self.current else self._cursor_ms - direction / 2
        if self.document.is_by_sign:
            annotations = [slot for sign in self.document.signs for slot in self.session.get_slots(sign, self.side)]
        else:
            annotations = self.session.get_visible_annotations(self.side)
        if candidates := [annotation for annotation in annotations if (annotation.start - time_ms) * direction > 0]:
            self.select(candidates[0 if direction > 0 else -1])

    def select_next_pending(self, direction: int = 1) -> None:
        """Select the next (`direction` 1) or previous (-1) annotation without a label, on either hand."""
        if annotation := self._find_next_pending(self.current, direction):
            self.select(annotation)
        else:
            self.hint_emitted.emit("No other annotation is pending.")

    def set_uncertainty_order(self, enabled: bool) -> None:
        self.least_certain_first = enabled
        self.select(self._find_next_pending(None) or self.current)

    def accept_suggestion(self) -> None:
        if (annotation := self.current) and annotation.guesses:
            self.set_label(annotation.top_label)
        elif annotation and annotation.is_pending:
            self.hint_emitted.emit("There is no suggested label to accept. Type a handshape's name.")
        elif following := self._find_next_pending(annotation):
            self.select(following)
        else:
            self._finish_review()

    def accept_sign(self) -> None:
        """Confirm every suggestion of the current sign, as one undo step, and advance."""
        if self.document.blind:
            self.hint_emitted.emit("There are no suggestions in blind mode.")
        else:
            self._edit_sign("accept the sign", lambda sign, _: edits.accept_sign(self.document, sign))

    def copy_from_start(self) -> None:
        self._edit_sign("same as start", lambda _, annotation: edits.copy_from_start(self.document, annotation))

    def copy_from_other_hand(self) -> None:
        self._edit_sign(
            "same as the other hand", lambda _, annotation: edits.copy_from_other_hand(self.document, annotation)
        )

    def set_feature(self, field: Field, value: str) -> None:
        """Set a feature of the active hand in the current sign. An empty `value` clears it."""
        if sign := self.sign:
            role = TierRole(self.side, field)
            self.push_edit(field.title.lower(), lambda: edits.set_sign_label(self.document, sign, role, value))

    def add_feature_tiers(self) -> None:
        """Show the feature tiers, and fill them from the confirmed handshapes."""
        self.document.add_feature_tiers()
        self.push_edit("fill the features", lambda: edits.fill_features(self.document))
        self.session.changed.emit()

    def accept_ranked_label(self, rank: int) -> bool:
        """Confirm the suggested label of the zero-based `rank`. Returns whether there is one."""
        scores = self.session.get_label_scores(self.current) if self.current else ()
        if rank < len(scores):
            self.set_label(scores[rank].label)
        return rank < len(scores)

    def set_label(self, label: str) -> None:
        """Label the manual selection, or else the current annotation, and advance if that was pending."""
        if self.manual_selection or self.current is None:
            self.create(label)
        else:
            self._edit_and_advance("label", partial(self._plan_label, label))

    def delete(self) -> None:
        self._edit_and_advance("delete", partial(self._plan_label, ""))

    def create(self, label: str = "") -> None:
        """Annotate the manual selection, or else `NEW_ANNOTATION_SECONDS` from the cursor."""
        default_frames = self.player.frame_index, self.player.time_to_frame(self.player.time + NEW_ANNOTATION_SECONDS)
        frames = self.manual_selection or default_frames
        self.push_edit(
            "create", lambda: edits.create_annotation(self.document, self.time_map, self.side, *frames, label)
        )

    def trim(self, first_frame: int | None = None, last_frame: int | None = None) -> None:
        self._edit_current(
            "trim",
            lambda annotation: edits.trim_annotation(self.document, self.time_map, annotation, first_frame, last_frame),
        )

    def shift_boundaries(self, start_offset: int = 0, end_offset: int = 0) -> None:
        """Move the start or the end by a number of frames, and show the frame there."""
        if (annotation := self.current) and (frames := self.time_map.get_frame_range(annotation.start, annotation.end)):
            self.trim(
                frames[0] + start_offset if start_offset else None, frames[-1] + end_offset if end_offset else None
            )
            if self._current_frames:
                self.show_frame(self._current_frames[1 if end_offset else 0])

    def fit_to_selection(self) -> None:
        if self.manual_selection:
            self.trim(*self.manual_selection)
        else:
            self.hint_emitted.emit("Select some frames first, by dragging with Shift.")

    def move(self, frame_offset: int) -> None:
        self._edit_current(
            "move", lambda annotation: edits.move_annotation(self.document, self.time_map, annotation, frame_offset)
        )

    def move_to_other_hand(self) -> None:
        self._edit_current("move to the other hand", partial(edits.move_to_other_hand, self.document))

    def split(self) -> None:
        frame_index = self.player.frame_index
        self._edit_current(
            "split", lambda annotation: edits.split_annotation(self.document, self.time_map, annotation, frame_index)
        )

    def merge(self) -> None:
        def plan_merge(annotation: Annotation) -> Change:
            others = self.session.get_visible_annotations(annotation.side)
            if (following := next((other for other in others if other.start > annotation.start), None)) is None:
                raise EditError("There is no later annotation to merge with.")
            return edits.merge_annotations(self.document, annotation, following)

        self._edit_current("merge", plan_merge)

    def restore_dismissed(self) -> None:
        """Allow suggestions again in the intervals where the user deleted something."""
        annotations = self.document.annotations.values()
        dismissed = tuple(annotation for annotation in annotations if annotation.is_dismissed)
        self.push_edit("suggest again", lambda: Change(dismissed))
        self.session.update_suggestions()

    def push_edit(self, name: str, plan_change: Callable[[], Change]) -> bool:
        """Apply a change as the undo step `name`. If planning it raises `EditError`, emit a hint and return False."""
        try:
            change = plan_change()
        except EditError as error:
            self.hint_emitted.emit(str(error))
            return False
        if change:
            self._is_own_action = True
            self._undo_stack.push(EditCommand(name, {self.session: change}))
            self._is_own_action = False
        return True

    def show_frame(self, frame_index: int) -> None:
        """Move the cursor without changing the current annotation."""
        was_own_action, self._is_own_action = self._is_own_action, True
        self.player.seek(frame_index)
        self._is_own_action = was_own_action

    def _plan_label(self, label: str, annotation: Annotation) -> Change:
        """Plan to set the label of `annotation`, which may be an empty slot. An empty `label` deletes it."""
        if annotation.sign:
            return edits.set_sign_label(self.document, annotation.sign, annotation.role, label)
        if label:
            return edits.set_label(self.document, [annotation], label)
        return edits.delete_annotations(self.document, [annotation])

    def _edit_current(self, name: str, plan_change: Callable[[Annotation], Change]) -> bool:
        if self.current is None:
            self.hint_emitted.emit("Select an annotation first.")
            return False
        return self.push_edit(name, partial(plan_change, self.current))

    def _edit_and_advance(self, name: str, plan_change: Callable[[Annotation], Change]) -> None:
        annotation = self.current
        if self._edit_current(name, plan_change) and annotation and annotation.is_pending:
            self._advance(annotation)

    def _edit_sign(self, name: str, plan_change: Callable[[Sign, Annotation], Change]) -> None:
        if (annotation := self.current) is None or (sign := annotation.sign) is None:
            self.hint_emitted.emit("Select a handshape of a sign first. Signs come from a gloss tier.")
        elif self.push_edit(name, partial(plan_change, sign, annotation)):
            self._advance(annotation)

    def _advance(self, edited: Annotation) -> None:
        if following := self._find_next_pending(edited):
            self.select(following)
        else:
            self._finish_review()

    def _finish_review(self) -> None:
        if not any(annotation.is_pending for annotation in self.list_review_annotations()):
            self.hint_emitted.emit("Nothing is pending in this file.")
            if self.session.features or self.document.blind:  # otherwise suggestions are still to come
                self.review_finished.emit()

    def _zoom_to_segments(self) -> None:
        axis, segments = self._timeline.axis, self.session.get_all_visible_annotations()
        if segments and not self.document.is_by_sign:
            median_seconds = median(segment.end - segment.start for segment in segments) / 1000 + 0.01
            axis.zoom(max(1.0, MIN_SEGMENT_WIDTH / median_seconds * axis.visible_seconds / axis.width), axis.start)

    def _zoom_to_stroke(self, sign: Sign) -> None:
        """Fill the timeline with the sign's stroke and the boundary between its start and end annotations."""
        start_ms, end_ms, middle_ms = sign.start, sign.end, (sign.start + sign.end) // 2
        if self.session.features and (stroke := self.session.features.get_stroke(sign)):
            start_ms, end_ms = self.time_map.frame_to_ms(stroke.start), self.time_map.frame_to_ms(stroke.stop)
        bounds_ms = min(start_ms, middle_ms) - STROKE_MARGIN_MS, max(end_ms, middle_ms) + STROKE_MARGIN_MS
        self._timeline.axis.set_range(*map(self.time_map.ms_to_media_seconds, bounds_ms))

    def _find_next_pending(self, after: Annotation | None, direction: int = 1) -> Annotation | None:
        """Return the pending annotation that follows `after` in review order, which wraps around."""
        get_key = partial(get_review_key, self.session, least_certain_first=self.least_certain_first)
        annotations = self.list_review_annotations()
        pending = [annotation for annotation in annotations if annotation.is_pending and annotation != after]
        is_skipping = after is not None and after == self.current and after.is_pending
        # Every new example changes the margins, so after a decision the smallest margin overall comes next.
        if after and (is_skipping or not self.least_certain_first):
            key = get_key(after)
            ahead = [other for other in pending if (get_key(other) > key if direction > 0 else get_key(other) < key)]
            pending = ahead or pending
        return (min if direction > 0 else max)(pending, key=get_key, default=None)

    def _select_edited(self, change: Change) -> None:
        """Select the first annotation that `change` added. After undo or redo, also seek to it."""
        if self.document.is_by_sign:
            if not self._is_own_action and (first := next(iter(change.added or change.removed), None)) and first.sign:
                role = TierRole(first.side, Field.START) if first.is_feature else first.role
                self.select(self.session.get_slot(first.sign, role))
            return
        visible = filter(self.session.is_visible, change.added)
        edited = next((annotation for annotation in visible if annotation.is_pending or annotation.label), None)
        self.select(edited, seek=not self._is_own_action)

    def _select_under_cursor(self) -> None:
        is_selecting = self.manual_selection or Qt.KeyboardModifier.ShiftModifier in QGuiApplication.keyboardModifiers()
        if self._is_own_action or self.player.playing or is_selecting:
            return
        frames = self._current_frames
        if self.current and frames and frames[0] <= self.player.frame_index <= frames[1]:
            return
        if annotation := self.find_annotation_at(self.side, self._cursor_ms):
            self.select(annotation, seek=False)
