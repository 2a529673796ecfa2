"""Every entry point, with an empty home directory and in an empty network namespace, stays silent."""

import os
import re
import shutil
import subprocess
import sys

import pytest

UNSHARE = ["unshare", "--map-root-user", "--net"]
WINDOW_SCRIPT = """
import sys
from handshape_app.cli import main
from handshape_app.gui.inspector.tracking_controller import TrackingController
from PySide6.QtWidgets import QApplication
assert TrackingController._set_revision
TrackingController._set_revision = lambda *_: QApplication.exit(0)
sys.exit(main(["a.mp4"]))
"""
ENTRY_POINTS = {
    "command and worker processes": ["-m", "handshape_app", "track", "a.mp4", "b.mp4", "-o", "out/", "--jobs", "2"],
    # With telemetry enabled, ONNX Runtime first tries to connect 9 seconds after it loads.
    "python": ["-c", "import handshape, time; assert handshape.track('a.mp4')[0].right.hand; time.sleep(12)"],
    "window": ["-c", WINDOW_SCRIPT],
}


@pytest.mark.usefixtures("_compile_kernels")
@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_no_telemetry_file_and_no_connection_attempt(entry_point, clip_path, tmp_path):
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%network", "-o", tmp_path / "trace"]
    if not all(map(shutil.which, ("unshare", "strace"))) or subprocess.run([*UNSHARE, *tracer, "true"]).returncode:
        pytest.skip("needs a network namespace and strace")
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(clip_path, tmp_path / name)
    for name in ("home", "tmp"):
        (tmp_path / name).mkdir()
    # Nothing else is inherited: this process has already set the variable that disables telemetry.
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "NUMBA_CACHE_DIR") if name in os.environ}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp"), "QT_QPA_PLATFORM": "offscreen"}
    command = [*UNSHARE, *tracer, sys.executable, *ENTRY_POINTS[entry_point]]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)
    paths = [path.relative_to(tmp_path) for name in ("home", "tmp") for path in (tmp_path / name).rglob("*")]
    foreign_files = [
        path
        for path in paths
        if (tmp_path / path).is_file() and not {"handshape", "numba", "fontconfig"} & {*path.parts}
    ]
    assert foreign_files == []
    assert re.findall(r".*AF_INET.*", (tmp_path / "trace").read_text()) == []
