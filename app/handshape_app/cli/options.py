"""The options that several commands share."""

import argparse

from handshape.inventory import DEFAULT_SHAPE_SET


def _parse_region(text: str) -> tuple[int, ...]:
    try:
        left, top, width, height = map(int, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not four integers: LEFT,TOP,WIDTH,HEIGHT") from None
    if min(width, height) < 1:
        raise argparse.ArgumentTypeError("the width and height must be above 0")
    return left, top, width, height


def parse_positive_integer(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not an integer above 0")
    return int(text)


def add_video_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mirrored", action="store_true", help="the footage was recorded as in a mirror")
    parser.add_argument(
        "--region",
        type=_parse_region,
        metavar="LEFT,TOP,WIDTH,HEIGHT",
        help="track the signer in this part of the image, in pixels (default: the most prominent signer)",
    )


def add_overwrite_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an existing file that is not this command's earlier output"
    )


def add_profile_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--profile",
        default="default",
        metavar="NAME",
        help="the taught examples to use: a profile's name, a .profile file, or none (default: default)",
    )


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    add_video_options(parser)
    add_profile_option(parser)
    parser.add_argument(
        "--shapes",
        default=DEFAULT_SHAPE_SET,
        metavar="SET",
        help="the labels to choose from: all, asl (letters and digits), taught, or a list such as A,B,open_b "
        f"(default: {DEFAULT_SHAPE_SET})",
    )


def add_batch_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `BatchRunner.from_arguments` reads."""
    workers = parser.add_mutually_exclusive_group()
    workers.add_argument(
        "--jobs", type=parse_positive_integer, default=1, metavar="N", help="files processed at once (default: 1)"
    )
    workers.add_argument("--dask", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    parser.add_argument("--no-corrections", action="store_true", help="ignore the corrections saved in the inspector")
