"""`handshape teach`: adds examples or an adaptation to a profile, lists them, or removes them."""

from __future__ import annotations

import argparse
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from handshape.errors import HandshapeError
from handshape_app.cli.commands.eaf_options import add_eaf_options, get_selection
from handshape_app.cli.options import add_profile_option, add_video_options
from handshape_app.console import print_message, report_error
from handshape_app.settings_options import SettingsOptions

if TYPE_CHECKING:
    from handshape import Profile, Settings
    from handshape.config.profiles import Example
    from handshape.training.clips import LabeledClip


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape teach",
        description="Teach a new shape, or a signer's variant of a known one. It applies without a training run.",
        epilog="Without --label, a photo or video is labelled with the name of its directory. "
        "A directory of coded ELAN files gives their decisions.",
    )
    parser.add_argument("inputs", nargs="*", type=Path, metavar="INPUT", help="photos, videos, directories, .eaf files")
    parser.add_argument("--label", metavar="NAME", help="the shape that every input shows")
    parser.add_argument("--from", dest="start", type=float, default=0, metavar="SECONDS", help="of each video")
    parser.add_argument("--to", dest="stop", type=float, default=math.inf, metavar="SECONDS")
    parser.add_argument("--hand", choices=["left", "right"], help="the signer's own (default: the higher one)")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--adapt", action="store_true", help="adapt the model to the signer's hand in the inputs")
    action.add_argument("--list", action="store_true", help="list the examples")
    action.add_argument("--remove", action="append", metavar="ID|LABEL", help="an example, a shape's, or `adaptation`")
    add_profile_option(parser)
    add_video_options(parser)
    add_eaf_options(parser)
    return parser


def extract_clip_examples(clips: list[LabeledClip], settings: Settings) -> list[list[Example]]:
    """Return the examples of each clip. A clip that fails is reported, and has none."""
    from tqdm import tqdm

    from handshape.training.examples import ExampleExtractor

    extractor, examples_by_clip = ExampleExtractor(settings), []
    for clip in tqdm(clips, leave=False, disable=None, delay=0.5):
        try:
            examples_by_clip.append(extractor.extract_examples(clip))
        except Exception as error:  # the other clips are still read
            report_error(error, clip.path)
            examples_by_clip.append([])
    return examples_by_clip


def _print_examples(profile: Profile) -> None:
    for example in profile.examples:
        print(example.id, example.label, example.source, sep="\t")
    suffix = "; adapted to a signer" if profile.adaptation is not None else ""
    print_message(f"{len(profile.examples)} examples of {len(profile.labels)} shapes{suffix}")


def _remove_items(texts: list[str], settings: Settings) -> Profile:
    """Return the profile without the example ids, labels or `adaptation` in `texts`."""
    profile = settings.profile
    for text in texts:
        label = settings.resolve_label(text)
        if ids := [example.id for example in settings.profile.examples if example.id == text or example.label == label]:
            profile = profile.without_examples(ids)
        elif text == "adaptation" and profile.adaptation is not None:
            profile = replace(profile, adaptation=None)
        else:
            raise HandshapeError(f"the profile has no example or shape {text!r}; nothing was removed")
    print(f"Removed {len(settings.profile.examples) - len(profile.examples)} examples.")
    return profile


def _adapt_profile(clips: list[LabeledClip], settings: Settings) -> Profile:
    """Return the adapted profile, or the same one if adapting gains nothing."""
    from handshape.training.examples import evaluate_adaptation_from_frames

    result = evaluate_adaptation_from_frames((frame for clip in clips for frame in clip.iter_frames()), settings)
    print(result.describe())
    return replace(settings.profile, adaptation=result.matrix) if result.has_gain else settings.profile


def _enroll_clips(clips: list[LabeledClip], settings: Settings) -> tuple[Profile, bool]:
    """Return the profile with the clips' examples, and whether every clip gave some."""
    clips = [replace(clip, label=settings.resolve_label(clip.label)) for clip in clips]
    examples_by_clip = extract_clip_examples(clips, settings)
    if not (examples := [example for clip_examples in examples_by_clip for example in clip_examples]):
        raise HandshapeError("nothing was taught")
    for label, count in Counter(example.label for example in examples).items():
        print(f"{label}: {count} taught")
    return settings.profile.with_examples(examples), all(examples_by_clip)


def _find_clips(options: argparse.Namespace, settings: Settings) -> tuple[list[LabeledClip], bool]:
    """Return the clips of all inputs, and whether every input could be read."""
    from handshape.geometry import Side
    from handshape.training.clips import expand_corpus, find_labeled_clips

    label, side = "any" if options.adapt else options.label, options.hand and Side(options.hand)
    selection, clips, is_complete = get_selection(options), [], True
    paths: list[Path] = []
    for path in options.inputs:
        try:
            paths += expand_corpus(path, selection) if label is None else [path]
        except Exception as error:  # the other inputs are still taught
            report_error(error, path)
            is_complete = False
    for path in paths:
        try:
            clips += find_labeled_clips(path, settings, label, options.start, options.stop, side, selection)
        except Exception as error:
            report_error(error, path)
            is_complete = False
    return clips, is_complete


def run(options: argparse.Namespace) -> int:
    from handshape.config.profiles import get_descriptors

    settings_options = SettingsOptions.from_arguments(options, may_be_new=not (options.list or options.remove))
    if settings_options.profile is None:
        raise HandshapeError("teach needs a profile, not none")
    if bool(options.inputs) == bool(options.list or options.remove):
        raise HandshapeError("give inputs to teach from, or else --list or --remove")
    if not 0 <= options.start < options.stop:
        raise HandshapeError("--from must be 0 or more, and before --to")
    settings = settings_options.settings
    if options.list:
        _print_examples(settings.profile)
        return 0
    clips, is_complete = _find_clips(options, settings)
    if options.remove:
        profile = _remove_items(options.remove, settings)
    elif not clips:
        return 1
    elif options.adapt:
        profile = _adapt_profile(clips, settings)
    else:
        profile, has_all_examples = _enroll_clips(clips, settings)
        is_complete &= has_all_examples
    if profile is not settings.profile:
        for example in profile.examples:
            get_descriptors(example, settings.models.embedder)  # cached, and so saved with the profile
        profile.save_changes(settings_options.profile, since=settings.profile)
        print(f"Saved {settings_options.profile}")
    return int(not is_complete)
