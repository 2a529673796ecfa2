"""Moving through a video, and what the panels show."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from handshape import Frame, Side, Status
from handshape.config.profiles import example_at
from handshape.corrections import revisions
from handshape.intervals import find_true_intervals
from handshape.media.writer import write_video
from handshape_app.gui.inspector import tracking_controller
from handshape_app.gui.playback.timeline import TimelineRow
from support import scenes
from support.gui_driver import (
    LEFT_BUTTON,
    click_button,
    decode_frame_index,
    drag_mouse,
    drop_file,
    grab_pixels,
    make_indexed_image,
    open_inspector,
    press_keys,
    scroll_wheel,
    wait_for_frame,
    wait_until,
)

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


@pytest.fixture(scope="module")
def indexed_video(tmp_path_factory):
    """A video whose frames encode their indices: 40 at 30 frames per second, then 20 at 10."""
    times = np.cumsum([0, *[1 / 30] * 40, *[1 / 10] * 19])
    path = tmp_path_factory.mktemp("counting") / "counting.mp4"
    write_video(path, (Frame(make_indexed_image(n), n, t) for n, t in enumerate(times)))
    return path


def get_frame_center(inspector, frame):
    return inspector.timeline.ruler.get_frames_rect(frame, frame).center()


def open_tab(inspector, title):
    bar = inspector.panels.tabBar()
    (index,) = (index for index in range(bar.count()) if bar.tabText(index) == title)
    QTest.mouseClick(bar, LEFT_BUTTON, pos=bar.tabRect(index).center())


def test_elan_shortcuts_display_the_exact_frame(window, indexed_video, monkeypatch):
    inspector = open_inspector(window, indexed_video)
    monkeypatch.setattr(QInputDialog, "getInt", lambda *_: (45, True))
    for key, frame in (
        ("Ctrl+Left", 0),
        ("Ctrl+Right", 1),
        ("Right", 2),
        ("Shift+Right", 32),
        ("Ctrl+Shift+Right", 33),
        ("Ctrl+Shift+Left", 32),
        ("Ctrl+E", 59),
        ("Right", 59),
        ("Shift+Left", 49),
        ("Ctrl+Left", 48),
        ("Ctrl+B", 0),
        ("Ctrl+G", 45),
    ):
        press_keys(window, key)
        assert decode_frame_index(wait_for_frame(inspector, frame)) == frame, key
    assert (inspector.transport.time_label.text(), inspector.transport.position_label.text()) == (
        "0:01.833",
        "frame 45 of 60",
    )


def test_the_timeline_scrubs_zooms_and_selects(window, indexed_video):
    inspector = open_inspector(window, indexed_video)
    ruler, axis, player = inspector.timeline.ruler, inspector.timeline.axis, inspector.player
    drag_mouse(ruler, get_frame_center(inspector, 55), get_frame_center(inspector, 17))
    assert decode_frame_index(wait_for_frame(inspector, 17)) == 17
    before = get_frame_center(inspector, 45)
    scroll_wheel(ruler, before, 3, CONTROL)
    assert axis.visible_seconds < axis.duration / 2
    assert get_frame_center(inspector, 45).x() == pytest.approx(before.x())
    press_keys(window, "Ctrl+B")
    assert axis.start == 0
    press_keys(window, "Ctrl+0", "Ctrl+=", "Ctrl+-")
    assert axis.visible_seconds == pytest.approx(axis.duration)

    drag_mouse(
        inspector.status_rows[Side.LEFT], get_frame_center(inspector, 20), get_frame_center(inspector, 12), SHIFT
    )
    assert inspector.timeline.selection == (12, 20)
    press_keys(window, "Shift+Space")
    wait_until(lambda: not player.playing)
    assert decode_frame_index(wait_for_frame(inspector, 20)) == 20
    visited = []
    player.frame_changed.connect(visited.append)
    press_keys(window, "Ctrl+L", "Ctrl+Space")
    wait_until(lambda: visited.count(12) > 2)
    press_keys(window, "Space", "Alt+Shift+C")
    assert (player.playing, max(visited) <= 20, inspector.timeline.selection) == (False, True, None)


def test_playback_follows_frame_timestamps_at_any_speed(window, indexed_video, monkeypatch):
    inspector, now = open_inspector(window, indexed_video), [0.0]
    monkeypatch.setattr("handshape_app.gui.playback.player.monotonic", lambda: now[0])
    press_keys(window, "Ctrl+]", "Ctrl+]")
    click_button(inspector, "Play")
    for seconds, frame in zip(np.arange(0.16, 0.9, 0.16), (9, 19, 28, 38, 42), strict=True):
        now[0] = seconds
        wait_until(lambda frame=frame: inspector.player.displayed_frame.index >= frame)
        assert decode_frame_index(inspector.canvas.image) == frame


def test_canvas_zooms_around_the_pointer_and_pans(window, clip_path):
    view = open_inspector(window, clip_path).canvas
    point = QPointF(view.width() * 0.55, view.height() * 0.3)
    under = view.map_to_image(point)
    scroll_wheel(view, point, 6)
    assert view.zoom > 3
    assert (view.map_to_image(point) - under).manhattanLength() < 0.01
    drag_mouse(view, point, point + QPointF(40, 30))
    assert (view.map_to_image(point + QPointF(40, 30)) - under).manhattanLength() < 1
    QTest.mouseDClick(view, LEFT_BUTTON, pos=point.toPoint())
    assert (view.zoom, view.pan) == (1, QPointF())


def test_jumps_seek_to_occlusions_and_uncertain_frames(window, tmp_path):
    write_video(path := tmp_path / "crossing.mp4", scenes.render_crossing_hands().frames)
    inspector = open_inspector(window, path)
    hands, player = inspector.track.hands, inspector.player
    occluded = sorted(
        {start for records in hands.T for start, _ in find_true_intervals(records["status"] == Status.OCCLUDED)} - {0}
    )
    assert len(occluded) > 1
    for key, frame in (("PgDown", occluded[0]), ("PgDown", occluded[1]), ("PgUp", occluded[0])):
        press_keys(window, key)
        assert player.frame_index == frame
    wait_for_frame(inspector, occluded[0])
    assert any(overlay.occluded for overlay in inspector.canvas.overlays)
    press_keys(window, "End", "PgDown")
    assert "No later occlusion" in inspector.transport.position_label.text()

    uncertain = hands.copy()
    uncertain["label"], uncertain["confidences"] = "B", 0.9
    uncertain["label"][7:9, 0], uncertain["confidences"][12, 1] = "", 0.3
    inspector.tracking.displayed_track = replace(inspector.track, hands=uncertain)
    inspector.tracking.changed.emit()
    for key, frame in (("Home", 0), ("Shift+PgDown", 7), ("Shift+PgDown", 12), ("Shift+PgUp", 7)):
        press_keys(window, key)
        assert player.frame_index == frame


def test_video_is_displayed_during_tracking_which_can_be_cancelled(window, clip_path, monkeypatch):
    resume, original_track_frames = threading.Event(), revisions.track_frames

    def track_frames_with_pause(*arguments):
        for state in original_track_frames(*arguments):
            yield state
            assert state.frame < 9 or resume.wait(20)

    monkeypatch.setattr(revisions, "track_frames", track_frames_with_pause)
    monkeypatch.setattr(revisions, "BATCH_FRAMES", 10)
    drop_file(window, clip_path)
    inspector = wait_until(lambda: window.inspector)
    wait_until(lambda: inspector.canvas.overlays)
    assert (inspector.track, len(inspector.tracking.displayed_track), inspector.progress.bar.isVisible()) == (
        None,
        10,
        True,
    )
    press_keys(window, "End")
    wait_for_frame(inspector, inspector.player.last_frame_index)
    assert not inspector.canvas.overlays
    click_button(inspector, "Cancel")
    assert (inspector.tracking.busy, inspector.exporter.table_action.isEnabled()) == (False, False)
    resume.set()
    click_button(inspector, "Track again")
    wait_until(lambda: inspector.track and inspector.canvas.overlays)


def test_truncated_video_shows_its_frames_and_a_warning(window, edge_case_videos):
    inspector = open_inspector(window, edge_case_videos / "truncated_faststart.mp4")
    assert "cut short" in inspector.banner.text
    press_keys(window, "Shift+Right")
    assert decode_frame_index(wait_for_frame(inspector, 30)) == 30
    assert len(inspector.track) > 60


@pytest.mark.parametrize("name", ["rotate_90.mp4", "rotate_180.mp4", "rotate_270.mp4"])
def test_rotated_video_is_displayed_upright(window, edge_case_videos, name):
    drop_file(window, edge_case_videos / name)
    inspector = wait_until(lambda: window.inspector)
    press_keys(window, "Shift+Right")
    image = wait_for_frame(inspector, 30)
    assert (image.shape, decode_frame_index(image)) == ((240, 320, 3), 30)
    assert image[90, 80, 0] > 200 > 50 > image[90, 240, 0]


def test_panels_show_the_fit_and_classification_of_the_current_frame(window, clip_path):
    inspector = open_inspector(window, clip_path)
    diagnostics = inspector.diagnostics
    wait_until(lambda: diagnostics.diagnostics)
    assert "none" in diagnostics.fit_panel.prediction_error_label.text()
    press_keys(window, "Right", "Right", "Right")
    wait_until(lambda: diagnostics.diagnostics.frame == 3)
    fit = diagnostics.fit_panel
    assert all(
        grab_pixels(tile).std() > 10
        for tile in (*fit.tiles.values(), fit.prediction_tile, fit.result_tile, fit.energy_chart, fit.prior_chart)
    )
    np.testing.assert_array_equal(fit.energy_chart.energies, diagnostics.diagnostics.fit.energies)
    # The panel refits the frame forwards, whereas the offline track may have reached it backwards.
    assert fit.energy_chart.energies[-1].sum() == pytest.approx(inspector.track[3].right.hand.energy, rel=0.2)
    np.testing.assert_allclose(fit.prior_chart.prediction[:10], fit.prior_chart.result, atol=0.5)
    open_tab(inspector, "Classification")
    assert (
        diagnostics.classification_panel.residual_chart.bars[0].name
        == diagnostics.classification_panel.card.name_label.text()
        == "L"
    )
    assert diagnostics.classification_panel.neighbor_tiles[0].caption.startswith("L\n")
    click_button(inspector, "Left hand")
    wait_until(lambda: diagnostics.classification_panel.message_label.text() == "The left hand is not in view.")


def test_the_explorers_sliders_move_the_model(window, clip_path, affsam_model):
    inspector = open_inspector(window, clip_path)
    explorer = inspector.explorer
    open_tab(inspector, "Model")
    assert explorer.result_tile.image == explorer.mean_tile.image
    QTest.keyClick(explorer.sliders[1], Qt.Key.Key_Up)
    assert explorer.coefficients[:3] == pytest.approx([0, 0.1 * affsam_model.standard_deviations[1], 0])
    assert explorer.result_tile.image != explorer.mean_tile.image
    click_button(explorer, "As the right hand")
    expected = (inspector.track[0].right.hand.coefficients / affsam_model.standard_deviations).clip(-4, 4)
    np.testing.assert_allclose(explorer.coefficients / affsam_model.standard_deviations, expected, atol=0.01)
    click_button(explorer, "Reset")
    assert explorer.result_tile.image == explorer.mean_tile.image


def test_new_example_reclassifies_the_track_without_tracking(window, clip_path, monkeypatch):
    monkeypatch.setattr(tracking_controller, "DEBOUNCE_MS", 0)
    inspector = open_inspector(window, clip_path)
    monkeypatch.delattr(revisions, "track_frames")
    example = example_at(inspector.canvas.image, inspector.track[0].right.hand.box, Side.RIGHT, "mine")
    window.app_state.set_profile(window.app_state.settings.profile.with_examples([example]))
    wait_until(lambda: set(inspector.track.right["label"]) == {"mine"})


def test_blind_mode_hides_every_label(window, clip_path):
    inspector = open_inspector(window, clip_path)
    open_tab(inspector, "Classification")
    wait_until(lambda: inspector.diagnostics.diagnostics)
    row = inspector.status_rows[Side.RIGHT]
    assert len(np.unique(grab_pixels(row)[13, 100:-2], axis=0)) > 1
    inspector.set_blind(True)
    assert [overlay.caption for overlay in inspector.canvas.overlays] == ["right"]
    assert len(np.unique(grab_pixels(row)[13, 100:-2], axis=0)) == 1
    assert (
        inspector.diagnostics.classification_panel.card.isVisible(),
        inspector.exporter.table_action.isEnabled(),
    ) == (False, False)


def test_added_row_shares_the_axis_and_the_cursor(window, indexed_video):
    class MarkedRow(TimelineRow):
        def paint(self, painter):
            painter.fillRect(self.get_frames_rect(50, 52), Qt.GlobalColor.green)

    inspector = open_inspector(window, indexed_video)
    inspector.timeline.add_row(row := MarkedRow("mine", 20))
    wait_until(lambda: row.width() == inspector.timeline.ruler.width())
    green = np.flatnonzero((grab_pixels(row)[5] == (0, 255, 0)).all(axis=1))
    QTest.mouseClick(row, LEFT_BUTTON, pos=QPoint(int(green.mean()), 5))
    assert decode_frame_index(wait_for_frame(inspector, 51)) == 51
    inspector.timeline.remove_row(row)
    assert not row.isVisible()
