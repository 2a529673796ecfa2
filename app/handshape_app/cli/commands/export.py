"""`handshape export`: the confirmed labels in ELAN files, as tables and as labelled crops."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from handshape.errors import HandshapeError
from handshape_app.cli.commands.eaf_options import add_eaf_options, get_selection
from handshape_app.cli.options import add_overwrite_option, add_video_options
from handshape_app.console import print_message, report_error
from handshape_app.settings_options import SettingsOptions

if TYPE_CHECKING:
    from handshape.annotation.annotation_set import AnnotationSet
    from handshape.annotation.crop_export import CropWriter
    from handshape.annotation.csv_output import Row

STANDARD_OUTPUT = Path("-")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape export", description="Export the handshapes that were decided in ELAN files. Suggestions never are."
    )
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=".eaf files, or directories of them")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.csv", help="the table (printed, if nothing is asked for)"
    )
    parser.add_argument(
        "--by",
        choices=["annotation", "sign"],
        default="annotation",
        help="a row for each handshape annotation (the default), or for each gloss annotation, coded or not",
    )
    parser.add_argument("--summary", type=Path, metavar="OUT.csv", help="frequency and duration by handshape, or -")
    parser.add_argument(
        "--crops", type=Path, metavar="DIRECTORY", help="an image of each annotation, in a new directory"
    )
    add_overwrite_option(parser)
    add_video_options(parser)
    add_eaf_options(parser)
    parser.set_defaults(profile="none")
    return parser


def _write_rows(path: Path, rows: list[Row], overwrite: bool) -> None:
    from handshape.annotation.csv_output import format_csv
    from handshape.annotation.exports import FORMAT_VERSION, write_csv

    if path == STANDARD_OUTPUT:
        sys.stdout.buffer.write(format_csv(rows, FORMAT_VERSION).encode())
    else:
        write_csv(path, rows, overwrite)


def _write_crops(files: list[AnnotationSet], writer: CropWriter, options: argparse.Namespace) -> int:
    """Return the number of files that failed."""
    from tqdm import tqdm

    from handshape.annotation.track_features import TrackFeatures
    from handshape.corrections.revisions import load_corrected_track

    settings, failure_count = SettingsOptions.from_arguments(options).settings, 0
    for file in tqdm([file for file in files if file.annotations], unit=" files", disable=None):
        try:
            media, time_map = file.open_video(get_selection(options))
            features = TrackFeatures(load_corrected_track(media.path, settings), time_map)
            if missing_count := len(file.annotations) - len(list(writer.write(file, media, features))):
                counts = f"{missing_count} of {len(file.annotations)}"
                print_message(f"{file.path}: {counts} annotations have no crop, since the hand is not in view")
        except Exception as error:
            report_error(error, file.path)
            failure_count += 1
    writer.finish()
    return failure_count


def _select_coder(files: list[AnnotationSet], coder: str) -> list[AnnotationSet]:
    coders = [{coding.coder for coding in file.annotations} or {file.coder} for file in files]
    if not (selected := [file for file, names in zip(files, coders, strict=True) if coder in names]):
        raise HandshapeError(
            f"no file has the coder {coder!r}, only {', '.join(map(repr, sorted(set().union(*coders))))}"
        )
    return [file.rename_coders({coder: coder}) for file in selected]


def run(options: argparse.Namespace) -> int:
    from handshape.annotation import exports
    from handshape.annotation.annotation_set import read_annotation_set
    from handshape.annotation.coders import assign_coder_names
    from handshape.annotation.csv_output import check_table_output
    from handshape.annotation.discovery import find_eaf_files
    from handshape.annotation.eaf import Eaf

    is_by_sign = options.by == "sign"
    output = options.output or (None if (options.summary or options.crops) and not is_by_sign else STANDARD_OUTPUT)
    if output and options.summary and os.path.realpath(output) == os.path.realpath(options.summary):
        raise HandshapeError(f"{output}: cannot take both the annotations and the summary")
    output_columns = exports.SIGN_COLUMNS if is_by_sign else exports.ANNOTATION_COLUMNS
    for target, columns in (output, output_columns), (options.summary, exports.SUMMARY_COLUMNS):
        if target and target != STANDARD_OUTPUT:
            check_table_output(target, columns, options.overwrite)
    crop_writer = None
    if options.crops:
        from handshape.annotation import crop_export  # loads the tracker, which tables do not need

        crop_writer = crop_export.CropWriter(options.crops)
    problems: list[str] = []
    paths, files = find_eaf_files(options.inputs, problems), []
    for problem in problems:
        print_message(problem)
    # Coders are selected after they are named, since a name such as "coding 2" depends on the other files.
    selection = replace(get_selection(options), coder=None)
    for path in paths:
        try:
            files.append(read_annotation_set(Eaf.read(path), selection, allow_uncoded=is_by_sign))
            if is_by_sign and not any(signer.signs for signer in files[-1].signers):
                print_message(f"{path}: has no row, since no tier with annotations has “gloss” in its name")
        except Exception as error:
            report_error(error, path)
    if not files:
        return 1
    has_failures = bool(problems) or len(files) < len(paths)
    files, has_repeats = assign_coder_names(files)
    if options.coder is not None:
        files = _select_coder(files, options.coder)
    if output:
        build_rows = exports.build_sign_rows if is_by_sign else exports.build_annotation_rows
        _write_rows(output, build_rows(files), options.overwrite)
    if options.summary:
        if has_repeats and options.coder is None:
            print_message("a video has several codings, so the summary counts each coder apart; --coder selects one")
        by_coder = has_repeats or options.coder is not None
        _write_rows(options.summary, exports.build_summary_rows(files, by_coder), options.overwrite)
    failure_count = _write_crops(files, crop_writer, options) if crop_writer else 0
    return int(has_failures or failure_count > 0)
