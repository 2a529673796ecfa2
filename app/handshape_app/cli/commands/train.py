"""`handshape train`: trains a profile from labelled footage, and cross-validates it."""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from handshape.errors import HandshapeError
from handshape_app.cli.commands.eaf_options import add_eaf_options, get_selection
from handshape_app.cli.commands.table_options import add_encoding_option
from handshape_app.cli.commands.teach import extract_clip_examples
from handshape_app.cli.options import add_overwrite_option, add_video_options
from handshape_app.console import print_message
from handshape_app.settings_options import SettingsOptions

if TYPE_CHECKING:
    from handshape.config.settings import Settings
    from handshape.training.clips import LabeledClip


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape train",
        description="Build an Aff-SAM and a classifier of your own shapes, and test it with each signer left out.",
        epilog="Arrange directories as SIGNER/LABEL/FILE. In .eaf files, a tier's participant is the signer.",
    )
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="directories or .eaf files")
    parser.add_argument("--profile", required=True, metavar="NAME", help="the new profile: a name or a .profile file")
    parser.add_argument(
        "--confusion", type=Path, metavar="OUT.png", help="the confusion matrix (default: beside the profile)"
    )
    parser.add_argument(
        "--lexicon",
        type=Path,
        metavar="TABLE",
        help="weak labels: a table of glosses and handshapes, for glossed .eaf files or SIGNER/GLOSS.mp4 clips",
    )
    add_encoding_option(parser)
    add_overwrite_option(parser)
    add_video_options(parser)
    add_eaf_options(parser)
    return parser


def _check_profile_output(path: Path, overwrite: bool) -> None:
    """A profile may hold taught examples, so even one of ours is replaced only with `overwrite`."""
    from handshape.storage.files import check_writable

    if check_writable(path) and not overwrite:
        raise HandshapeError(f"{path}: already exists; train makes a new profile, so give another name, or --overwrite")


def _find_clips(options: argparse.Namespace, settings: "Settings") -> list["LabeledClip"]:
    from tqdm import tqdm

    from handshape.annotation.lexicon import Lexicon, index_entries
    from handshape.annotation.lexicon_table import read_lexicon
    from handshape.training.clips import expand_corpus, find_labeled_clips
    from handshape.training.lexicon_clips import find_glossed_files, find_lexicon_clips

    selection = get_selection(options)
    if options.lexicon is None:
        inputs = [file for path in options.inputs for file in expand_corpus(path, selection)]
        return [clip for path in inputs for clip in find_labeled_clips(path, settings, selection=selection)]
    lexicon = Lexicon(index_entries(read_lexicon(options.lexicon, options.encoding)))
    paths = tqdm([file for path in options.inputs for file in find_glossed_files(path)], unit=" files", disable=None)
    if not (clips := [clip for path in paths for clip in find_lexicon_clips(path, lexicon, settings, selection)]):
        raise HandshapeError(
            f"{options.lexicon}: labels no sign of the inputs; their glosses or clip names must be in it"
        )
    return clips


def run(options: argparse.Namespace) -> int:
    from handshape.storage.files import check_output, lock_file, make_directory
    from handshape.training.cross_validation import cross_validate, train_profile
    from handshape_app.cli.confusion_image import is_confusion_image, save_confusion_image

    settings_options = SettingsOptions.from_arguments(options, may_be_new=True)
    if settings_options.profile is None:
        raise HandshapeError("train needs a profile, not none")
    confusion_path = options.confusion or settings_options.profile.with_suffix(".confusion.png")
    if confusion_path.suffix.lower() != ".png":
        raise HandshapeError(f"{confusion_path}: the confusion matrix must be a .png file")
    make_directory(settings_options.profile.parent)
    _check_profile_output(settings_options.profile, options.overwrite)
    check_output(confusion_path, is_confusion_image, options.overwrite)
    settings = replace(settings_options, profile=None).settings  # a profile that is being replaced has no effect
    clips = _find_clips(options, settings)
    examples_by_clip = extract_clip_examples(clips, settings)
    signers = defaultdict(list)
    for clip, examples in zip(clips, examples_by_clip, strict=True):
        if examples:
            signers[clip.signer].append(examples)
    models = settings.models
    profile = train_profile([example for examples in examples_by_clip for example in examples], models)
    with lock_file(settings_options.profile):
        # Another process may have created it meanwhile.
        _check_profile_output(settings_options.profile, options.overwrite)
        profile.save(settings_options.profile, overwrite=options.overwrite)
    print(f"Saved {settings_options.profile}: {len(profile.examples)} examples of {len(profile.labels)} shapes")
    if len(signers) < 2:
        print_message("accuracy needs two signers or more, in directories arranged as SIGNER/LABEL/FILE")
    else:
        result = cross_validate(signers, models)
        for signer, (correct_count, total) in result.signer_scores.items():
            print(f"{100 * correct_count / total:5.1f}% of {total:4}  {signer}")
        print(f"{100 * result.accuracy:5.1f}% classified correctly, with each signer left out in turn")
        save_confusion_image(result, confusion_path, overwrite=options.overwrite)
        print(f"Saved {confusion_path}")
    return int(not all(examples_by_clip))
