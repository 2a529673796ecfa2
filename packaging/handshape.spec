# PyInstaller's specification of the bundle. `packaging/bundle.py` runs it, and tests the result.
import sys
import sysconfig
from importlib.metadata import files, version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from handshape.inventory import SHAPES

spec_directory = Path(SPECPATH)
root, icon = spec_directory.parent, str(SHAPES["ILY"].icon_path)
UNUSED_MODULES = [
    *("tkinter", "torch", "matplotlib", "pandas", "sympy", "onnx", "IPython", "pytest", "setuptools"),
    *("dask", "distributed", "pose_format", "pyqtgraph.opengl", "pyqtgraph.examples", "PySide6.QtNetwork"),
]
UNUSED_FILES = ("Qt6Qml", "Qt6Quick", "Qt6Pdf", "VirtualKeyboard", "virtualkeyboard", "translations", "libonnxruntime.")
# `copy_metadata` collects the licences in .dist-info directories. These are stored elsewhere.
ONNXRUNTIME_LICENCES = [file.locate() for file in files("onnxruntime") if file.stem in ("LICENSE", "ThirdPartyNotices")]
PYTHON_LICENCE = Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"), "LICENSE.txt")

analysis = Analysis(
    [root / "app/handshape_app/__main__.py"],
    pathex=[root / directory for directory in ("core", "app", "resources")],
    hiddenimports=[*collect_submodules("handshape"), *collect_submodules("handshape_app")],
    datas=[
        *collect_data_files("handshape_resources"),
        *copy_metadata("handshape", recursive=True),
        (root / "core/handshape/__init__.pyi", "handshape"),
        (root / "LICENSE", "licences"),
        (root / "resources/handshape_resources/models/Apache-2.0.txt", "licences"),
        (spec_directory / "licences", "licences"),
        *((path, "licences/onnxruntime") for path in ONNXRUNTIME_LICENCES),
        (PYTHON_LICENCE, "licences/python"),
    ],
    excludes=UNUSED_MODULES,
    # Numba keys its cache on the source's path, which in an archive would depend on the working directory.
    module_collection_mode={"handshape": "py"},
)
analysis.datas += [
    ("licences/MODELS.md", str(root / "resources/handshape_resources/models/README.md"), "DATA"),
    ("share/handshape.desktop", str(spec_directory / "handshape.desktop"), "DATA"),
    ("share/handshape.png", icon, "DATA"),
]
contents = [entry for entry in analysis.binaries + analysis.datas if not any(name in entry[0] for name in UNUSED_FILES)]
archive = PYZ(analysis.pure)
# Windows Terminal ignores requests to hide a console, so on Windows the window has an executable without one.
has_console = {"handshape": True, "handshape-window": False} if sys.platform == "win32" else {"handshape": True}
executables = [
    EXE(
        archive,
        analysis.scripts,
        name=name,
        console=console,
        exclude_binaries=True,
        icon=None if sys.platform == "linux" else icon,
    )
    for name, console in has_console.items()
]
collection = COLLECT(*executables, contents, name="handshape")
if sys.platform == "darwin":
    BUNDLE(
        collection,
        name="Handshape.app",
        icon=icon,
        version=version("handshape"),
        info_plist={
            "NSCameraUsageDescription": "Handshape tracks your hands in the camera's video, which stays on this Mac.",
            "NSHighResolutionCapable": True,
            "LSBackgroundOnly": False,
        },
    )
