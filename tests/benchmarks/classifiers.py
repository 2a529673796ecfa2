"""The paper's Gaussian classifier on λ, its simplified baselines, and ESRC, on the same crops.

    ./dev run python tests/benchmarks/classifiers.py

Every row but the last learns from the same labelled photos of `data/train`, and all are tested on the hands
that tracking finds in `letter-stills`. Combined features concatenate two unit vectors, the second at half weight.
"""

import cv2
import numpy as np
from eval_data import EVAL_DIRECTORY, SHARED_DIRECTORY, compute_macro_accuracy, load_stills, print_table

from handshape import Esrc, Settings, Side
from handshape.affsam.fitting import align_image, fit
from handshape.config.fitting_parameters import FittingParameters
from handshape.config.profile_model import make_unoccluded_sa_images


def normalize_rows(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def compute_mask_moments(mask):
    """Return the seven Hu moments and the area of `mask`."""
    moments = cv2.moments(mask)
    hu = cv2.HuMoments(moments).ravel()
    return [*np.sign(hu) * np.abs(hu) ** (1 / np.array([1, 2, 2, 2, 4, 3, 4])), moments["m00"]]


def extract_features(stills, settings):
    model = settings.affsam
    grid, basis = model.solver_tensors[0], model.solver_tensors[1][1:]
    segmentations = [
        settings.models.segmenter.segment(still.example.image, still.example.box, Side.RIGHT) for still in stills
    ]
    images, initial_warps = make_unoccluded_sa_images(segmentations)
    fits = [
        fit(model, image, warp, static_weight=FittingParameters.static_weight)
        for image, warp in zip(images, initial_warps, strict=True)
    ]

    def get_aligned_pixels(warps):
        return np.array(
            [(align_image(*pair, grid)[0] - model.mean).ravel() for pair in zip(images, warps, strict=True)]
        )

    upright = [np.diag([np.hypot(*warp[:2, 0])] * 2 + [0]) + np.outer(warp[:, 2], [0, 0, 1]) for warp in initial_warps]
    features = {
        "region": np.array([compute_mask_moments(segmentation.amodal_mask) for segmentation in segmentations]),
        "upright": get_aligned_pixels(upright) @ basis.T,
        "similarity": get_aligned_pixels(initial_warps) @ basis.T,
        "λ": np.array([result.coefficients for result in fits]),
        "SA": get_aligned_pixels([result.warp for result in fits]),
        "descriptor": np.array([still.descriptor for still in stills]),
    }
    return features | {
        f"+{name}": np.hstack([features["descriptor"], 0.5 * normalize_rows(features[name])]) for name in ("λ", "SA")
    }


def classify_gaussian(train, labels, queries):
    classes = np.unique(labels)
    fitted = [
        (train[labels == label].mean(0), train[labels == label].std(0) + 0.05 * train.std(0)) for label in classes
    ]
    costs = [(0.5 * ((queries - mean) / deviation) ** 2 + np.log(deviation)).sum(1) for mean, deviation in fitted]
    return classes[np.argmin(costs, axis=0)]


def classify_esrc(train, labels, queries):
    return Esrc(agreement=0.01, ridge=0.3).fit(train, labels.tolist()).predict(queries)


ROWS = {
    "Gaussian on the mask's moments": (classify_gaussian, "region"),
    "Gaussian on λ, aligned by position and scale, with no fit": (classify_gaussian, "upright"),
    "Gaussian on λ, aligned by a similarity, with no fit": (classify_gaussian, "similarity"),
    "Gaussian on the fitted λ, as in the paper": (classify_gaussian, "λ"),
    "ESRC on the fitted λ": (classify_esrc, "λ"),
    "ESRC on the aligned SA image": (classify_esrc, "SA"),
    "Gaussian on the descriptor": (classify_gaussian, "descriptor"),
    "ESRC on the descriptor": (classify_esrc, "descriptor"),
    "ESRC on the descriptor and λ": (classify_esrc, "+λ"),
    "ESRC on the descriptor and the SA image": (classify_esrc, "+SA"),
}

if __name__ == "__main__":
    settings = Settings()
    train, _ = load_stills(SHARED_DIRECTORY / "data/train/photos.csv", SHARED_DIRECTORY / "data/train", stride=3)
    tests, _ = load_stills(EVAL_DIRECTORY / "letter-stills.csv", EVAL_DIRECTORY)
    labels, truth = (np.array([still.example.label for still in stills]) for stills in (train, tests))
    train_features, queries = extract_features(train, settings), extract_features(tests, settings)
    predictions = {row: classify(train_features[kind], labels, queries[kind]) for row, (classify, kind) in ROWS.items()}
    top_classes = settings.classifier.predict_probabilities(queries["descriptor"])[:, :-1].argmax(1)
    predictions["ESRC on the descriptor, with the shipped dictionary"] = np.array(settings.classifier.shapes)[
        top_classes
    ]
    print_table(
        ["In percent", "`letter-stills`"],
        {row: [compute_macro_accuracy(tests, predicted == truth)] for row, predicted in predictions.items()},
    )
