import os
import shutil
import signal
import subprocess
import sys
from importlib.metadata import packages_distributions

import cv2
import pytest
from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QMessageBox

from handshape import Box, Settings, Side, open_media
from handshape.annotation.autosave import get_autosave_directory
from handshape.config.profiles import example_at
from handshape_app.cli.commands import window as command
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.preferences import ANNOTATOR_LEARNING_KEY, Preferences
from handshape_app.gui.shell.launch import create_main_window
from handshape_app.gui.shell.shortcuts_dialog import ShortcutsDialog
from support import scenes
from support.annotator_driver import answer_dialogs, type_text
from support.gui_driver import (
    answer_file_dialog,
    click_button,
    drop_file,
    grab_pixels,
    open_inspector,
    press_keys,
    select_menu_item,
    wait_until,
)


def test_a_file_opens_by_dialog_and_again_from_the_recent_ones(open_window, clip_path, tmp_path):
    window, path = open_window(), shutil.copy(clip_path, tmp_path / "<b>&手.mp4")
    click_button(window, "Open")
    answer_file_dialog(window, path)
    wait_until(lambda: window.inspector and window.inspector.canvas.image is not None)
    assert window.windowTitle().startswith("<b>&手.mp4")
    press_keys(window, "Ctrl+W")
    assert (window.inspector, window.start_page.isVisible()) == (None, True)
    click_button(window, "<b>&&手.mp4")
    wait_until(lambda: window.inspector)
    window.close()
    reopened = open_window()
    select_menu_item(reopened, "File", "Open recent", "<b>")
    assert wait_until(lambda: reopened.inspector).media.path == path


def test_a_photo_opens_as_one_frame(window, tmp_path):
    cv2.imwrite(path := tmp_path / "hand.png", scenes.render_static_shape("L").frames[0].picture[..., ::-1])
    inspector = open_inspector(window, path)
    press_keys(window, "Right", "Space")
    wait_until(lambda: not inspector.player.playing)
    assert [overlay.caption for overlay in inspector.canvas.overlays] == ["right: L"]


@pytest.mark.usefixtures("qapp", "_compile_kernels")
def test_the_command_line_opens_a_file_playing_in_a_loop_or_as_a_camera(clip_path):
    parsed = [command.build_parser().parse_args(["--camera", text]).camera for text in ("1", str(clip_path))]
    assert parsed == [1, clip_path]
    window, visited = create_main_window(open_media(clip_path), None, AppState(Settings())), [0]
    window.inspector.player.frame_changed.connect(visited.append)
    wait_until(lambda: visited != sorted(visited))
    window.close()
    window = create_main_window(None, clip_path, AppState(Settings()))
    wait_until(lambda: window.live_page.view.overlays)
    window.close()


@pytest.mark.parametrize(("kept_fraction", "cause"), [(0, "is empty"), (0.5, "cannot be decoded")])
def test_an_unreadable_file_is_explained_and_the_open_one_stays(window, clip_path, tmp_path, kept_fraction, cause):
    inspector, data = open_inspector(window, clip_path), clip_path.read_bytes()
    (path := tmp_path / "bad.mp4").write_bytes(data[: int(kept_fraction * len(data))])
    drop_file(window, path)
    wait_until(lambda: window.banner.text.startswith(f"{path}: {cause}"))
    assert window.inspector is inspector


def test_a_moved_video_is_asked_for_and_keeps_its_pins(window, clip_path, tmp_path):
    path = shutil.copy(clip_path, tmp_path / "before.mp4")
    open_inspector(window, path)
    select_menu_item(window, "Edit", "Mark the right hand absent")
    press_keys(window, "Ctrl+W")
    moved = path.rename(tmp_path / "after.mp4")
    select_menu_item(window, "File", "Open recent", "before.mp4")
    click_button(window, "Find it…")
    answer_file_dialog(window, moved)
    wait_until(lambda: window.inspector and window.inspector.tracking.is_up_to_date)
    assert window.inspector.track[0].right.hand is None
    assert window.preferences.recent_files == [moved]


def test_a_guard_keeps_the_file_and_the_window_open(window, clip_path):
    inspector = open_inspector(window, clip_path)
    inspector.close_guards.append(lambda: False)
    press_keys(window, "Ctrl+W", "Ctrl+Q")
    assert (window.inspector, window.isVisible()) == (inspector, True)


def test_annotations_are_created_saved_on_close_and_opened_by_a_drop(window, clip_path, tmp_path):
    open_inspector(window, video := shutil.copy(clip_path, tmp_path / "signing.mp4"))
    click_button(window, "Annotate")
    wait_until(lambda: window.annotator.session.get_visible_annotations(Side.RIGHT))
    window.annotator.editor.select(window.annotator.session.get_visible_annotations(Side.RIGHT)[0])
    type_text(window, "y")
    press_keys(window, "Return", "Ctrl+2", "Backspace", "Ctrl+3")  # annotator shortcuts are inactive on the live page
    with answer_dialogs("Save"):
        press_keys(window, "Ctrl+W")
    drop_file(window, path := video.with_suffix(".eaf"))
    session = wait_until(lambda: window.annotator).session
    assert (window.inspector.media.path, window.preferences.recent_files[0]) == (video, path)
    assert [annotation.label for annotation in session.get_visible_annotations(Side.RIGHT)] == ["Y"]


