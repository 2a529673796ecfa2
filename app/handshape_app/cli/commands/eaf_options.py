"""Options shared by the commands that read ELAN files: the selection of tiers, coder and video."""

import argparse

from handshape.annotation.selection import Selection


def add_eaf_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where an .eaf file is ambiguous")
    group.add_argument("--participant", metavar="NAME", help="whose tiers to use, in a file with several signers")
    group.add_argument("--coder", metavar="NAME", help="whose coding to use: a tier's annotator")
    group.add_argument("--dominant", choices=["left", "right"], help="the dominant hand, for tiers named by dominance")
    for side in "left", "right":
        group.add_argument(
            f"--{side}-tier", action="append", metavar="TIER", help=f"a tier of the {side} hand's shapes (repeatable)"
        )
    group.add_argument("--video", metavar="NAME", help="the linked video that shows the signer; stored in the file")


def get_selection(options: argparse.Namespace) -> Selection:
    from handshape.geometry import Side

    return Selection(
        participant=options.participant,
        dominant=options.dominant and Side(options.dominant),
        left_tiers=tuple(options.left_tier or ()),
        right_tiers=tuple(options.right_tier or ()),
        video=options.video,
        coder=options.coder,
    )
