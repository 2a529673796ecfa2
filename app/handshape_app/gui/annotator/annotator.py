"""Attaches the annotator's parts to an inspector, and detaches them when it closes."""

from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QMainWindow

from handshape.annotation.copies import create_second_coding, remap_tiers
from handshape.annotation.document import Document
from handshape.annotation.metadata import is_suggestion_tier
from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape_app.gui.annotator.corpus_state import CorpusState
from handshape_app.gui.annotator.editor import AnnotationEditor
from handshape_app.gui.annotator.exporter import AnnotationExporter
from handshape_app.gui.annotator.filmstrip import FilmstripRow
from handshape_app.gui.annotator.gallery import Gallery
from handshape_app.gui.annotator.grouping import GalleryItem
from handshape_app.gui.annotator.label_picker import get_typed_text
from handshape_app.gui.annotator.menu import AnnotatorMenu
from handshape_app.gui.annotator.opening import open_document
from handshape_app.gui.annotator.panel import AnnotationPanel
from handshape_app.gui.annotator.save_controller import SaveController
from handshape_app.gui.annotator.session_pool import SessionPool
from handshape_app.gui.annotator.tier_rows import ContextTierRow, HandTierRow
from handshape_app.gui.annotator.tiers_dialog import SIDES, TiersDialog
from handshape_app.gui.common import dialogs
from handshape_app.gui.common.widgets import escape_tooltip
from handshape_app.gui.inspector import Inspector

KEEP_TIMES, START_EMPTY = "Keep the times", "Start empty"


def attach_annotator(
    window: QMainWindow, inspector: Inspector, corpus: CorpusState, path: Path | None
) -> "Annotator | None":
    """Annotate the inspector's video in the ELAN file at `path`, or in the video's sidecar file if `path` is None.

    Returns None if the user cancels, or if the file cannot be opened, which the inspector's banner reports.
    """
    try:
        document = open_document(window, path, inspector.media.path)
    except (OSError, HandshapeError) as error:
        inspector.banner.show_message(f"The annotations cannot be opened. {error}")
        return None
    if document and path is None and document.is_relinked and document.link.file_name:
        inspector.banner.show_message(
            f"{document.path.name} links to {document.link.file_name}, which is missing. Saving links it to this video."
        )
    return Annotator(window, inspector, corpus, document) if document else None


