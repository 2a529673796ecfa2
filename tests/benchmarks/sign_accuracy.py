"""Sign lookup, description, segmentation and search on ../shared/data/eval.

    python tests/benchmarks/sign_accuracy.py scores description joined fusion [--work DIRECTORY]
    python tests/benchmarks/sign_accuracy.py mediapipe --peer PYTHON [--glosses COUNT]

Tracks are cached in the work directory. `scores` gives what ../shared/score.py gives for `handshape signs`.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

import cv2
import numpy as np
from eval_data import EVAL_DIRECTORY, SCORER, print_table
from scipy.optimize import linear_sum_assignment

import handshape
from handshape import Frame, Settings, SignAnalyzer, find_signs, search_track
from handshape.media.writer import write_video
from handshape.signs.dictionary import load_shipped_dictionary
from handshape.signs.entries import get_stroke
from handshape.signs.frames import extract_sign_frames
from handshape.signs.matching import BLOCK_WEIGHTS, MATCHING_PARAMETERS, TemplateMatcher
from handshape.signs.segmentation import Stroke
from handshape.signs.templates import extract_template
from recipes.calibration.sign_dictionary import describe_clip, load_track, read_clips
from recipes.calibration.sign_parameters import fit_matching_parameters, make_retrieval_tasks

SETTINGS, TRAIN_DIRECTORY = Settings(), EVAL_DIRECTORY.with_name("train")
SIGN_ROWS = SCORER["read_rows"](EVAL_DIRECTORY / "signs.csv")
LOOKUP_ROWS = [row for row in SIGN_ROWS if row["in_dictionary"] == "1"]
JOINED_CLIP_COUNT, JOINED_SIZE = 50, (640, 360)
MOVEMENT = ["position", "trajectory", "direction", "extent", "path_length"]
APPEARANCE = ["descriptor", "mean_descriptor"]
LANDMARKS = [name for name in BLOCK_WEIGHTS if name not in APPEARANCE]
print_rate = SCORER["print_rate"]


@cache
def get_track(data_directory, path):
    return load_track(data_directory, Path(path), OPTIONS.work, SETTINGS)


@cache
def get_signs(path):
    return find_signs(get_track(EVAL_DIRECTORY, path), load_shipped_dictionary())


def get_longest_sign(path):
    return max(get_signs(path), key=lambda sign: len(sign.frames), default=None)


def compute_iou(first, second):
    common = len(range(max(first.start, second.start), min(first.stop, second.stop)))
    return common / (len(first) + len(second) - common)


def report_scores():
    russian_rows = SCORER["read_rows"](EVAL_DIRECTORY / "russian.csv")
    for suite, reference in (("sign-lookup", LOOKUP_ROWS), ("sign-features", russian_rows)):
        with tempfile.TemporaryDirectory() as directory:
            files = [(row["file"], get_signs(row["file"])) for row in reference]
            handshape.write_sign_table(path := Path(directory, "signs.csv"), files)
            results = defaultdict(list)
            for row in SCORER["read_rows"](path):
                results[row["file"]].append(row)
        print(f"{suite} {SCORER['SUITES'][suite][2](reference, results):.1f}")
    glossed = [
        (sign.gloss, row["gloss"]) for row in LOOKUP_ROWS if (sign := get_longest_sign(row["file"])) and sign.gloss
    ]
    print_rate(
        "precision",
        [re.sub("[^a-z]", "", given.lower()) == expected for given, expected in glossed],
        "known signs that got a gloss",
    )
    unknown = [get_longest_sign(row["file"]) for row in SIGN_ROWS if row not in LOOKUP_ROWS]
    print_rate("false glosses", [bool(sign and sign.gloss) for sign in unknown], "signs outside the dictionary")


def report_description():
    pairs = [(row, get_longest_sign(row["file"])) for row in SIGN_ROWS if row["handshape"]]
    one_hand_leads = [(row, sign) for row, sign in pairs if row["sign_type"] != "SymmetricalOrAlternating"]
    print_rate("dominant hand", [bool(sign and sign.dominant.side == row["hand"]) for row, sign in one_hand_leads])
    labels = [sign and SCORER["ASL_LEX_MERGES"].get(label := sign.dominant.start.label, label) for _, sign in pairs]
    print_rate("start shape", [label == row["handshape"] for label, (row, _) in zip(labels, pairs, strict=True)])
    for name in ("sign_type", "location"):
        values = [(row[name], getattr(sign, name, "-")) for row, sign in pairs if row[name] and ";" not in row[name]]
        baseline = Counter(expected for expected, _ in values).most_common(1)[0][1] / len(values)
        print_rate(name, [expected == given for expected, given in values], f"(commonest class {100 * baseline:.1f})")
        SCORER["print_confusions"](Counter(f"{expected}>{given}" for expected, given in values if expected != given))


def iter_joined_images(clips):
    """Yield the images of each clip's interval, padded to one size."""
    for path, interval in clips:
        for frame in handshape.open_media(EVAL_DIRECTORY / path).frames(interval.start):
            if frame.index >= interval.stop:
                break
            scale = min(np.divide(JOINED_SIZE, frame.picture.shape[1::-1]))
            image = cv2.resize(frame.picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            x, y = np.subtract(JOINED_SIZE, image.shape[1::-1])
            yield cv2.copyMakeBorder(image, y // 2, y - y // 2, x // 2, x - x // 2, cv2.BORDER_CONSTANT)


def report_joined():
    """Join the clips without their rest: from the first to the last active frame, or else the strokes alone."""
    rows = random.Random(0).sample([row for row in LOOKUP_ROWS if get_signs(row["file"])], JOINED_CLIP_COUNT)
    strokes = [get_longest_sign(row["file"]).frames for row in rows]
    runs = []
    for row, stroke in zip(rows, strokes, strict=True):
        track = get_track(EVAL_DIRECTORY, row["file"])
        runs.append(
            next(run for run in SignAnalyzer(track).segmenter.find_runs(range(len(track))) if stroke.start in run)
        )
    examples = {clip.gloss: clip for clip in read_clips(TRAIN_DIRECTORY)}
    for name, intervals in (("runs", runs), ("strokes", strokes)):
        offsets = [0, *accumulate(map(len, intervals))]
        expected = [
            range(stroke.start - interval.start + offset, stroke.stop - interval.start + offset)
            for stroke, interval, offset in zip(strokes, intervals, offsets, strict=False)
        ]
        if not (path := OPTIONS.work / "joined" / f"{name}-{hash(tuple(offsets))}.mp4").exists():
            path.parent.mkdir(exist_ok=True)
            images = iter_joined_images(zip((row["file"] for row in rows), intervals, strict=True))
            write_video(
                path,
                (Frame(picture=image, index=index, time=index / 30) for index, image in enumerate(images)),
                fast_preset=True,
            )
        track = get_track(path.parent, path.name)
        for suffix, variant in (
            ("", track),
            (", cuts ignored", replace(track, shot_starts=np.zeros(len(track), bool))),
        ):
            found = [sign.frames for sign in find_signs(variant)]
            hits = [any(compute_iou(frames, stroke) >= 0.5 for frames in found) for stroke in expected]
            print_rate(name + suffix, hits, f"signs at IoU 0.5, among {len(found)} found")
    analyzer, ranks = SignAnalyzer(track), []
    for row in rows:
        targets = [
            range(*pair) for other, pair in zip(rows, pairwise(offsets), strict=True) if other["gloss"] == row["gloss"]
        ]
        example = describe_clip(get_track(TRAIN_DIRECTORY, examples[row["gloss"]].path))
        hits = search_track(analyzer, example, 5) if example else []
        ranks.append([any(hit.frames[len(hit.frames) // 2] in target for target in targets) for hit in hits])
    for count in (1, 5):
        print_rate(f"search top-{count}", [any(row[:count]) for row in ranks], "searches by a PopSign clip")


def load_clips():
    """Return PopSign's clips and the lookup rows that show a sign, each with its track and its stroke."""
    train = [(clip, get_track(TRAIN_DIRECTORY, clip.path)) for clip in read_clips(TRAIN_DIRECTORY)]
    gallery = [(clip, track, get_stroke(sign)) for clip, track in train if (sign := describe_clip(track))]
    signs = [(row, get_longest_sign(row["file"])) for row in SIGN_ROWS]
    return gallery, [(row, get_track(EVAL_DIRECTORY, row["file"]), get_stroke(sign)) for row, sign in signs if sign]


def adapt_to_signers(templates, signers):
    """Subtract from each template its signer's mean appearance and position, estimated from their other clips.

    The mean is shrunk towards that of all signers, as if each had 10 more clips.
    """
    adapted, signers = list(templates), np.array(signers)
    for name in ("descriptors", "positions"):
        means = np.array([getattr(template, name)[:, 0].mean(0) for template in templates])
        for index, template in enumerate(adapted):
            others = means[(signers == signers[index]) & (np.arange(len(means)) != index)]
            offset = (others - means.mean(0)).sum(0) / (len(others) + 10)
            adapted[index] = replace(template, **{name: getattr(template, name) - offset})
    return adapted


def compute_accuracies(clips, gallery, rows, queries, parameters, query_count):
    """Return the top-1, top-5 and top-10 percentages. Of the `query_count` queries, those without a sign miss."""
    entries = [
        replace(template, is_hand_count_known=not clip.is_one_handed_rendition)
        for clip, template in zip(clips, gallery, strict=True)
    ]
    matcher, glosses, ranks = TemplateMatcher(entries, parameters), np.array([clip.gloss for clip in clips]), []
    for row, query in zip(rows, queries, strict=True):
        if row["in_dictionary"] == "1" and row["gloss"] in glosses:
            distances = matcher.compute_distances(query)
            ranks.append(len(set(glosses[distances < distances[glosses == row["gloss"]].min()])))
    return [100 * sum(rank < count for rank in ranks) / query_count for count in (1, 5, 10)]


def make_templates(items, uses_coefficients):
    templates = []
    for _, track, stroke in items:
        frames = extract_sign_frames(track)
        if uses_coefficients:
            frames = replace(frames, descriptors=track.hands["coefficients"] / SETTINGS.affsam.total_deviation)
        templates.append(extract_template(frames, stroke))
    return templates


def report_fusion():
    """The Aff-SAM paper's experiment. Each row's weights are fitted on PopSign."""
    gallery_items, query_items = load_clips()
    clips, rows, table = [item[0] for item in gallery_items], [item[0] for item in query_items], {}
    variants = {
        True: {"λ": APPEARANCE, "λ and movement": APPEARANCE + MOVEMENT},
        False: {
            "Movement": MOVEMENT,
            "Descriptor": APPEARANCE,
            "Descriptor and movement": APPEARANCE + MOVEMENT,
            "Keypoints and movement": LANDMARKS,
            "Descriptor, keypoints and movement": list(BLOCK_WEIGHTS),
        },
    }
    for uses_coefficients, block_sets in variants.items():
        gallery, queries = (make_templates(items, uses_coefficients) for items in (gallery_items, query_items))
        adapted = adapt_to_signers(gallery + queries, [clip.signer for clip in clips] + [row["signer"] for row in rows])
        for name, blocks in block_sets.items():
            parameters = fit_matching_parameters(make_retrieval_tasks(clips, gallery, set(blocks) & set(BLOCK_WEIGHTS)))
            table[name] = [
                *compute_accuracies(clips, gallery, rows, queries, parameters, len(LOOKUP_ROWS)),
                *compute_accuracies(
                    clips, adapted[: len(clips)], rows, adapted[len(clips) :], parameters, len(LOOKUP_ROWS)
                ),
            ]
    print_table(["Features", "Top 1", "Top 5", "Top 10", "Adapted: top 1", "Top 5", "Top 10"], table)


def substitute_landmarks(track, stroke, landmarks):
    """Return the stroke's template from MediaPipe's `landmarks`, each given to the nearer of our hands."""
    hands = track.hands.copy()
    for name in ("x", "y", "size"):
        hands[name] = np.nan
    hands["clarity"] = 1
    frames = extract_sign_frames(track)
    for index, detections in zip(stroke.frames, landmarks, strict=True):
        detections = detections[np.isfinite(detections[:, 0, 0])]
        centres = (detections[..., :2].min(1) + detections[..., :2].max(1)) / 2
        costs = np.nan_to_num(np.linalg.norm(centres[:, None] - frames.boxes[index, :, :2], axis=-1), nan=1e4)
        for row, hand in zip(*linear_sum_assignment(costs), strict=True):
            record = hands[index, hand]
            record["x"], record["y"], record["size"] = *centres[row], np.ptp(detections[row, :, :2], axis=0).max()
            record["keypoints"] = detections[row]
    frames = extract_sign_frames(replace(track, hands=hands))
    is_seen = frames.weights[stroke.frames].any(0)
    if not is_seen.any():
        return None
    dominant = stroke.dominant if is_seen[stroke.dominant] else 1 - stroke.dominant
    return extract_template(frames, Stroke(stroke.frames, dominant, stroke.is_two_handed and is_seen.all()))


def report_mediapipe():
    """The matcher on MediaPipe's landmarks of our strokes, among `--glosses` glosses."""
    gallery_items, query_items = load_clips()
    clips = [item[0] for item in gallery_items]
    parameters = fit_matching_parameters(make_retrieval_tasks(clips, make_templates(gallery_items, False), LANDMARKS))
    glosses = sorted({row["gloss"] for row in LOOKUP_ROWS})
    glosses = random.Random(0).sample(glosses, OPTIONS.glosses) if OPTIONS.glosses else {clip.gloss for clip in clips}
    gallery_items = [item for item in gallery_items if item[0].gloss in glosses]
    query_items = [item for item in query_items if item[0] in LOOKUP_ROWS and item[0]["gloss"] in glosses]
    items, directory = gallery_items + query_items, OPTIONS.work / "mediapipe"
    directory.mkdir(exist_ok=True)
    paths = [
        directory / f"{track.path.parent.name}-{track.path.stem}-{stroke.frames.start}-{stroke.frames.stop}.npy"
        for _, track, stroke in items
    ]
    requests = [
        (str(track.path), stroke.frames.start, stroke.frames.stop, str(path))
        for (_, track, stroke), path in zip(items, paths, strict=True)
    ]
    (directory / "requests.json").write_text(json.dumps(requests))
    subprocess.run(
        [OPTIONS.peer, Path(__file__).with_name("sign_landmarks.py"), directory / "requests.json"], check=True
    )
    ours = make_templates(items, False)
    theirs = [substitute_landmarks(*item[1:], np.load(path)) for item, path in zip(items, paths, strict=True)]
    query_count, table = sum(row["gloss"] in glosses for row in LOOKUP_ROWS), {}
    for name, templates, matching in (
        ("MediaPipe's landmarks and movement", theirs, parameters),
        ("Our keypoints and movement", ours, parameters),
        ("Our descriptor, keypoints and movement", ours, MATCHING_PARAMETERS),
    ):
        pairs = [(item[0], template) for item, template in zip(items, templates, strict=True)]
        gallery, queries = (
            zip(*(pair for pair in part if pair[1]), strict=True)
            for part in (pairs[: len(gallery_items)], pairs[len(gallery_items) :])
        )
        table[name] = compute_accuracies(*gallery, *queries, matching, query_count)
    print(f"{query_count} queries among {len(glosses)} glosses")
    print_table(["Features", "Top 1", "Top 5", "Top 10"], table)


REPORTS = {
    "scores": report_scores,
    "description": report_description,
    "joined": report_joined,
    "fusion": report_fusion,
    "mediapipe": report_mediapipe,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reports", nargs="+", choices=REPORTS)
    parser.add_argument("--work", type=Path, default=Path("build/recipes"), help="the directory of cached tracks")
    parser.add_argument("--peer", default="python", help="a Python with mediapipe 0.10.21")
    parser.add_argument("--glosses", type=int, help="the size of a random subset of the queries' glosses")
    OPTIONS = parser.parse_args()
    for report in OPTIONS.reports:
        REPORTS[report]()
