"""Trains a profile from a user's examples, and estimates its accuracy by leave-one-signer-out cross-validation."""

from dataclasses import dataclass

import numpy as np

from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.dictionary import BACKGROUND_LABEL
from handshape.classification.open_set import LabeledDescriptors
from handshape.config.models import Models
from handshape.config.profile_model import train_affsam
from handshape.config.profiles import Example, Profile, get_descriptors


def train_profile(examples: list[Example], models: Models) -> Profile:
    """Return a profile that has its own Aff-SAM, and classifies only the labels of `examples`."""
    profile = Profile(
        affsam=train_affsam(examples, models),
        training_ids=frozenset(example.id for example in examples),
        segmentation_digest=models.segmentation_digest,
    )
    for example in examples:
        get_descriptors(example, models.embedder)  # cached, and so saved with the profile
    return profile.with_examples(examples)


@dataclass(frozen=True, eq=False)
class CrossValidationResult:
    """`confusion_matrix` (c, c + 1) has a row per true label, a column per predicted label, and a last for no label.

    `signer_scores` maps each signer to the numbers of correctly classified clips and of all clips.
    """

    labels: list[str]
    confusion_matrix: np.ndarray
    signer_scores: dict[str, tuple[int, int]]

    @property
    def accuracy(self) -> float:
        """The unweighted mean of the signers' accuracies."""
        return float(np.mean([correct / total for correct, total in self.signer_scores.values()]))


def cross_validate(signers: dict[str, list[list[Example]]], models: Models) -> CrossValidationResult:
    """Classify each signer's clips, each a list of examples, with a classifier built from the other signers' clips."""

    def embed_clip(examples: list[Example]) -> LabeledDescriptors:
        descriptors = np.concatenate([get_descriptors(example, models.embedder) for example in examples])
        return LabeledDescriptors(examples[0].label, descriptors)

    clips_by_signer = {signer: list(map(embed_clip, clips)) for signer, clips in signers.items()}
    labels = sorted({clip.label for clips in clips_by_signer.values() for clip in clips})
    confusion_matrix, signer_scores = np.zeros((len(labels), len(labels) + 1), int), {}
    for signer, test_clips in clips_by_signer.items():
        training_clips = [clip for other, clips in clips_by_signer.items() if other != signer for clip in clips]
        training_labels = sorted({clip.label for clip in training_clips})
        classifier = HandshapeClassifier(models.dictionary, training_labels, training_clips, user_shapes_only=True)
        pairs = [(clip.label, classifier.rank_labels(clip.descriptors)[0].label) for clip in test_clips]
        for expected, predicted in pairs:
            confusion_matrix[labels.index(expected), [*labels, BACKGROUND_LABEL].index(predicted)] += 1
        signer_scores[signer] = sum(expected == predicted for expected, predicted in pairs), len(pairs)
    return CrossValidationResult(labels, confusion_matrix, signer_scores)
