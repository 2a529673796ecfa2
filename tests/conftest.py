import os
import threading
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings
from PySide6.QtCore import QEvent, QSettings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def affsam_model():
    from handshape.config.models import load_default_models

    return load_default_models().affsam


@pytest.fixture(scope="session")
def shared_directory():
    """The directory of real footage beside the checkout."""
    directory = Path(__file__).parents[2] / "shared"
    if not directory.is_dir():
        pytest.skip("there is no ../shared")
    return directory


@pytest.fixture(scope="session")
def clip_path(tmp_path_factory):
    """A second of a rendered signer whose right hand holds an L."""
    from handshape.media.writer import write_video
    from support import scenes

    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    write_video(path, scenes.render_static_shape("L").frames)
    return path


@pytest.fixture(scope="session")
def edge_case_videos(tmp_path_factory):
    """A directory of videos whose frames carry their own indices."""
    from support.edge_case_videos import write_edge_case_videos

    return write_edge_case_videos(tmp_path_factory.mktemp("edge-cases"))


@pytest.fixture(scope="session")
def _compile_kernels(clip_path):
    """So that no test of the window has to wait for the compiler."""
    import handshape

    handshape.track(clip_path)


@pytest.fixture
def open_window(qapp, qtbot, home_directory, _compile_kernels):
    """Opens main windows as the command does, with the user's own profile, and closes them after the test."""
    from handshape import Profile, Settings
    from handshape.config.profiles import profile_path
    from handshape_app.gui.common.app_state import AppState
    from handshape_app.gui.shell.main_window import MainWindow

    windows = []

    def open_main_window(**settings):
        profile = Profile.load(profile_path()) if profile_path().exists() else Profile()
        windows.append(window := MainWindow(AppState(Settings(profile=profile, **settings), profile_path())))
        window.resize(1280, 760)
        window.show()
        return window

    yield open_main_window
    for window in windows:
        if window.inspector:
            window.inspector.close_guards.clear()
        window.close()
        window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def window(open_window):
    return open_window()


@pytest.fixture(autouse=True)
def home_directory(tmp_path_factory, monkeypatch):
    """Gives each test its own user directories and Qt settings, for its subprocesses too."""
    directory = tmp_path_factory.mktemp("home")
    for kind in ("cache", "config", "data", "state", "videos"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_{'DIR' if kind == 'videos' else 'HOME'}", str(directory / kind))
        # Not every system reads those variables.
        monkeypatch.setattr(platformdirs.PlatformDirs, f"user_{kind}_dir", str(directory / kind / "handshape"))
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(directory / "config"))
    return directory


@pytest.fixture(autouse=True)
def _check_thread_leaks():
    before = set(threading.enumerate())
    yield
    # Threads that Python did not start are only known to it as dummies, and tqdm keeps one permanently.
    new_threads = [thread for thread in set(threading.enumerate()) - before if type(thread) is threading.Thread]
    for thread in new_threads:
        thread.join(5)
    assert not [thread for thread in new_threads if thread.is_alive()]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Restore normal scheduling after each test phase.

    Run as root, the SVT-AV1 encoder of the test videos gives its calling thread real-time priority. Later threads would
    inherit that, and their spin locks would never yield.
    """
    if hasattr(os, "sched_setscheduler") and os.sched_getscheduler(0) in (os.SCHED_FIFO, os.SCHED_RR):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return (yield)
