"""`handshape search`: a corpus's signs by example, gloss, handshape or location."""

import argparse
from pathlib import Path

from handshape_app.cli.options import (
    add_batch_options,
    add_overwrite_option,
    add_settings_options,
    parse_positive_integer,
)

DEFAULT_EXAMPLE_LIMIT = 100


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape search", description="Find signs in a corpus. A hit meets every criterion that is given."
    )
    parser.add_argument(
        "corpus", type=Path, metavar="CORPUS", help="a directory of videos or .eaf files, or one such file"
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="HITS.csv", help="the hits, best first")
    criteria = parser.add_argument_group("criteria")
    criteria.add_argument("--like", type=Path, metavar="CLIP", help="a video of the sign")
    criteria.add_argument("--gloss", default="", help="the gloss; * matches any text")
    criteria.add_argument("--handshape", default="", help="a start or end handshape of either hand")
    criteria.add_argument(
        "--location", type=str.capitalize, choices=["Head", "Body", "Arm", "Hand", "Neutral"], help="the major location"
    )
    criteria.add_argument("--feature", default="", help="an annotated feature value, such as flexion=Bent")
    criteria.add_argument("--signer", default="", help="the participant of the gloss tier")
    parser.add_argument(
        "--at", type=float, metavar="SECONDS", help="the time of the example, if CLIP has several signs"
    )
    parser.add_argument(
        "--limit",
        type=parse_positive_integer,
        metavar="N",
        help=f"the most hits to write (default: {DEFAULT_EXAMPLE_LIMIT} with --like, and otherwise all)",
    )
    parser.add_argument("--suggestions", action="store_true", help="also match unconfirmed handshapes in .eaf files")
    parser.add_argument(
        "--dictionary", action="append", metavar="FILE", help="as for `handshape signs`, for videos without annotations"
    )
    add_batch_options(parser)
    add_overwrite_option(parser)
    add_settings_options(parser)
    return parser


def run(options: argparse.Namespace) -> int:
    from handshape_app.batch.runner import BatchRunner
    from handshape_app.batch.sign_search import SearchQuery, search_corpus

    query = SearchQuery(
        clip=options.like,
        clip_seconds=options.at,
        gloss=options.gloss,
        handshape=options.handshape,
        location=options.location or "",
        feature=options.feature,
        signer=options.signer,
        includes_suggestions=options.suggestions,
        limit=options.limit or (DEFAULT_EXAMPLE_LIMIT if options.like else None),
        dictionary_names=options.dictionary,
    )
    return search_corpus(options.corpus, query, options.output, options.overwrite, BatchRunner.from_arguments(options))
