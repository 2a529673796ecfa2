"""`handshape track`: tracks files or a camera into tables, ELAN files or `.pose` files."""

import argparse
import os
from pathlib import Path

from handshape.errors import HandshapeError
from handshape_app.cli.commands.eaf_options import add_eaf_options, get_selection
from handshape_app.cli.options import add_batch_options, add_overwrite_option, add_settings_options
from handshape_app.console import print_message


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("handshape track", description="Track both hands, and classify their shapes.")
    parser.add_argument("inputs", nargs="*", type=Path, metavar="INPUT", help="videos, photos or directories of them")
    parser.add_argument("--camera", type=int, metavar="N", help="track this camera, from 0, until Ctrl-C")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="FILE.csv for one table, - to print it, FILE.eaf for suggestions in ELAN, FILE.pose for keypoints in "
        "pose-format, or DIRECTORY/ for one file per input",
    )
    parser.add_argument("--format", choices=["csv", "eaf", "pose"], help="of the files in DIRECTORY/ (default: csv)")
    parser.add_argument(
        "--mode",
        choices=["offline", "live"],
        default="offline",
        help="offline also uses later frames and is more accurate; live is faster (default: offline)",
    )
    parser.add_argument("--keypoints", action="store_true", help="add x, y and z of 21 finger keypoints to the table")
    parser.add_argument(
        "--signers",
        choices=["main", "all"],
        default="main",
        help="all tracks each person in view, and adds a signer column (default: main, the most prominent one)",
    )
    parser.add_argument("--overlay", type=Path, metavar="OUT.mp4", help="also draw the hands on the one input")
    parser.add_argument(
        "--overlay-layers",
        metavar="LIST",
        help="all, or some of frame,outline,reconstruction,skeleton,caption "
        "(default: frame,outline,caption, and skeleton with --keypoints)",
    )
    add_batch_options(parser)
    add_overwrite_option(parser)
    add_settings_options(parser)
    add_eaf_options(parser)
    return parser


def _validate_options(options: argparse.Namespace, is_directory: bool, suffix: str) -> None:
    has_camera = options.camera is not None
    if bool(options.inputs) == has_camera:
        raise HandshapeError("give inputs to track, or else --camera")
    if options.format and not is_directory:
        raise HandshapeError(f"--format is for a directory of outputs; end its name in {os.sep}")
    if options.overlay and (has_camera or is_directory or suffix in (".eaf", ".pose")):
        raise HandshapeError("--overlay goes with one input file and one table")
    if options.overlay_layers is not None and not options.overlay:
        raise HandshapeError("--overlay-layers needs --overlay")
    if options.keypoints and suffix == ".eaf":
        raise HandshapeError("--keypoints is for tables; an .eaf file cannot store them")
    if options.signers == "all" and suffix == ".eaf":
        raise HandshapeError("--signers all is for tables and .pose files; for ELAN, track each signer with --region")
    if suffix == ".pose":
        from handshape.results.pose_file import check_pose_format

        check_pose_format()


def run(options: argparse.Namespace) -> int:
    output = Path(options.output)
    is_directory = options.output.endswith(("/", os.sep)) or output.is_dir()
    suffix = f".{options.format or 'csv'}" if is_directory else output.suffix.lower()
    _validate_options(options, is_directory, suffix)

    from handshape.results.overlay import parse_layers
    from handshape_app.batch import outputs
    from handshape_app.batch.runner import BatchRunner
    from handshape_app.batch.track_tasks import OutputOptions

    runner = BatchRunner.from_arguments(options)
    output_options = OutputOptions(
        selection=get_selection(options),
        keypoints=options.keypoints,
        all_signers=runner.tracks_all_signers,
        overwrite=options.overwrite,
        overlay_path=options.overlay,
        overlay_layers=None if options.overlay_layers is None else parse_layers(options.overlay_layers),
    )
    settings = runner.options.settings
    # Reading `labels` validates --shapes before any input is opened.
    if settings.labels and options.profile == "default" and settings.profile.examples:
        print_message(f"classifying with the {len(settings.profile.examples)} examples of the default profile")
    if options.camera is not None:
        return outputs.stream_camera(options.camera, output, settings, output_options)
    if is_directory:
        from handshape_app.batch.corpus import track_corpus

        return track_corpus(options.inputs, output, suffix, runner, output_options)
    return outputs.track_files(options.inputs, output, runner, output_options)
