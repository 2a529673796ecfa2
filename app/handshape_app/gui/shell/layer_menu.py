"""The menu that toggles the overlay's layers."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from handshape.results.overlay import Layer
from handshape_app.gui.common.icons import make_icon
from handshape_app.gui.common.layer_selection import LayerSelection
from handshape_app.gui.common.widgets import fill_menu, make_action

LAYER_TITLES_AND_KEYS = {
    Layer.AFFINE_FRAME: ("Affine frame", "F4"),
    Layer.OUTLINE: ("Outline", "F5"),
    Layer.RECONSTRUCTION: ("Reconstruction", "F6"),
    Layer.SKELETON: ("Skeleton", "F7"),
    Layer.CAPTION: ("Caption", "F8"),
}


class LayerMenu(QMenu):
    def __init__(self, selection: LayerSelection, window: QWidget) -> None:
        super().__init__("Layers", window)
        self.setIcon(make_icon("layers"))
        self._selection = selection
        self._hide_action = make_action(
            window, "Hide all layers", lambda: selection.set_hidden(not selection.is_hidden), ["F3"]
        )
        self._layer_actions = {
            layer: make_action(window, title, partial(self._toggle_layer, layer), [key])
            for layer, (title, key) in LAYER_TITLES_AND_KEYS.items()
        }
        for action in (*self._layer_actions.values(), self._hide_action):
            action.setCheckable(True)
        fill_menu(self, [*self._layer_actions.values(), None, self._hide_action])
        selection.changed.connect(self._update_checks)
        self._update_checks()

    def _toggle_layer(self, layer: Layer) -> None:
        self._selection.set_enabled(layer, layer not in self._selection.visible)

    def _update_checks(self) -> None:
        self._hide_action.setChecked(self._selection.is_hidden)
        for layer, action in self._layer_actions.items():
            action.setChecked(layer in self._selection.visible)
