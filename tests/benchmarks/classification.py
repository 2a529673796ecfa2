"""Calibration, signer adaptation, and the shapes beyond the letters.

    ./dev run python tests/benchmarks/classification.py

The adaptations made here are discarded. A photo in which no hand is found is left out.
"""

from dataclasses import replace
from itertools import islice

import numpy as np
from eval_cache import load_photos
from eval_data import EVAL_DIRECTORY, SCORER, SHARED_DIRECTORY

from handshape import Frame, Profile, Settings, open_media, track_frames
from handshape.inventory import get_canonical_label
from handshape.training.examples import evaluate_adaptation_from_frames
from recipes.datasets import augmentation, renders
from recipes.render import handshapes, poses
from recipes.render.signer import sample_signer
from recipes.render.signs import SIGN_VARIANTS

RENDERS_PER_SHAPE = 20


def get_topmost_hand(state):
    return min((side.hand for side in state.states if side.hand), key=lambda hand: hand.box.y, default=None)


def measure_calibration():
    photos, classifier = load_photos("eval"), Settings(shapes="asl").classifier
    probabilities = classifier.predict_probabilities(photos.descriptors)[:, :-1]
    confidences, is_correct = (
        probabilities.max(1),
        np.array(classifier.shapes)[probabilities.argmax(1)] == photos.labels,
    )
    bins = np.digitize(confidences, [0.5, 0.7, 0.9])
    for in_bin in (bins == index for index in np.unique(bins)):
        print(
            f"Confidence {confidences[in_bin].mean():.2f}: accuracy {is_correct[in_bin].mean():.2f}, of {in_bin.sum()}"
        )


def measure_adaptation():
    """Adapt to each signer of `letter-clips` on every second clip, and test on the rest."""
    rows = SCORER["read_rows"](EVAL_DIRECTORY / "letter-clips.csv")
    for signer in sorted({(row["set"], row["signer"]) for row in rows}):
        signer_rows = [row for row in rows if (row["set"], row["signer"]) == signer]
        clips = [list(islice(open_media(EVAL_DIRECTORY / row["file"]).frames(), 15, 45)) for row in signer_rows]
        matrix = evaluate_adaptation_from_frames((frame for clip in clips[::2] for frame in clip), Settings()).matrix
        figures = []
        for profile in (Profile(), Profile(adaptation=matrix)):
            results = [
                (hand.energy, hand.label == get_canonical_label(row["handshape"]))
                for row, clip in zip(signer_rows[1::2], clips[1::2], strict=True)
                for state in track_frames(clip, "live", Settings(shapes="asl", profile=profile))
                if (hand := get_topmost_hand(state))
            ]
            figures.append("energy {:.4f}, frame accuracy {:.1%}".format(*np.mean(results, axis=0)))
        print(f"Adapting to {'/'.join(signer)}, aspect {matrix[1, 1] / matrix[0, 0]:.3f}:", " -> ".join(figures))


def measure_rendered_shapes(random):
    """Track renders of new signers in new poses, in front of the top corners of the `letter-stills` photos."""
    paths = sorted(EVAL_DIRECTORY.glob("letter-stills/[wu]*/*"))[::5]
    photos = [next(open_media(path).frames()).picture for path in paths]
    corners = [image[: len(image) // 3, : len(image) // 3] for photo in photos for image in (photo, photo[:, ::-1])]
    assets, settings = renders.load_signer_assets(SHARED_DIRECTORY / "data/train"), Settings()

    def classify_arm(arm):
        layer = renders.render_embedding_crop(sample_signer(assets, random), arm, True, random)["layers"]
        image = augmentation.alpha_composite(layer, augmentation.sample_background(corners, len(layer), random))
        (state,) = track_frames([Frame(image)], "live", settings)
        return hand.label if (hand := get_topmost_hand(state)) else None

    accuracies = {
        name: np.mean(
            [
                classify_arm(poses.sample_spelling_arm(name, random, variation_seed=1)) == name
                for _ in range(RENDERS_PER_SHAPE)
            ]
        )
        for name in SIGN_VARIANTS
    }
    worst = ", ".join(f"{name} {accuracies[name]:.0%}" for name in sorted(accuracies, key=accuracies.get)[:4])
    print(f"The {len(accuracies)} other shapes, rendered: {np.mean([*accuracies.values()]):.1%}; worst: {worst}")
    background_arms = [
        replace(poses.sample_spelling_arm("A", random), angles=handshapes.sample_background_angles(random))
        for _ in range(5 * RENDERS_PER_SHAPE)
    ]
    print(f"Hands of no shape that get no label: {np.mean([not classify_arm(arm) for arm in background_arms]):.1%}")


if __name__ == "__main__":
    measure_calibration()
    measure_rendered_shapes(np.random.default_rng(2027))
    measure_adaptation()
