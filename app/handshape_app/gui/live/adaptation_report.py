"""Compares the model's fit before and after signer adaptation."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout

from handshape.affsam.adaptation import AdaptationResult
from handshape_app.gui.common.tiles import ImageTile, render_residual, render_sa_image
from handshape_app.gui.common.widgets import make_plain_label

TILE_SIZE = 84  # pixels
TILE_CAPTIONS = ("SA image", "Model", "Residual")


class AdaptationReport(QFrame):
    """One typical hand's SA image, reconstruction and residual, without and with the adaptation."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title_labels = [make_plain_label(bold=True) for _ in range(2)]
        self.tiles = [[ImageTile(caption, max_size=TILE_SIZE) for caption in TILE_CAPTIONS] for _ in range(2)]
        row = QHBoxLayout(self)
        for title_label, tiles in zip(self.title_labels, self.tiles, strict=True):
            row.addLayout(column := QVBoxLayout())
            row.addSpacing(16)
            column.addWidget(title_label)
            column.addLayout(tile_layout := QHBoxLayout())
            for tile in tiles:
                tile.setFixedSize(tile.sizeHint())
                tile_layout.addWidget(tile)
        row.addStretch()
        row.addWidget(close_button := QPushButton("Close"))
        close_button.clicked.connect(self.hide)
        self.hide()

    def show_result(self, result: AdaptationResult) -> None:
        self.title_labels[0].setText(f"Before: energy {result.energy_before:.4f}")
        self.title_labels[1].setText(f"After: energy {result.energy_after:.4f}{'' if result.has_gain else ', no gain'}")
        for tiles, (aligned_image, reconstruction) in zip(self.tiles, (result.before, result.after), strict=True):
            tiles[0].show_array(render_sa_image(aligned_image))
            tiles[1].show_array(render_sa_image(reconstruction))
            tiles[2].show_array(render_residual(aligned_image - reconstruction))
        self.show()
