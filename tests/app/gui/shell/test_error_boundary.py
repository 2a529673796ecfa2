"""The window's error boundary, and the order of background tasks."""

import sys
import threading

import pytest
from PySide6.QtCore import QObject, QTimer

from handshape_app.error_log import get_log_path, log_to_file
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.shell.launch import install_exception_hooks


@pytest.mark.qt_no_exception_capture
def test_an_exception_in_a_slot_reaches_the_banner_and_the_log(window, qtbot, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    install_exception_hooks(window)
    with log_to_file():
        QTimer.singleShot(0, lambda: 1 / 0)
        qtbot.waitUntil(lambda: "unexpected ZeroDivisionError" in window.banner.text)
    assert "Traceback" in get_log_path().read_text()


def test_a_failed_task_logs_its_traceback(qtbot):
    owner, messages = QObject(), []
    with log_to_file():
        BackgroundTask(lambda _: 1 / 0, owner).failed.connect(messages.append)
        qtbot.waitUntil(lambda: bool(messages))
    assert "unexpected ZeroDivisionError" in messages[0]
    assert "Traceback" in get_log_path().read_text()


def test_a_task_waits_for_the_thread_of_its_cancelled_predecessor(qtbot):
    owner, release, events = QObject(), threading.Event(), []
    first = BackgroundTask(lambda _: release.wait(30) and events.append("first"), owner)
    first.cancel()
    second = BackgroundTask(lambda _: events.append("second"), owner, first)
    qtbot.wait(50)
    release.set()
    qtbot.waitUntil(lambda: not second.running)
    assert events == ["first", "second"]
