"""What taught classes capture, what trained profiles reject, and what teaching gains.

    ./dev run python tests/benchmarks/open_set.py eval
    ./dev run python tests/benchmarks/open_set.py train min_radius=0.3 spread_gain=10

Choose `OpenSetParameters` on `train`; `eval` only measures. The first run with a set of models fills a cache.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
from eval_cache import MODELS, SPLITS, load_photos, load_segments, load_tracks

from handshape import renamed
from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.dictionary import BACKGROUND_LABEL
from handshape.classification.open_set import OPEN_SET_PARAMETERS, LabeledDescriptors
from handshape.classification.smoothing import select_labels
from handshape.config.profiles import Example
from handshape.inventory import SHAPE_SETS
from handshape.tracking.example_quality import is_sharp, is_unoccluded

DICTIONARY, SHAPES = MODELS.dictionary, list(SHAPE_SETS["asl"])
NEW_LABEL = "new class"
FIVE_LETTERS = ["A", "B", "L", "V/2", "Y"]


def label_photos(classifier, descriptors):
    probabilities, restarts = classifier.predict_probabilities(descriptors), np.ones(len(descriptors), bool)
    return np.array(classifier.labels)[select_labels(probabilities, restarts, -1, classifier.min_margin, 0.0)[0]]


def make_examples(photos, indices):
    return [LabeledDescriptors(photos.labels[index], photos.views[index]) for index in indices]


def relabel_frames(tracks, classifier):
    """Return the label of each hand-frame of the tracks, smoothed over time as in `handshape track`."""
    settings = SimpleNamespace(classifier=classifier, affsam=MODELS.affsam)
    return np.concatenate([renamed(track, settings).hands["label"][np.isfinite(track.hands["x"])] for track in tracks])


def measure_capture(split, parameters, trial_count, label, example_count=1):
    """Teach `label` from `example_count` annotations of one shape, and count its gains in other videos.

    No handshapes are annotated, so shapes are model-labelled: a frame shows another shape unless the untaught
    classifier's best guess for the annotation is among its three best for the frame.
    """
    tracks, segments = load_tracks(split), load_segments(split)
    frames = [track.hands["descriptor"][np.isfinite(track.hands["x"])].astype(np.float32) for track in tracks]
    videos = np.repeat(range(len(tracks)), list(map(len, frames)))
    inventory = HandshapeClassifier(DICTIONARY, SHAPE_SETS["all"])
    frame_guesses = np.argsort(inventory.predict_probabilities(np.concatenate(frames))[:, :-1])[:, -3:]
    had_label = relabel_frames(tracks, inventory) == label
    enrolled = [
        (video, views)
        for video, views, image, side, frame in zip(*segments, strict=True)
        if is_unoccluded(getattr(tracks[video][frame], side))
        and is_sharp(Example(label, cv2.imencode(".png", image[..., ::-1])[1].tobytes()))
    ]
    annotations = defaultdict(list)
    for video, views in enrolled:
        annotations[inventory.predict_probabilities(views)[:, :-1].mean(0).argmax()].append(
            (video, LabeledDescriptors(label, views, is_posed=False))
        )
    trials = [
        (shape, *zip(*own[start : start + example_count], strict=True))
        for shape, own in annotations.items()
        for start in range(0, len(own) - example_count + 1, example_count)
    ]
    rates = []
    for shape, taught_videos, examples in trials[:: max(1, len(trials) // trial_count)]:
        classifier = HandshapeClassifier(
            DICTIONARY, [*dict.fromkeys([*SHAPE_SETS["all"], label])], examples, parameters=parameters
        )
        gained = (relabel_frames(tracks, classifier) == label) & ~had_label
        is_other_video = ~np.isin(videos, taught_videos)
        rates.append([gained[is_other_video & (frame_guesses != shape).all(1)].mean(), gained[is_other_video].mean()])
    (mean, any_mean), (worst, any_worst) = np.mean(rates, 0), np.max(rates, 0)
    print(
        f"{label!r} from {example_count} of {len(enrolled)} annotations, in {len(videos)} hand-frames: {mean:.2%} of "
        f"other shapes captured, at worst {worst:.2%}, and 1% or more in {np.sum(np.array(rates)[:, 0] >= 0.01)} of "
        f"{len(rates)} trials; {any_mean:.2%} of all, at worst {any_worst:.2%}"
    )


def measure_photo_capture(split, photos, parameters, random):
    """Teach a new class from five photos of a letter, and count the hand-frames of natural signing that get it."""
    tracks, rates = load_tracks(split), []
    for shape in sorted(set(photos.labels))[::3]:
        indices = random.permutation(np.flatnonzero(photos.labels == shape))[:5]
        examples = [LabeledDescriptors(NEW_LABEL, photos.views[index]) for index in indices]
        classifier = HandshapeClassifier(DICTIONARY, [*SHAPE_SETS["all"], NEW_LABEL], examples, parameters=parameters)
        rates.append(np.mean(relabel_frames(tracks, classifier) == NEW_LABEL))
    print(f"{NEW_LABEL!r} from five photos: {np.mean(rates):.2%} of all hand-frames, at worst {max(rates):.2%}")


def measure_rejection(photos, parameters, random):
    """Train on ten photos of each of five letters from one set, and label the other sets' photos."""
    letters = sorted(set(photos.labels))
    choices = {
        "A, B, L, V, Y": [FIVE_LETTERS],
        "five random letters": [random.choice(letters, 5, False) for _ in range(12)],
    }
    for name, label_sets in {**choices, "all letters": [letters]}.items():
        rejected, correct = [], []
        for group in sorted(set(photos.groups)):
            is_training = photos.groups == group
            for labels in label_sets:
                indices = [random.permutation(np.flatnonzero(is_training & (photos.labels == x)))[:10] for x in labels]
                if sum(map(bool, map(len, indices))) >= max(5, len(labels) * 2 // 3):
                    examples = make_examples(photos, np.concatenate(indices))
                    trained = sorted({example.label for example in examples})
                    predicted = label_photos(
                        HandshapeClassifier(DICTIONARY, trained, examples, True, parameters), photos.descriptors
                    )
                    is_known = np.isin(photos.labels, trained)
                    rejected.extend(predicted[~is_known] == BACKGROUND_LABEL)
                    correct.extend((predicted == photos.labels)[is_known & ~is_training])
        print(f"Trained on {name}: {np.mean(rejected):.1%} of others unlabelled; {np.mean(correct):.1%} of own correct")


def measure_signer_teaching(photos, parameters):
    """Teach a signer's first, or last, photo of each letter, and label that signer's other photos."""
    for name, step in ("first", 1), ("last", -1):
        before, after = [], []
        for signer in sorted(set(photos.signers)):
            indices = np.flatnonzero(photos.signers == signer)[::step]
            taught = indices[np.unique(photos.letters[indices], return_index=True)[1]]
            if len(tests := np.setdiff1d(indices, taught)):
                for results, examples in (before, []), (after, make_examples(photos, taught)):
                    classifier = HandshapeClassifier(DICTIONARY, SHAPES, examples, parameters=parameters)
                    results.extend(label_photos(classifier, photos.descriptors[tests]) == photos.labels[tests])
        print(f"The {name} photo of each letter: {np.mean(before):.1%} before, {np.mean(after):.1%} after")


def measure_new_class_teaching(photos, parameters, random):
    """Remove a shape from the dictionary, teach it from five photos of other sets, and label one set's photos."""
    scores, others = [], []
    for shape in sorted(set(photos.labels)):
        dictionary = DICTIONARY.select_labels([label for label in set(DICTIONARY.labels) if label != shape])
        is_shape, correct = photos.labels == shape, []
        for group in sorted(set(photos.groups[is_shape])):
            is_test = photos.groups == group
            if len(candidates := np.flatnonzero(is_shape & ~is_test)) >= 5:
                examples = make_examples(photos, random.choice(candidates, 5, replace=False))
                classifier = HandshapeClassifier(dictionary, SHAPES, examples, parameters=parameters)
                hits = label_photos(classifier, photos.descriptors[is_test]) == photos.labels[is_test]
                correct.extend(hits[is_shape[is_test]])
                others.extend(hits[~is_shape[is_test]])
        scores += [np.mean(correct)] if correct else []
    print(f"Five photos a shape: {np.mean(scores):.1%} over {len(scores)} shapes; the rest {np.mean(others):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("split", choices=SPLITS)
    parser.add_argument("overrides", nargs="*", metavar="NAME=VALUE", help="fields of OpenSetParameters")
    parser.add_argument("--annotations", type=int, default=100, help="about how many to teach; 0 skips that measure")
    options = parser.parse_args()
    overrides = {name: float(value) for name, value in (text.split("=") for text in options.overrides)}
    parameters, photos = replace(OPEN_SET_PARAMETERS, **overrides), load_photos(options.split)
    measure_signer_teaching(photos, parameters)
    measure_new_class_teaching(photos, parameters, np.random.default_rng(0))
    measure_rejection(photos, parameters, np.random.default_rng(0))
    if options.annotations:
        measure_capture(options.split, parameters, options.annotations, NEW_LABEL)
        measure_capture(options.split, parameters, max(1, options.annotations // 4), "R")
        measure_capture(options.split, parameters, options.annotations, NEW_LABEL, example_count=5)
        measure_photo_capture(options.split, photos, parameters, np.random.default_rng(0))