class Annotator(QObject):
    """Owns the sessions, widgets and menu of one annotated video. `session` is that of the inspector's video.

    `file_requested` carries the path of another file to open, and a function to call with its annotator.
    """

    file_requested = Signal(object, object)

    def __init__(self, window: QMainWindow, inspector: Inspector, corpus: CorpusState, document: Document) -> None:
        super().__init__(inspector)
        self.window, self.inspector = window, inspector
        self.saver = SaveController(inspector, inspector.undo_stack)
        self.pool = SessionPool(document, inspector, corpus, self.saver)
        self.session = self.pool.main_session
        self.editor = AnnotationEditor(self.session, inspector)
        self.exporter = AnnotationExporter(self.session, inspector)
        self.panel = AnnotationPanel(self.editor)
        self.gallery: Gallery | None = None
        self.hand_rows = {side: HandTierRow(side, self.editor) for side in SIDES}
        self.context_rows: list[ContextTierRow] = []
        self.filmstrips: dict[Side, FilmstripRow] = {}
        self.menu = menu = AnnotatorMenu(self)
        window.menuBar().insertMenu(window.menuBar().actions()[-1], menu)
        for row_index, row in enumerate(self.hand_rows.values()):
            inspector.timeline.add_row(row, row_index)
            row.label_requested.connect(self.search_labels)
            row.addActions(menu.context_actions)
        self.panel.add_tools(
            [menu.uncertainty_order_action, menu.blind_action], [menu.gallery_action, menu.save_action]
        )
        inspector.add_panel("Annotate", self.panel)
        self._show_document()

        for signal in self.saver.message_emitted, self.pool.failed, self.exporter.message_emitted:
            signal.connect(inspector.banner.show_message)
        self.panel.label_picker.finished.connect(inspector.setFocus)
        self.editor.hint_emitted.connect(lambda: inspector.panels.setCurrentWidget(self.panel))
        self.session.document_replaced.connect(self._show_document)
        self.pool.changed.connect(self._show_save_state)
        inspector.track_changed.connect(self._update_track)
        inspector.blind_changed.connect(self._set_blind)
        inspector.close_guards.append(lambda: self.saver.confirm_unsaved_changes(self.pool.sessions))
        inspector.closing.connect(self._close)
        inspector.installEventFilter(self)
        inspector.setFocus()
        self._update_track()
        self.saver.offer_recovery(self.session)

    def save(self) -> bool:
        """Save this video's file and every other modified one. Returns whether all were saved."""
        others = [session for session in self.pool.sessions[1:] if session.document.modified]
        is_saved = all(map(self.saver.save, [self.session, *others]))
        if is_saved:
            suffix = f" and {dialogs.format_count(len(others), 'other file')}" if others else ""
            self.panel.show_hint(f"Saved {self.session.document.path.name}{suffix}.")
        return is_saved

    def save_if_modified(self) -> bool:
        return not any(session.document.modified for session in self.pool.sessions) or self.save()

    def search_labels(self, text: str = "") -> None:
        self.inspector.panels.setCurrentWidget(self.panel)
        self.panel.label_picker.start_search(text)

    def show_gallery(self) -> Gallery:
        if self.gallery is None:
            self.gallery = Gallery(self.pool, self.inspector.undo_stack, self.save, self.inspector)
            self.gallery.item_activated.connect(self._show_gallery_item)
        self.gallery.show()
        self.gallery.raise_()
        self.gallery.activateWindow()
        return self.gallery

    def choose_tiers(self) -> None:
        document = self.session.document
        dialog = TiersDialog(self.inspector, document.eaf, document.tier_mapping, may_rename=True)
        if dialog.exec() and dialog.tier_mapping != document.tier_mapping and self.save_if_modified():
            renames = dialog.rename_checkbox.isChecked()
            self._switch_document(remap_tiers(self.session.document, dialog.tier_mapping, renames))
            self.saver.offer_recovery(self.session)

    def start_second_coding(self) -> None:
        question = (
            "A second coding is a copy of this file without its handshape labels, in which suggestions are hidden.\n\n"
            "Should the second coder label the same intervals, or find their own?"
        )
        answer = dialogs.ask_question(self.inspector, question, KEEP_TIMES, START_EMPTY, dialogs.CANCEL)
        first_path = self.session.document.path
        default_path = first_path.with_name(f"{first_path.stem} second coding.eaf")
        if answer != dialogs.CANCEL and self.save_if_modified():
            path = dialogs.choose_save_path(self.inspector, "Save the second coding as", default_path, "ELAN files")
            if path:
                self._switch_document(create_second_coding(self.session.document, path, answer == KEEP_TIMES))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A character that no widget consumed selects a suggested label by its rank, or else starts a search."""
        text = get_typed_text(event)
        if text and not (text in "123456789" and self.editor.accept_ranked_label(int(text) - 1)):
            self.search_labels(text.removeprefix("/"))
        return bool(text)

    def _switch_document(self, document: Document) -> None:
        document.save()
        self.inspector.undo_stack.clear()
        self.editor.select(None)
        self.session.replace_document(document)
        self.session.autosaver.discard()

    def _show_document(self) -> None:
        """Show the gloss tiers above the handshape rows, and the file's other tiers below them."""
        document, timeline, mapping = self.session.document, self.inspector.timeline, self.session.document.tier_mapping
        for filmstrip in self.filmstrips.values():
            filmstrip.thumbnails.close()
        for row in *self.context_rows, *self.filmstrips.values():
            timeline.remove_row(row)
        self.filmstrips = {side: FilmstripRow(side, self.editor) for side in SIDES if document.is_by_sign}
        for side, filmstrip in self.filmstrips.items():
            timeline.add_row(filmstrip, timeline.rows.index(self.hand_rows[side]) + 1)
        self.context_rows = [
            ContextTierRow(tier, self.session)
            for tier in document.eaf.tiers.values()
            if tier.entries and not is_suggestion_tier(tier) and tier.name not in mapping.tier_names
        ]
        for row_index, context_row in enumerate(self.context_rows, len(SIDES) + len(self.filmstrips)):
            timeline.add_row(context_row, 0 if context_row.tier.name in mapping.gloss_tiers.values() else row_index)
        self.inspector.set_blind(document.blind)
        if document.is_by_sign:  # for its lexicon; otherwise the directory is read only on request
            self.session.corpus.load_for_file(document.path)
        self.menu.show_document()
        self._show_save_state()

    def _show_save_state(self) -> None:
        is_modified = any(session.document.modified for session in self.pool.sessions)
        path = self.session.document.path
        self.panel.file_label.setText(path.name)
        self.menu.save_action.setIconText("Save •" if is_modified else "Save")
        tooltip = f"Save {path}, which has unsaved changes" if is_modified else f"Save {path}"
        self.menu.save_action.setToolTip(escape_tooltip(tooltip))

    def _update_track(self) -> None:
        """Pass the inspector's track to the session, unless only its labels have changed."""
        track, features = self.inspector.track, self.session.features
        if not (track and features and features.matches_track(track)):
            self.session.set_track(track)

    def _set_blind(self, blind: bool) -> None:
        self.menu.blind_action.setChecked(blind)
        self.session.document.blind = blind
        self.session.rerank()  # the lexicon is empty in blind mode
        self.session.changed.emit()
        self.editor.select(self.editor.current, seek=False)

    def _show_gallery_item(self, item: GalleryItem) -> None:
        annotation = item.annotation
        self.window.activateWindow()
        if item.session is self.session:
            self.editor.select(annotation)
        else:
            position = (annotation.start + annotation.end) / 2, annotation.side, annotation.field
            self.file_requested.emit(item.session.document.path, lambda opened: opened.editor.select_at(*position))

    def _close(self) -> None:
        if self.gallery:
            self.gallery.grid.thumbnails.close()
            self.gallery.close()
        for filmstrip in self.filmstrips.values():
            filmstrip.thumbnails.close()
        self.exporter.close()
        self.pool.close()
        self.window.menuBar().removeAction(self.menu.menuAction())
        self.menu.deleteLater()
