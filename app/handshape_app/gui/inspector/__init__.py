"""The frame-by-frame inspector. `Inspector` documents its extension points."""

from handshape_app.gui.inspector.page import Inspector

__all__ = ["Inspector"]
