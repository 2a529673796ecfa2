"""The overlay layers that the user has enabled."""

from PySide6.QtCore import QObject, Signal

from handshape.results.overlay import DEFAULT_LAYERS, Layer
from handshape_app.gui.common.preferences import Preferences


class LayerSelection(QObject):
    """`enabled` is stored in the preferences. `is_hidden` suppresses all layers, and lasts for one session."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        preferences = Preferences()
        self.enabled = frozenset(
            layer for layer in Layer if preferences.get_bool(f"layers/{layer}", layer in DEFAULT_LAYERS)
        )
        self.is_hidden = False

    @property
    def visible(self) -> frozenset[Layer]:
        return frozenset() if self.is_hidden else self.enabled

    def set_enabled(self, layer: Layer, is_enabled: bool) -> None:
        """Enable or disable `layer`. Enabling it also ends `is_hidden`."""
        Preferences().setValue(f"layers/{layer}", is_enabled)
        self.enabled = self.enabled | {layer} if is_enabled else self.enabled - {layer}
        self.set_hidden(self.is_hidden and not is_enabled)

    def set_hidden(self, is_hidden: bool) -> None:
        self.is_hidden = is_hidden
        self.changed.emit()
