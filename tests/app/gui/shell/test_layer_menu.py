from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF

from handshape import Side
from handshape.results.overlay import DEFAULT_LAYERS, HAND_COLORS, Layer, build_overlays
from handshape_app.gui.live.sources import make_file_source
from support.gui_driver import grab_pixels, open_inspector, press_keys, select_menu_item, wait_until


def test_one_key_hides_all_layers_and_the_selection_is_remembered(open_window, clip_path):
    window = open_window()
    canvas = open_inspector(window, clip_path).canvas
    with_layers = grab_pixels(canvas)
    press_keys(window, "F3")
    assert not (grab_pixels(canvas) == HAND_COLORS[Side.RIGHT]).all(axis=2).any()
    press_keys(window, "F3")
    np.testing.assert_array_equal(grab_pixels(canvas), with_layers)
    select_menu_item(window, "View", "Layers", "Reconstruction")
    assert (grab_pixels(canvas) != with_layers).any(axis=2).sum() > 500
    press_keys(window, "F4", "F3")
    window.close()
    reopened = open_window()
    assert reopened.app_state.layers.visible == DEFAULT_LAYERS ^ {Layer.RECONSTRUCTION, Layer.AFFINE_FRAME}
    reopened.open_source(make_file_source(clip_path))
    (overlay,) = wait_until(lambda: reopened.live_page.view.overlays)
    assert (bool(overlay.reconstruction), len(overlay.affine_frame)) == (True, 0)


def test_skeleton_is_drawn_at_the_keypoints_and_the_caption_avoids_the_hand(window, clip_path, affsam_model):
    inspector = open_inspector(window, clip_path)
    canvas, state = inspector.canvas, inspector.track[0]
    keypoints = np.random.default_rng(0).uniform(20, 140, (21, 3))
    state = state._replace(right=replace(state.right, hand=replace(state.right.hand, keypoints=keypoints)))

    def find_colored_pixels(layer):
        canvas.show_image(canvas.image, build_overlays(canvas.image, state, affsam_model, layers={layer}))
        return (grab_pixels(canvas) == HAND_COLORS[Side.RIGHT]).all(axis=2)

    skeleton_mask = find_colored_pixels(Layer.SKELETON)
    points = [canvas.image_to_view.map(QPointF(x, y)) for x, y, _ in keypoints]
    assert all(skeleton_mask[int(point.y()), int(point.x())] for point in points)
    ys, xs = np.nonzero(skeleton_mask | find_colored_pixels(Layer.OUTLINE))
    caption_mask = find_colored_pixels(Layer.CAPTION)
    assert caption_mask.any()
    assert not caption_mask[ys.min() + 3 : ys.max() - 3, xs.min() + 3 : xs.max() - 3].any()
