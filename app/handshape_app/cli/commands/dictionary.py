"""`handshape dictionary`: a sign dictionary from clips named by gloss, or from glossed ELAN files."""

import argparse
from pathlib import Path

from handshape_app.cli.commands.eaf_options import add_eaf_options, get_selection
from handshape_app.cli.options import add_batch_options, add_settings_options


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape dictionary", description="Build a sign dictionary, for any sign language."
    )
    parser.add_argument(
        "sources",
        nargs="+",
        type=Path,
        metavar="SOURCE",
        help="clips of one sign each (GLOSS.mp4, GLOSS_2.mp4, ...), glossed .eaf files, or directories of either",
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="such as NAME.signs")
    parser.add_argument(
        "--gloss-from",
        choices=["name", "directory"],
        default="name",
        help="whether a clip's gloss is its file name or its directory's name (default: name)",
    )
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--add", action="store_true", help="keep the entries that FILE already has")
    existing.add_argument("--overwrite", action="store_true", help="replace FILE, whatever it holds")
    add_batch_options(parser)
    add_settings_options(parser)
    add_eaf_options(parser)
    return parser


def run(options: argparse.Namespace) -> int:
    from handshape_app.batch.runner import BatchRunner
    from handshape_app.batch.sign_dictionary import build_dictionary

    return build_dictionary(
        options.sources,
        options.output,
        get_selection(options),
        BatchRunner.from_arguments(options),
        uses_directory_names=options.gloss_from == "directory",
        add=options.add,
        overwrite=options.overwrite,
    )
