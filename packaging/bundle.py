"""Builds the bundle in `dist/`, and tests it outside the checkout.

    ./dev run --group bundle xvfb-run python packaging/bundle.py

Omit `xvfb-run` where there is a display.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from handshape_resources import DEMO_CLIP_PATH

ROOT = Path(__file__).resolve().parents[1]
# The executable that is distributed: on macOS, the one inside the application.
EXECUTABLE = ROOT / "dist" / ("Handshape.app/Contents/MacOS" if sys.platform == "darwin" else "handshape") / "handshape"
WINDOW_EXECUTABLE = EXECUTABLE.with_name("handshape-window") if sys.platform == "win32" else EXECUTABLE
WINDOW_SECONDS = 10


def build_bundle():
    paths = ["--distpath", ROOT / "dist", "--workpath", ROOT / "build/bundle"]
    subprocess.run([sys.executable, "-m", "PyInstaller", "-y", *paths, ROOT / "packaging/handshape.spec"], check=True)
    byte_count = sum(path.stat().st_size for path in (ROOT / "dist/handshape").rglob("*") if not path.is_symlink())
    print(f"{ROOT / 'dist/handshape'}: {byte_count / 1e6:.0f} MB")


def check_bundle(directory):
    home = {f"XDG_{kind}_HOME": str(directory / kind) for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
    environment = os.environ | home | {"NUMBA_DEBUG_CACHE": "1", "PYTHONPATH": "", "HOME": str(directory)}
    environment.pop("ORT_DISABLE_TELEMETRY", None)  # the bundle must set it itself

    def run_command(directory_name, name, *options):
        """Run a command on the demo clip in a new working directory. Return its output and its table's rows."""
        (working_directory := directory / directory_name).mkdir()
        command = [EXECUTABLE, name, DEMO_CLIP_PATH, *options, "-o", "out.csv"]
        output = subprocess.check_output(command, cwd=working_directory, env=environment)
        with (working_directory / "out.csv").open(newline="", encoding="utf-8") as file:
            return output, list(csv.DictReader(file))

    run_command("first", "track")
    assert b"data saved" not in run_command("second", "track")[0], "a start from another directory compiled again"
    _, rows = run_command("third", "track", DEMO_CLIP_PATH, "--jobs", "2")
    assert {"L", "V/2", "5"} <= {row["label"] for row in rows}
    assert run_command("fourth", "signs")[1], "no sign was found"
    for arguments in (["--camera", DEMO_CLIP_PATH], [DEMO_CLIP_PATH]):
        command = [WINDOW_EXECUTABLE, *arguments]
        with subprocess.Popen(command, cwd=directory, env=environment, stderr=subprocess.PIPE) as window:
            time.sleep(WINDOW_SECONDS)
            is_running = window.poll() is None
            window.kill()
            errors = window.stderr.read().decode()
        assert is_running, errors
        assert "Traceback" not in errors, errors
    assert not list(directory.rglob("Microsoft")), "ONNX Runtime wrote telemetry files"
    print("It tracks, in one process and in two; it finds signs; it compiles once; and its window stays open.")


if __name__ == "__main__":
    build_bundle()
    with tempfile.TemporaryDirectory() as temporary_directory:
        check_bundle(Path(temporary_directory))