def test_annotations_that_were_never_saved_are_offered_at_the_start(window, clip_path, tmp_path):
    inspector = open_inspector(window, shutil.copy(clip_path, tmp_path / "signing.mp4"))
    click_button(window, "Annotate")
    click_button(window, "Signer")
    press_keys(window, "Escape")  # the annotator's key too
    assert inspector.canvas.region_candidates is None
    window.annotator.editor.select(wait_until(lambda: window.annotator.session.get_visible_annotations(Side.RIGHT))[0])
    type_text(window, "y")
    press_keys(window, "Return")
    wait_until(lambda: list(get_autosave_directory().glob("*.json")))
    inspector.close_guards.clear()
    window.close()
    reopened = create_main_window(None, clip_path, AppState(Settings()))
    with answer_dialogs("Recover"):
        click_button(reopened, "Open them")
    assert [
        annotation.label
        for annotation in wait_until(lambda: reopened.annotator).session.get_visible_annotations(Side.RIGHT)
    ] == ["Y"]
    with answer_dialogs("Discard"):
        reopened.close()


def test_profile_save_failure_is_reported_and_blocks_closing(window, monkeypatch):
    blocker = window.app_state.profile_path.parent
    blocker.parent.mkdir(parents=True, exist_ok=True)
    blocker.touch()
    example = example_at(scenes.render_static_shape("L").frames[0].picture, Box(100, 100, 50), Side.RIGHT, "mine")
    window.app_state.set_profile(window.app_state.settings.profile.with_examples([example]))
    wait_until(lambda: "could not be saved" in window.banner.text)
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Cancel)
    assert not window.close()
    blocker.unlink()
    assert window.close()
    assert window.app_state.profile_path.exists()


def test_the_theme_is_chosen_and_remembered(open_window):
    window = open_window()
    select_menu_item(window, "View", "Theme", "Light")
    assert grab_pixels(window.live_page.panels[Side.LEFT]).mean() > 200
    select_menu_item(window, "View", "Theme", "Dark")
    window.close()
    assert grab_pixels(open_window().live_page.panels[Side.LEFT]).mean() < 70


def test_selected_shape_set_is_restored_unless_it_would_be_empty(window):
    select_menu_item(window, "Shapes", "The 27 shapes")
    app_state = AppState(Settings(shapes="all"))
    app_state.restore_shape_set()
    assert app_state.settings.shapes == "asl"
    Preferences().setValue("shapes", "taught")
    app_state.restore_shape_set()
    assert app_state.settings.shapes == "asl"


def test_learning_preference_of_release_0_3_is_migrated(qapp):
    assert Preferences().get_bool(ANNOTATOR_LEARNING_KEY, True)
    QSettings().setValue(ANNOTATOR_LEARNING_KEY, False)
    assert not Preferences().get_bool(ANNOTATOR_LEARNING_KEY, True)
    Preferences().setValue(ANNOTATOR_LEARNING_KEY, True)
    assert Preferences().get_bool(ANNOTATOR_LEARNING_KEY, False)


def test_shortcuts_are_listed_and_unique(window, clip_path):
    open_inspector(window, clip_path)
    press_keys(window, "Ctrl+Shift+A", "F1")
    rows = (tree := window.findChild(ShortcutsDialog).tree).findItems("*", Qt.MatchFlag.MatchWildcard)
    keys = [key for row in rows for key in row.text(1).split("  or  ")]
    assert tree.isVisible()
    assert {"Ctrl+Space", "Ctrl+Left", "Ctrl+Z", "Alt+N"} <= set(keys)
    assert len(keys) == len(set(keys))


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="there is no Xvfb")
@pytest.mark.usefixtures("_compile_kernels")
def test_it_starts_on_a_real_x_server_and_ends_cleanly_on_an_interrupt(clip_path):
    assert packages_distributions()["cv2"] == ["opencv-python-headless"]
    script = f"""
import signal, sys
from PySide6.QtWidgets import QApplication
from handshape_app.cli import main
from handshape_app.gui.live.page import LivePage

def interrupt_when_tracked(page, tracked):
    if tracked.overlays:
        print(QApplication.platformName(), page.isVisible())
        page.stop()
        signal.raise_signal(signal.SIGINT)

LivePage._show_frame = interrupt_when_tracked
sys.exit(main(["--camera", {str(clip_path)!r}]))
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    run = subprocess.run(
        ["xvfb-run", "-a", sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=90
    )
    assert (run.stdout, run.returncode) == ("xcb True\n", 128 + signal.SIGINT), run.stderr
