"""Exports the confirmed annotations of an open file, saved or not."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from handshape.annotation.annotation_set import AnnotationSet, read_annotation_set
from handshape.annotation.coders import assign_coder_names
from handshape.annotation.crop_export import CropWriter
from handshape.annotation.csv_output import Row
from handshape.annotation.eaf import Eaf
from handshape.annotation.exports import build_annotation_rows, build_sign_rows, build_summary_rows, write_csv
from handshape.annotation.selection import Selection
from handshape.annotation.track_features import TrackFeatures
from handshape.elan.xml_tree import make_unique_name, serialize_xml
from handshape.errors import HandshapeError
from handshape.media import Media
from handshape_app.gui.annotator.session import AnnotationSession
from handshape_app.gui.common import dialogs
from handshape_app.gui.common.dialogs import format_count
from handshape_app.gui.common.tasks import BackgroundTask


def _write_crops(
    annotation_set: AnnotationSet, media: Media, features: TrackFeatures, output_directory: Path, task: BackgroundTask
) -> str:
    """Write a crop of each annotation's key frame, and return a summary."""
    writer, annotation_count = CropWriter(output_directory), len(annotation_set.annotations)
    for done_count, _ in enumerate(writer.write(annotation_set, media, features)):
        task.report_progress(done_count, annotation_count)
    crop_count = writer.finish()
    summary = f"Exported {format_count(crop_count, 'crop')} to {output_directory}."
    if missing_count := annotation_count - crop_count:
        summary += f" The hand was not detected in {format_count(missing_count, 'annotation')}."
    return summary


class AnnotationExporter(QObject):
    """The methods raise `HandshapeError` for the user to see. `message_emitted` carries progress and the outcome."""

    message_emitted = Signal(str)

    def __init__(self, session: AnnotationSession, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._parent = session, parent
        self._task: BackgroundTask | None = None

    def export_annotations(self) -> None:
        self._export_table("annotations", lambda annotation_sets, _: build_annotation_rows(annotation_sets))

    def export_signs(self) -> None:
        if not self._session.document.signs:
            raise HandshapeError("A table of signs needs a gloss tier. Choose one under Tiers.")
        self._export_table("signs", lambda annotation_sets, _: build_sign_rows(annotation_sets))

    def export_summary(self) -> None:
        self._export_table("summary", build_summary_rows)

    def export_crops(self) -> None:
        session, path = self._session, self._session.document.path
        annotation_set, _ = self._read_confirmed(session.document.tier_mapping.participant or None)
        if (features := session.features) is None:
            raise HandshapeError("Crops can be exported once the video is tracked.")
        if self._task and self._task.running:
            raise HandshapeError("Crops are still being exported.")
        if not (
            parent := dialogs.choose_directory(self._parent, "Where to create the directory of crops", path.parent)
        ):
            return
        output_directory = parent / make_unique_name(f"{path.stem} crops", {child.name for child in parent.iterdir()})
        write = partial(_write_crops, annotation_set, session.media, features, output_directory)
        self._task = BackgroundTask(write, self)
        self._task.progress.connect(self._report_progress)
        self._task.done.connect(self.message_emitted.emit)
        self._task.failed.connect(self.message_emitted)

    def close(self) -> None:
        if self._task:
            self._task.stop()

    def _report_progress(self, done_count: int, total_count: int) -> None:
        self.message_emitted.emit(f"Exporting crops: {done_count:,} of {total_count:,}")

    def _read_confirmed(self, participant: str | None = None) -> tuple[AnnotationSet, bool]:
        """Return the confirmed annotations, and whether a hand has several codings."""
        document = self._session.document
        eaf = Eaf(serialize_xml(document.build_xml()), document.path)
        (annotation_set,), has_several_codings = assign_coder_names([read_annotation_set(eaf, Selection(participant))])
        if not annotation_set.annotations:
            raise HandshapeError("Nothing has been decided yet, and suggestions are not exported.")
        return annotation_set, has_several_codings

    def _export_table(self, name: str, build_rows: Callable[[list[AnnotationSet], bool], list[Row]]) -> None:
        annotation_set, has_several_codings = self._read_confirmed()
        default_path = annotation_set.path.with_name(f"{annotation_set.path.stem} {name}.csv")
        if path := dialogs.choose_save_path(self._parent, f"Export the {name}", default_path, "Tables"):
            write_csv(path, rows := build_rows([annotation_set], has_several_codings), overwrite=True)
            self.message_emitted.emit(f"Exported {format_count(len(rows) - 1, 'row')} to {path}.")
