"""`handshape agree`: the agreement between two codings, in two files or two directories."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from handshape.errors import HandshapeError
from handshape_app.cli.commands.eaf_options import add_eaf_options, get_selection
from handshape_app.cli.options import add_overwrite_option
from handshape_app.console import print_message
from handshape_app.error_log import escape_controls

if TYPE_CHECKING:
    from handshape.annotation.agreement import Agreement, LabelComparison
    from handshape.annotation.kappa import ConfusionTable

UNMATCHED_LABEL = "(none)"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape agree",
        description="Compare the handshapes that two coders decided, in two ELAN files or two directories of them.",
    )
    parser.add_argument("first", type=Path, metavar="FIRST", help="the first coder's .eaf file or directory")
    parser.add_argument("second", type=Path, metavar="SECOND", help="the second coder's")
    parser.add_argument(
        "--overlap",
        type=float,
        default=0.5,
        metavar="FRACTION",
        help="how much of the longer of two annotations must overlap for them to match (default: 0.5)",
    )
    parser.add_argument("--csv", type=Path, metavar="OUT.csv", help="also save the confusion table")
    parser.add_argument("--disagreements", type=Path, metavar="OUT.csv", help="also save a row for each disagreement")
    add_overwrite_option(parser)
    add_eaf_options(parser)
    return parser


def _format_label(label: str | None) -> str:
    return UNMATCHED_LABEL if label is None else escape_controls(label)


def _format_confusion_table(table: ConfusionTable) -> Iterator[str]:
    labels = sorted({label for pair in table for label in pair}, key=lambda label: (label is None, label))
    rows = [["A \\ B", *map(_format_label, labels)]]
    rows += [[_format_label(first), *(str(table[first, second] or ".") for second in labels)] for first in labels]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def _format_item(item: LabelComparison, show_path: bool) -> str:
    from handshape.annotation.model import Field
    from handshape.elan.time_map import format_timecode

    cells = [
        str(item.first_path) if show_path else "",
        format_timecode(max(item.start, 0)),
        format_timecode(max(item.end, 0)),
        f"{item.side:5}",
        "" if item.field is Field.SEGMENT else f"{item.field:5}",
        " ≠ ".join(filter(None, item.labels)),
        item.gloss and f"({item.gloss})",
    ]
    return "  " + escape_controls("  ".join(filter(None, cells)))


def _format_report(agreement: Agreement, show_paths: bool) -> Iterator[str]:
    matched = agreement.matched
    different = [item for item in matched if item.first_label != item.second_label]
    equal_count = len(matched) - len(different)
    yield f"Matched pairs: {len(matched)}"
    yield f"With the same label: {equal_count}" + (f" ({equal_count / len(matched):.1%})" if matched else "")
    kappas = {"": agreement.estimate_kappa(), ", counting the unmatched": agreement.estimate_kappa(True)}
    for qualifier, kappa in kappas.items():
        cause = "only one label occurs" if matched else "nothing matches"
        yield f"Cohen's kappa{qualifier}: " + (f"{kappa.value:.3f}" if kappa else f"undefined, since {cause}")
    for qualifier, kappa in kappas.items():
        is_defined = kappa is not None and kappa.lower is not None
        bounds = f"{kappa.lower:.3f} to {kappa.upper:.3f}" if kappa and is_defined else "undefined"
        yield f"95% confidence interval of kappa{qualifier}: {bounds}"
    yield from ("", *_format_confusion_table(agreement.confusion_table))
    for title, items in (
        ("Only in A", [item for item in agreement.items if not item.second_label]),
        ("Only in B", [item for item in agreement.items if not item.first_label]),
        ("With different labels, A ≠ B", different),
    ):
        yield from ("", f"{title}: {len(items)}", *(_format_item(item, show_paths) for item in items))


def run(options: argparse.Namespace) -> int:
    from handshape.annotation import exports
    from handshape.annotation.comparison import compare_codings
    from handshape.annotation.csv_output import check_table_output, write_table

    if (
        options.csv
        and options.disagreements
        and os.path.realpath(options.csv) == os.path.realpath(options.disagreements)
    ):
        raise HandshapeError(f"{options.csv}: cannot take both the confusion table and the disagreements")
    for path, columns in (
        (options.csv, exports.CONFUSION_COLUMNS),
        (options.disagreements, exports.DISAGREEMENT_COLUMNS),
    ):
        if path:
            check_table_output(path, columns, options.overwrite)
    comparison = compare_codings(options.first, options.second, get_selection(options), options.overlap)
    for message in *comparison.notes, *comparison.problems:
        print_message(message)
    for path, rows in (
        (options.csv, exports.build_confusion_rows(comparison.agreement.confusion_table)),
        (options.disagreements, exports.build_disagreement_rows(comparison.disagreements)),
    ):
        if path:
            write_table(path, rows, exports.AGREEMENT_VERSION, options.overwrite)
    is_corpus = options.first.is_dir()
    lines = [f"Files coded by both: {comparison.file_count}"] if is_corpus else []
    lines += _format_report(comparison.agreement, is_corpus)
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))
    return int(bool(comparison.problems))
