"""The Annotate menu and its shortcuts, which are ELAN's wherever ELAN has the command."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape_app.gui.annotator.corpus_state import CorpusState
from handshape_app.gui.annotator.corpus_tables import export_corpus_lexicon, import_corpus_lexicon
from handshape_app.gui.annotator.editor import AnnotationEditor
from handshape_app.gui.annotator.inventory_dialogs import InventoryDialog
from handshape_app.gui.annotator.review import SCOPE_KEY, ReviewScope
from handshape_app.gui.common.preferences import ANNOTATOR_LEARNING_KEY, Preferences
from handshape_app.gui.common.widgets import make_action

if TYPE_CHECKING:
    from handshape_app.gui.annotator.annotator import Annotator

FEATURE_TIERS_KEY = "annotator/features"


class Command(NamedTuple):
    text: str
    callback: Callable[[], object]
    shortcuts: Sequence[str] = ()


def _build_label_commands(editor: AnnotationEditor, search_labels: Callable[[], None]) -> list[Command]:
    return [
        Command("Accept and continue", editor.accept_suggestion, ["Return", "Enter"]),
        Command("Accept the whole sign", editor.accept_sign, ["Shift+Return", "Shift+Enter"]),
        Command("Same as start", editor.copy_from_start, ["="]),
        Command("Same as the other hand", editor.copy_from_other_hand, ["+"]),
        Command("Label…", search_labels, ["F2", "Alt+M", "Ctrl+Alt+M"]),
        Command("Delete", editor.delete, ["Backspace", "Del", "Alt+D", "Ctrl+Alt+D"]),
        Command("New annotation", editor.create, ["Alt+N", "Ctrl+Alt+N", "Ins"]),
        Command("Split at the cursor", editor.split, ["Ctrl+K"]),
        Command("Merge with the next", editor.merge, ["Ctrl+M"]),
        Command("Move to the other hand", editor.move_to_other_hand, ["Ctrl+Shift+H"]),
    ]


def _build_timing_commands(editor: AnnotationEditor) -> list[Command]:
    return [
        Command("Start at the cursor", lambda: editor.trim(first_frame=editor.player.frame_index), ["["]),
        Command("End at the cursor", lambda: editor.trim(last_frame=editor.player.frame_index), ["]"]),
        Command("Fit to the selection", editor.fit_to_selection, ["Ctrl+Return"]),
        Command("Start a frame earlier", partial(editor.shift_boundaries, start_offset=-1), ["Ctrl+J"]),
        Command("Start a frame later", partial(editor.shift_boundaries, start_offset=1), ["Ctrl+U"]),
        Command("End a frame earlier", partial(editor.shift_boundaries, end_offset=-1), ["Ctrl+Shift+J"]),
        Command("End a frame later", partial(editor.shift_boundaries, end_offset=1), ["Ctrl+Shift+U"]),
        Command("Move a frame earlier", partial(editor.move, -1), ["Alt+Shift+Left"]),
        Command("Move a frame later", partial(editor.move, 1), ["Alt+Shift+Right"]),
    ]


def _build_navigation_commands(editor: AnnotationEditor) -> list[Command]:
    return [
        Command("Next pending", editor.select_next_pending, ["Down"]),
        Command("Previous pending", partial(editor.select_next_pending, -1), ["Up"]),
        Command("Next that departs from the lexicon", editor.select_next_flagged, ["Ctrl+Shift+F"]),
        Command("Next annotation", partial(editor.select_adjacent, 1), ["Alt+Right"]),
        Command("Previous annotation", partial(editor.select_adjacent, -1), ["Alt+Left"]),
        Command("Select nothing", partial(editor.select, None), ["Esc"]),
        Command("Right hand", partial(editor.activate_side, Side.RIGHT), ["Alt+Up", "Ctrl+Up"]),
        Command("Left hand", partial(editor.activate_side, Side.LEFT), ["Alt+Down", "Ctrl+Down"]),
    ]


class AnnotatorMenu(QMenu):
    """The shortcuts work while the inspector is visible. `context_actions` are for the timeline's context menu."""

    def __init__(self, annotator: "Annotator") -> None:
        super().__init__("&Annotate", annotator.window)
        self._inspector, self._pool, self._editor = annotator.inspector, annotator.pool, annotator.editor
        editor, exporter = annotator.editor, annotator.exporter
        self.save_action, _ = self._add_section(
            self,
            Command("Save", annotator.save, ["Ctrl+S"]),
            Command("Save as…", partial(annotator.saver.save_as, annotator.session), ["Ctrl+Shift+S"]),
        )
        label_actions = self._add_section(self, *_build_label_commands(editor, annotator.search_labels))
        for action in label_actions:
            action.setAutoRepeat(False)  # a held key must not confirm annotations unseen
        timing_actions = self._add_section(self.addMenu("Times"), *_build_timing_commands(editor))
        self.context_actions = [*label_actions, *timing_actions[:3]]
        self._add_section(self.addMenu("Go to"), *_build_navigation_commands(editor))
        self.corpus_menu = self.addMenu("Corpus")
        self.corpus_menu.aboutToShow.connect(self._load_corpus)
        self._add_section(
            self.corpus_menu,
            Command("Inventory…", self._edit_inventory),
            Command("Import a lexicon…", partial(self._run_corpus_command, import_corpus_lexicon)),
            Command("Export the lexicon…", partial(self._run_corpus_command, export_corpus_lexicon)),
        )
        self.gallery_action, *_ = self._add_section(
            self,
            Command("Gallery", annotator.show_gallery, ["Ctrl+Shift+G"]),
            Command("Suggest again where deleted", editor.restore_dismissed),
            Command("Tiers…", annotator.choose_tiers),
            Command("Start a second coding…", annotator.start_second_coding),
        )
        self.addSeparator()
        self._add_scope_menu()
        self.feature_tiers_action = self._add_toggle(
            "Feature tiers", self._set_feature_tiers, "Code selected fingers, flexion, spread and thumb position"
        )
        self.overlay_action = self._add_toggle(
            "Overlay", self._inspector.set_overlay_visible, "Draw the fitted model on the video", "Ctrl+Shift+Y"
        )
        self.uncertainty_order_action = self._add_toggle(
            "Least certain first",
            editor.set_uncertainty_order,
            "Review the suggestions with the smallest margin first",
            "Ctrl+Shift+L",
        )
        self.blind_action = self._add_toggle(
            "Blind", self._inspector.set_blind, "Hide everything that the model suggests", "Ctrl+Shift+B"
        )
        self.learning_action = self._add_toggle(
            "Learn from decisions", self._set_learning, "Add each decision to the profile of this corpus and coder"
        )
        learns = Preferences().get_bool(ANNOTATOR_LEARNING_KEY, True)
        self.learning_action.setChecked(learns)
        self._pool.set_learning_enabled(learns)
        self.addSeparator()
        self._add_section(
            self.addMenu("Export"),
            Command("Signs as a table…", exporter.export_signs),
            Command("Annotations as a table…", exporter.export_annotations),
            Command("Frequency and duration…", exporter.export_summary),
            Command("Labelled crops…", exporter.export_crops),
        )

    def add_corpus_commands(self, *commands: Command) -> None:
        self._add_section(self.corpus_menu, *commands)

    def show_document(self) -> None:
        """Set the toggles for the editor's document."""
        document = self._editor.document
        self.blind_action.setChecked(document.blind)
        # The outline would hide the fingers that are being coded.
        self.overlay_action.setChecked(not document.is_by_sign)
        self._inspector.set_overlay_visible(not document.is_by_sign)
        if document.is_by_sign and Preferences().get_bool(FEATURE_TIERS_KEY, False):
            document.add_feature_tiers()
        with QSignalBlocker(self.feature_tiers_action):
            self.feature_tiers_action.setChecked(document.has_feature_tiers)
        self.feature_tiers_action.setEnabled(document.is_by_sign)
        self.scope_menu.setEnabled(document.is_by_sign)

    def _edit_inventory(self) -> None:
        corpus, document = self._editor.session.corpus, self._editor.document
        if InventoryDialog(self._inspector, document.inventory, corpus.get_directory(document.path)).exec():
            corpus.reload_tables()

    def _load_corpus(self) -> None:
        self._editor.session.corpus.load_for_file(self._editor.document.path)

    def _run_corpus_command(self, command: Callable[[QWidget, CorpusState], str]) -> None:
        self._load_corpus()
        if message := command(self._inspector, self._editor.session.corpus):
            self._inspector.banner.show_message(message)

    def _add_scope_menu(self) -> None:
        self.scope_menu, group = self.addMenu("Review"), QActionGroup(self)
        for scope in ReviewScope:
            action = group.addAction(self.scope_menu.addAction(scope.value, partial(self._set_scope, scope)))
            action.setCheckable(True)
            action.setChecked(scope is self._editor.scope)

    def _set_scope(self, scope: ReviewScope) -> None:
        Preferences().setValue(SCOPE_KEY, scope.name)
        self._editor.set_scope(scope)
        self._editor.session.corpus.update_document(self._editor.document)  # progress depends on the scope

    def _set_feature_tiers(self, enabled: bool) -> None:
        Preferences().setValue(FEATURE_TIERS_KEY, enabled)
        if enabled:
            self._run_reporting_errors(self._editor.add_feature_tiers)
        else:
            self._editor.hint_emitted.emit("This file keeps its feature tiers. Other files will get none.")

    def _add_section(self, menu: QMenu, *commands: Command) -> list[QAction]:
        actions = [
            make_action(self._inspector, text, partial(self._run_reporting_errors, callback), shortcuts)
            for text, callback, shortcuts in commands
        ]
        menu.addSeparator()
        menu.addActions(actions)
        return actions

    def _add_toggle(self, text: str, on_toggled: Callable[[bool], None], tooltip: str, *shortcuts: str) -> QAction:
        action = make_action(self._inspector, text, lambda: None, shortcuts, tooltip=tooltip)
        action.setCheckable(True)
        action.toggled.connect(on_toggled)
        self.addAction(action)
        return action

    def _run_reporting_errors(self, callback: Callable[[], object]) -> None:
        try:
            callback()
        except (OSError, HandshapeError) as error:
            self._inspector.banner.show_message(str(error))

    def _set_learning(self, enabled: bool) -> None:
        Preferences().setValue(ANNOTATOR_LEARNING_KEY, enabled)
        self._pool.set_learning_enabled(enabled)
