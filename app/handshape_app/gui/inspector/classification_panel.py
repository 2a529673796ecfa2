"""The classification of one hand: its probabilities, ESRC's class residuals and the nearest examples."""

from PySide6.QtWidgets import QHBoxLayout

from handshape.classification.classifier import Neighbor
from handshape.config.profiles import Profile
from handshape.geometry import Side
from handshape.results.state import HandState
from handshape_app.gui.common.bar_chart import Bar, BarChart
from handshape_app.gui.common.icons import make_shape_pixmap
from handshape_app.gui.common.label_card import LabelCard
from handshape_app.gui.common.tiles import ImageTile
from handshape_app.gui.common.widgets import escape_tooltip, make_plain_label, make_secondary_label
from handshape_app.gui.inspector.hand_tab import HandTab

CLASS_COUNT, NEIGHBOR_COUNT = 5, 5
NEIGHBOR_TILE_SIZE = 56  # pixels
BACKGROUND_TEXT = "no shape"


class ClassificationPanel(HandTab):
    def __init__(self) -> None:
        super().__init__()
        self.card = LabelCard(Side.RIGHT)
        self.residual_chart = BarChart(Side.RIGHT, CLASS_COUNT, (BACKGROUND_TEXT, "0.000"))
        self.neighbor_tiles = [ImageTile("\n", max_size=NEIGHBOR_TILE_SIZE) for _ in range(NEIGHBOR_COUNT)]
        neighbor_layout = QHBoxLayout()
        for tile in self.neighbor_tiles:
            neighbor_layout.addWidget(tile, 1)
        self.content_layout.addWidget(self.card)
        self._add_heading("Class residuals", "this frame alone; shorter is better")
        self.content_layout.addWidget(self.residual_chart)
        self._add_heading("Nearest examples", "by cosine similarity")
        self.content_layout.addLayout(neighbor_layout)
        self.content_layout.addStretch()

    def _add_heading(self, title: str, note: str) -> None:
        self.content_layout.addSpacing(6)
        self.content_layout.addLayout(heading := QHBoxLayout())
        heading.addWidget(make_plain_label(title, bold=True), 1)
        heading.addWidget(make_secondary_label(note))

    def show_classification(
        self, state: HandState, residuals: dict[str, float], neighbors: list[Neighbor], profile: Profile
    ) -> None:
        self.show_content(state)
        self.card.show_state(state, profile)
        self.residual_chart.side, max_residual = state.side, max(residuals.values())
        smallest = list(residuals.items())[:CLASS_COUNT]
        self.residual_chart.show_bars(
            [
                Bar(label or BACKGROUND_TEXT, value / max_residual, f"{value:.3f}", label == smallest[0][0])
                for label, value in smallest
            ]
        )
        for tile, (label, similarity, example_index) in zip(self.neighbor_tiles, neighbors, strict=False):
            caption = f"{label or 'none'}\n{similarity:.2f}"
            if example_index is None:
                tile.show_image(make_shape_pixmap(label, NEIGHBOR_TILE_SIZE).toImage(), caption)
                tile.setToolTip(
                    escape_tooltip(f"A shipped example of {label or BACKGROUND_TEXT}, shown by its shape's icon")
                )
            else:
                tile.show_array(profile.examples[example_index].image, caption)
                tile.setToolTip(
                    escape_tooltip(f"An example of {label} that you taught: {profile.examples[example_index].source}")
                )
