"""`handshape`: the window."""

import argparse
import gc
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from handshape_app.cli.commands import COMMANDS
from handshape_app.cli.options import add_settings_options
from handshape_app.settings_options import SettingsOptions

MAX_CAMERA_COUNT = 100  # OpenCV reads the hundreds of a camera index as a backend
# PySide6 reads the source of every module that is imported after it, so these and their libraries come first.
PRELOADED_MODULES = "handshape.signs.live", "handshape.corrections.revisions", "handshape.annotation.ranking"


def _parse_camera(text: str) -> int | Path:
    if text.isdecimal() and int(text) >= MAX_CAMERA_COUNT:
        raise argparse.ArgumentTypeError(f"a camera's number is from 0 to {MAX_CAMERA_COUNT - 1}")
    return int(text) if text.isdecimal() else Path(text)


def build_parser() -> argparse.ArgumentParser:
    command_list = "\n".join(f"  handshape {name:12}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "handshape",
        usage="handshape [FILE] [options]\n       handshape COMMAND ...",
        description="Track a signer's hands and classify their shapes, in a window.",
        epilog=f"commands, each with its own --help:\n{command_list}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a video, photo, ELAN file or corpus directory to open (default: the camera, or a demo)",
    )
    source.add_argument(
        "--camera",
        type=_parse_camera,
        metavar="N|FILE",
        help="the camera's number, from 0, or a video to play as if it were one",
    )
    parser.add_argument(
        "--dictionary", type=Path, metavar="FILE", help="a .signs file (default: the last one selected, or ASL's)"
    )
    add_settings_options(parser)
    parser.set_defaults(shapes=None)  # the window then restores the set of its last session
    parser.add_argument("--version", action="version", version=f"handshape {version('handshape')}")
    return parser


def run(options: argparse.Namespace) -> int:
    if restore_shape_set := options.shapes is None:
        del options.shapes
    gc.disable()  # modules and models are never garbage, so collections would only delay the start
    try:
        settings_options = SettingsOptions.from_arguments(options, may_be_new=True)
        settings_options.settings.labels  # noqa: B018  (reports an invalid --shapes in the terminal)
        for name in PRELOADED_MODULES:
            import_module(name)
        from handshape_app.gui.shell.launch import run_application
    finally:
        gc.freeze()
        gc.enable()
    return run_application(
        options.file,
        options.camera,
        settings_options.settings,
        settings_options.profile,
        restore_shape_set,
        options.dictionary,
    )
