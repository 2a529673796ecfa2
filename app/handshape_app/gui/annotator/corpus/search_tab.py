"""Searches the corpus by gloss, handshape, feature, signer or example. A hit opens its file at that sign."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from handshape.annotation.model import FEATURE_FIELDS
from handshape.annotation.sign_records import SignRecord
from handshape.errors import HandshapeError
from handshape_app.gui.annotator.annotator import Annotator
from handshape_app.gui.annotator.corpus.example_search import ExampleHit, FileResult, search_by_example
from handshape_app.gui.annotator.corpus.navigator import CorpusNavigator
from handshape_app.gui.annotator.record_widgets import QueryEdit, RecordTable, make_button
from handshape_app.gui.common.dialogs import format_count
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.common.widgets import format_time, make_secondary_label

MAX_EXAMPLE_HITS = 100
PLACEHOLDERS = {"gloss": "Gloss", "handshape": "Handshape", "feature": "Feature", "signer": "Signer"}
TOOLTIPS = {"gloss": "* stands for any text", "feature": "For example im, or flexion=Curved"}


def _select_record(record: SignRecord, annotator: Annotator) -> None:
    sides = {role.side for role in record.labels}
    side = sides.pop() if len(sides) == 1 else None
    annotator.editor.select_at((record.start + record.end) / 2, side)
    annotator.inspector.setFocus()


def _select_example_hit(example_hit: ExampleHit, annotator: Annotator) -> None:
    hit = example_hit.hit
    time_ms = annotator.session.time_map.frame_to_ms(hit.frames[len(hit.frames) // 2])
    annotator.editor.select_at(time_ms, hit.dominant_hand)
    annotator.inspector.setFocus()


class SearchTab(QWidget):
    def __init__(self, navigator: CorpusNavigator) -> None:
        super().__init__()
        self._navigator = navigator
        self._task: BackgroundTask | None = None
        self._problems: list[str] = []
        self.query_edits = {name: QueryEdit(placeholder) for name, placeholder in PLACEHOLDERS.items()}
        self.example_button = make_button("Find signs like the selected one", self.toggle_example_search)
        self.table = RecordTable(["Sign", "Shapes", "File"], self._format_hit)
        self.summary_label = make_secondary_label(wrap=True)
        grid = QGridLayout(self)
        for index, (name, edit) in enumerate(self.query_edits.items()):
            grid.addWidget(edit, *divmod(index, 2))
            edit.setToolTip(TOOLTIPS.get(name, ""))
            edit.textChanged.connect(self.search)
            edit.returnPressed.connect(partial(self.table.activate_adjacent, 1))
            edit.cancelled.connect(self._release_focus)
        for row, widget in enumerate((self.example_button, self.table, self.summary_label), 2):
            grid.addWidget(widget, row, 0, 1, 2)
        self.table.record_activated.connect(self._open_hit)
        navigator.corpus.loaded.connect(self.search)

    @property
    def busy(self) -> bool:
        return bool(self._task and self._task.running)

    @property
    def _is_blind(self) -> bool:
        return bool(self._navigator.annotator and self._navigator.annotator.session.document.blind)

    def search(self) -> None:
        self.stop()
        query = {name: edit.text().strip() for name, edit in self.query_edits.items()}
        index, hits = self._navigator.corpus.index, []
        try:
            if self._is_blind and (query["handshape"] or query["feature"]):
                raise HandshapeError("Handshapes and features cannot be searched in blind mode.")
            if index and any(query.values()):
                hits = index.search(query["gloss"], query["handshape"], query["feature"], query["signer"])
            self.summary_label.setText(format_count(len(hits), "hit") if any(query.values()) else "")
        except HandshapeError as error:
            self.summary_label.setText(str(error))
        self.table.set_records(hits)

    def toggle_example_search(self) -> None:
        """Search for the sign in the selected frames, or stop a running search."""
        annotator, index = self._navigator.annotator, self._navigator.corpus.index
        if self.busy:
            self.stop()
        elif (
            index
            and annotator
            and (features := annotator.session.features)
            and (selection := annotator.inspector.timeline.selection)
        ):
            self.table.set_records([])
            self._problems = []
            frames, settings = range(selection[0], selection[1] + 1), annotator.session.app_state.settings
            self._task = BackgroundTask(
                partial(search_by_example, features.track, frames, list(index.files), settings), self, self._task
            )
            self._task.partial_result.connect(self._add_example_hits)
            self._task.done.connect(self.stop)
            self._task.failed.connect(self.stop)
            self._task.failed.connect(self.summary_label.setText)
            self.example_button.setText("Stop")
        else:
            self.summary_label.setText("Select a sign in a tracked video first.")

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self.example_button.setText("Find signs like the selected one")

    def _add_example_hits(self, result: FileResult) -> None:
        hits = sorted([*self.table.records, *result.hits], key=lambda example_hit: example_hit.hit.distance)
        self.table.set_records(hits[:MAX_EXAMPLE_HITS])
        if result.problem:
            self._problems.append(result.problem)
        summary = f"Searched {result.file_number:,} of {format_count(result.file_count, 'file')}; most similar first."
        if self._problems:
            summary += f" Skipped {len(self._problems):,}, such as {self._problems[0]}"
        self.summary_label.setText(summary)

    def _format_hit(self, hit: SignRecord | ExampleHit) -> tuple[str, ...]:
        if isinstance(hit, ExampleHit):
            return format_time(hit.hit.start_time, 1), f"distance {hit.hit.distance:.2f}", hit.path.name
        labels = dict.fromkeys(label for role, label in hit.labels.items() if role.field not in FEATURE_FIELDS)
        time_text = format_time(hit.start / 1000, 1)
        return (
            hit.gloss or time_text,
            "" if self._is_blind else ", ".join(labels),
            hit.path.name,
            time_text,
            hit.participant,
        )

    def _open_hit(self, hit: SignRecord | ExampleHit) -> None:
        select = partial(_select_example_hit, hit) if isinstance(hit, ExampleHit) else partial(_select_record, hit)
        self._navigator.open_file(hit.path, select)

    def _release_focus(self) -> None:
        if self._navigator.annotator:
            self._navigator.annotator.inspector.setFocus()
