"""`handshape signs`: one table row or ELAN annotation for each sign."""

import argparse
from pathlib import Path

from handshape_app.cli.commands.eaf_options import add_eaf_options, get_selection
from handshape_app.cli.options import add_batch_options, add_overwrite_option, add_settings_options


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("handshape signs", description="Segment, describe and look up signs.")
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="videos, or directories of them")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="OUT",
        help="FILE.csv for one table, or FILE.eaf for one video's suggestions in ELAN",
    )
    parser.add_argument(
        "--dictionary",
        action="append",
        metavar="FILE",
        help="a .signs file (repeatable), or none (default: the ASL dictionary, and the signs recorded in the window)",
    )
    add_batch_options(parser)
    add_overwrite_option(parser)
    add_settings_options(parser)
    add_eaf_options(parser)
    return parser


def run(options: argparse.Namespace) -> int:
    from handshape_app.batch import signs
    from handshape_app.batch.runner import BatchRunner

    runner = BatchRunner.from_arguments(options)
    dictionary = signs.load_dictionaries(options.dictionary, runner.options.settings)
    if options.output.suffix.lower() == ".eaf":
        return signs.write_eaf(options.inputs, options.output, dictionary, get_selection(options), runner)
    return signs.write_csv(options.inputs, options.output, dictionary, options.overwrite, runner)
