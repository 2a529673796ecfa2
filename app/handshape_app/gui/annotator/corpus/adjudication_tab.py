"""Steps through the disagreements of two codings, and records the adjudicator's choices in the first."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QGridLayout, QSizePolicy, QWidget

from handshape.annotation import edits
from handshape.annotation.comparison import Comparison, Disagreement, compare_codings
from handshape.elan.time_map import format_timecode
from handshape_app.gui.annotator.annotator import Annotator
from handshape_app.gui.annotator.corpus.navigator import CorpusNavigator
from handshape_app.gui.annotator.record_widgets import RecordTable, make_button
from handshape_app.gui.common import dialogs
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.common.widgets import escape_menu_text, make_secondary_label

INTRODUCTION = (
    "Compare the open file or corpus with a second coding. Your choices are written into the open one, "
    "so adjudicate in a copy if you need to keep it as it was coded."
)
NO_LABEL = "none"


class AdjudicationTab(QWidget):
    def __init__(self, navigator: CorpusNavigator) -> None:
        super().__init__()
        self._navigator = navigator
        self._task: BackgroundTask | None = None
        self._resolved: set[Disagreement] = set()
        self.table = RecordTable(["Sign", "First", "Second"], self._format_disagreement)
        self.summary_label = make_secondary_label(INTRODUCTION, wrap=True)
        self.choice_buttons = [make_button("", partial(self.choose, index), f"Alt+{index + 1}") for index in range(2)]
        grid = QGridLayout(self)
        grid.addWidget(make_button("File…", self.choose_file, "Compare the open file with another"), 0, 0)
        grid.addWidget(make_button("Directory…", self.choose_directory, "Compare the corpus with another"), 0, 1)
        grid.addWidget(self.summary_label, 1, 0, 1, 2)
        grid.addWidget(self.table, 2, 0, 1, 2)
        for column, button in enumerate(self.choice_buttons):
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            grid.addWidget(button, 3, column)
        self.table.record_activated.connect(self._open_disagreement)
        self._show_choices(None)

    def choose_file(self) -> None:
        if path := self._navigator.path:
            name, _ = QFileDialog.getOpenFileName(self, "The second coding", str(path.parent), "ELAN files (*.eaf)")
            if name:
                self.compare(path, Path(name))

    def choose_directory(self) -> None:
        first = self._navigator.corpus.directory
        if first and (second := dialogs.choose_directory(self, "The second coding", first.parent)):
            self.compare(first, second)

    def compare(self, first: Path, second: Path) -> None:
        """Compare two files or two directories as they are on disk, after saving the open file."""
        if self._navigator.annotator is None or self._navigator.annotator.save_if_modified():
            self.stop()
            self.summary_label.setText("Comparing…")
            self._task = BackgroundTask(lambda _: compare_codings(first, second), self)
            self._task.done.connect(self._show_comparison)
            self._task.failed.connect(self.summary_label.setText)

    def choose(self, coding_index: int) -> None:
        """Record the label of the first (0) or the second (1) coding, and go to the next disagreement."""
        disagreement, annotator = self.table.current_record, self._navigator.annotator
        if disagreement is None or annotator is None or self._navigator.busy:
            return
        if self._navigator.path != disagreement.first_path:
            self._open_disagreement(disagreement)  # the user must see it before choosing
            return
        label = disagreement.second_label if coding_index else disagreement.first_label
        location = disagreement.side, disagreement.field, disagreement.start, disagreement.end
        if annotator.editor.push_edit(
            "adjudicate", lambda: edits.adjudicate(annotator.session.document, *location, label)
        ):
            self._resolved.add(disagreement)
            self.table.viewport().update()
            if not self.table.activate_adjacent(1):
                annotator.panel.show_hint("That was the last disagreement. Ctrl+S saves.")

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def _show_comparison(self, comparison: Comparison) -> None:
        self._resolved.clear()
        self.table.set_records(comparison.disagreements)
        summary = dialogs.format_count(len(comparison.disagreements), "disagreement") + "."
        if kappa := comparison.kappa:
            interval = "" if kappa.lower is None else f" ({kappa.lower:.2f} to {kappa.upper:.2f})"
            summary += f" Kappa {kappa.value:.2f}{interval}."
        if problems := [*comparison.problems, *comparison.notes]:
            summary += f" {dialogs.format_count(len(problems), 'problem')}, such as: {problems[0]}"
        self.summary_label.setText(summary)
        self._show_choices(None)
        self.table.activate_adjacent(1)

    def _format_disagreement(self, disagreement: Disagreement) -> tuple[str, ...]:
        name = disagreement.gloss or format_timecode(disagreement.start)
        return (
            f"✓ {name}" if disagreement in self._resolved else name,
            disagreement.first_label or NO_LABEL,
            disagreement.second_label or NO_LABEL,
            f"{disagreement.side} hand, {disagreement.field.title.lower()}",
            disagreement.first_path.name,
        )

    def _show_choices(self, disagreement: Disagreement | None) -> None:
        labels = (disagreement.first_label, disagreement.second_label) if disagreement else ("", "")
        for number, (button, label) in enumerate(zip(self.choice_buttons, labels, strict=True), 1):
            button.setVisible(disagreement is not None)
            button.setText(f"Alt+{number}: {escape_menu_text(label or NO_LABEL)}")

    def _open_disagreement(self, disagreement: Disagreement) -> None:
        def select(annotator: Annotator) -> None:
            annotator.editor.select_at(
                (disagreement.start + disagreement.end) / 2, disagreement.side, disagreement.field
            )

        self._show_choices(disagreement)
        self._navigator.open_file(disagreement.first_path, select)
