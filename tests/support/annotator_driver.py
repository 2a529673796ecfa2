"""Drives the annotator by keyboard and dialog, and kills one while it edits. Used by its tests and its benchmark."""

import os
import random
import shutil
import signal
import time
from contextlib import contextmanager

from PySide6.QtCore import QPointF, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

from handshape import Settings, Side, open_media
from handshape.annotation.autosave import find_autosaves, read_autosave
from handshape.annotation.document import Document
from handshape.annotation.merging import replay_change
from handshape.annotation.model import SIGN_FIELDS, TierRole
from handshape.corrections.track_cache import TrackCache
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.shell.main_window import MainWindow
from support.gui_driver import DEFAULT_TIMEOUT_SECONDS, press_keys, wait_until

MAX_EDIT_COUNT = 700
SIGN_GLOSSES = [(350, 1800, "PLAY"), (1950, 3450, "MEET"), (3500, 5150, "FINISH")]  # in the `signs_track` fixture


def create_window():
    """Show a main window with an empty profile, outside pytest."""
    QApplication.instance() or QApplication(["handshape"])
    window = MainWindow(AppState(Settings()))
    window.resize(1366, 768)
    window.show()
    return window


def close_window(window):
    """Close without saving, and without asking."""
    window.inspector.close_guards.clear()
    window.close()


def open_annotator(window, video, path=None, wait_for_track=True):
    """Open `video` with the ELAN file at `path` and, if `wait_for_track`, wait for the suggestions."""
    inspector = window.open_inspector(open_media(video))
    if not wait_for_track:
        inspector.tracking.cancel()
    window.open_annotator(path)
    annotator = window.annotator
    if wait_for_track:
        wait_until(lambda: annotator.session.features, DEFAULT_TIMEOUT_SECONDS + len(inspector.media.times) / 5)
        wait_until_idle(annotator)
    return annotator


def wait_for_file(window, name, timeout_seconds=DEFAULT_TIMEOUT_SECONDS):
    """Wait until the ELAN file `name` is open with its suggestions, and return its annotator."""

    def is_ready():
        session = window.annotator and window.annotator.session
        return session and session.document.path.name == name and session.features

    wait_until(is_ready, timeout_seconds)
    wait_until_idle(window.annotator)
    return window.annotator


def wait_until_idle(annotator):
    wait_until(lambda: not annotator.pool.busy and not annotator.session.corpus.busy)
    QApplication.processEvents()


def type_text(window, text):
    for character in text:
        QTest.keyClicks(window.focusWidget() or window, character)


def trigger_menu_item(annotator, *texts):
    """Trigger the item of the Annotate menu at the path `texts`, each of which is a prefix of an item's text."""
    menu = annotator.menu
    for text in texts:
        (action,) = (action for action in menu.actions() if action.text().startswith(text))
        menu = action.trigger() if text == texts[-1] else action.menu()


def get_sign_labels(document):
    """Return, for each sign, the confirmed labels of the right hand's start and end, and then of the left's."""
    roles = [TierRole(side, field) for side in (Side.RIGHT, Side.LEFT) for field in SIGN_FIELDS]
    return [
        [annotation.label if (annotation := document.get_sign_annotation(sign, role)) else "" for role in roles]
        for sign in document.signs
    ]


def get_frame_position(row, frame_index):
    """Return the centre of a frame on a timeline row."""
    return QPointF(row.get_frames_rect(frame_index, frame_index).center())


@contextmanager
def answer_dialogs(*answers, ignored=None):
    """Answer the next modal dialogs: a text is a button, a path is a file, and a function is called with the dialog.

    Yields the list of the message boxes' texts. `ignored` is a dialog that is already open.
    """
    remaining, messages, answered_dialogs = list(answers), [], [ignored]

    def answer_active_dialog():
        dialog = QApplication.activeModalWidget()
        if dialog is None or any(dialog is answered for answered in answered_dialogs):
            return
        answered_dialogs.append(dialog)
        answer = remaining.pop(0) if remaining else None
        if isinstance(dialog, QMessageBox):
            messages.append(dialog.text())
            buttons = [button for button in dialog.buttons() if button.text() == answer]
            (buttons or [dialog.escapeButton()])[0].click()
            assert buttons, f"no button {answer!r} in the dialog {dialog.text()!r}"
        elif isinstance(dialog, QFileDialog) and answer:
            dialog.findChild(QLineEdit).setText(str(answer))
            dialog.accept()
        else:
            (answer or type(dialog).reject)(dialog)

    timer = QTimer(interval=10)
    timer.timeout.connect(answer_active_dialog)
    timer.start()
    try:
        yield messages
        wait_until(lambda: not remaining)
    finally:
        timer.stop()


def edit_until_killed(video, path, log_descriptor, save_probability):
    """Label each left-hand annotation A and then B by keyboard, and log the time of each edit.

    In a glossed file these are the signs' start and end handshapes. Otherwise it creates segments.
    """
    window = create_window()
    annotator = open_annotator(window, video, path, wait_for_track=False)
    press_keys(window, "Ctrl+Down")
    session = annotator.session
    slots = [slot for sign in session.document.signs for slot in session.get_slots(sign, Side.LEFT)]
    for edit_index in range(MAX_EDIT_COUNT):
        if edit_index % 2:
            annotator.editor.select(annotator.session.get_visible_annotations(Side.LEFT)[-1], seek=False)
        elif slots:
            annotator.editor.select(slots[edit_index // 2], seek=False)
        else:
            window.inspector.timeline.select((edit_index // 2,) * 2)
        type_text(window, "ab"[edit_index % 2])
        press_keys(window, "Return")
        os.write(log_descriptor, f"{time.monotonic()}\n".encode())
        if random.random() < save_probability:
            press_keys(window, "Ctrl+S")
        QApplication.processEvents()
        time.sleep(0.02)


def kill_during_editing(video, path, delay_seconds, save_probability):
    """Kill an annotator `delay_seconds` after its first edit, and return the seconds of unrecoverable work.

    It forks, so the caller must have no Qt application.
    """
    read_descriptor, write_descriptor = os.pipe()
    if not (child_pid := os.fork()):
        try:
            edit_until_killed(video, path, write_descriptor, save_probability)
        finally:
            os._exit(1)
    os.close(write_descriptor)
    with os.fdopen(read_descriptor) as log:
        edit_times = [float(log.readline())]
        time.sleep(delay_seconds)
        os.kill(child_pid, signal.SIGKILL)
        kill_time = time.monotonic()
        assert os.waitpid(child_pid, 0)[1] == signal.SIGKILL
        edit_times += map(float, log)
    document = Document.open(path, video)
    for autosave_path in find_autosaves(document):
        replay = replay_change(read_autosave(autosave_path).change, document)
        assert not replay.conflicts
        document.apply(replay.change)
        autosave_path.unlink()
    labels = "".join(annotation.label for annotation in document.get_annotations(Side.LEFT))
    recovered_count = 2 * len(labels) - labels.count("A")
    assert labels == "B" * (recovered_count // 2) + "A" * (recovered_count % 2)
    return kill_time - edit_times[recovered_count] if recovered_count < len(edit_times) else 0.0


def copy_with_track(track, path):
    """Copy the track's video to `path`, and store the track in the cache for the copy."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(track.path, path)
    TrackCache(path, track.settings).save(track)
    return path
