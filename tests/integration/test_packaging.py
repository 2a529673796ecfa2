"""Start-up, dependencies and the bundle's specification."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import handshape

ROOT = Path(__file__).parents[2]


def test_only_the_headless_opencv_is_installed():
    assert {package.name for package in distributions() if "opencv" in package.name} == {"opencv-python-headless"}


def test_a_start_from_another_directory_compiles_nothing(clip_path, tmp_path):
    handshape.track(clip_path)
    shutil.copy(clip_path, tmp_path / "clip.mp4")
    command = [sys.executable, "-m", "handshape_app", "track", "clip.mp4", "-o", "out.csv"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"}, text=True)
    assert "data loaded" in output
    assert "data saved" not in output


def test_help_loads_no_heavy_library():
    script = """
import contextlib, sys
from handshape_app.cli import main
from handshape_app.cli.commands import COMMANDS
for command in ([], *([name] for name in COMMANDS)):
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert not {"numba", "cv2", "av", "onnxruntime", "PySide6"} & set(sys.modules)
"""
    assert "handshape teach" in subprocess.check_output([sys.executable, "-c", script], text=True)


def run_bundle_spec(monkeypatch, platform):
    """Execute the specification with PyInstaller mocked, and return the mock of each build stage."""
    monkeypatch.setattr(sys, "platform", platform)
    hooks = SimpleNamespace(**dict.fromkeys(("collect_data_files", "collect_submodules", "copy_metadata"), MagicMock()))
    monkeypatch.setitem(sys.modules, "PyInstaller.utils.hooks", hooks)
    stages = {name: MagicMock() for name in ("Analysis", "PYZ", "EXE", "COLLECT", "BUNDLE")}
    exec((ROOT / "packaging/handshape.spec").read_text("utf-8"), {"SPECPATH": ROOT / "packaging", **stages})
    return stages


def test_the_mac_bundle_asks_for_the_camera(monkeypatch):
    stages = run_bundle_spec(monkeypatch, "darwin")
    assert "camera" in stages["BUNDLE"].call_args.kwargs["info_plist"]["NSCameraUsageDescription"]


def test_the_windows_bundle_has_an_executable_without_a_console(monkeypatch):
    calls = run_bundle_spec(monkeypatch, "win32")["EXE"].call_args_list
    assert {call.kwargs["name"]: call.kwargs["console"] for call in calls} == {
        "handshape": True,
        "handshape-window": False,
    }


def test_the_bundle_includes_the_licences_that_metadata_lacks(monkeypatch):
    data_files = run_bundle_spec(monkeypatch, sys.platform)["Analysis"].call_args.kwargs["datas"]
    paths = {Path(target, Path(source).name).as_posix() for source, target in data_files if Path(source).exists()}
    assert {"licences/onnxruntime/LICENSE", "licences/onnxruntime/ThirdPartyNotices.txt"} <= paths
    assert "licences/python/LICENSE.txt" in paths
