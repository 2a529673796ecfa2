"""Resolves the `shapes` setting to labels, and builds the classifier for them."""

from collections.abc import Sequence

from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.open_set import LabeledDescriptors
from handshape.config.models import Models
from handshape.config.profiles import Profile, get_descriptors
from handshape.errors import HandshapeError
from handshape.inventory import SHAPE_SETS, USER_SHAPE_SET, get_canonical_label, normalize_label


def resolve_label(text: str, profile: Profile) -> str:
    """Return the label that a user's `text` denotes: one of `profile`, one of the inventory, or a new one."""
    label = normalize_label(text)
    return label if profile.affsam or label in profile.labels else get_canonical_label(text)


def select_labels(shapes: str | Sequence[str], profile: Profile, models: Models) -> tuple[str, ...]:
    """Return the labels that the classifier may output. Raise `HandshapeError` if one is unknown, or there is none."""
    shipped_labels = set() if profile.affsam else set(models.dictionary.labels.tolist())
    if isinstance(shapes, str) and shapes in (*SHAPE_SETS, USER_SHAPE_SET):
        labels = [*(label for label in SHAPE_SETS.get(shapes, ()) if label in shipped_labels), *profile.labels]
    else:
        texts = shapes.split(",") if isinstance(shapes, str) else shapes
        labels = [label for text in texts if (label := resolve_label(text, profile))]
    known_labels = shipped_labels.union(profile.labels)
    if unknown_labels := [label for label in labels if label not in known_labels]:
        raise HandshapeError(f"no shape is called {unknown_labels[0]!r}; `handshape shapes` lists them")
    if not labels:
        raise HandshapeError("no shape is chosen, or none has been taught")
    return tuple(dict.fromkeys(labels))


def build_classifier(labels: Sequence[str], profile: Profile, models: Models) -> HandshapeClassifier:
    """Return a classifier of `labels`. This embeds those of the profile's examples whose descriptors are not cached."""
    user_examples = [
        LabeledDescriptors(example.label, get_descriptors(example, models.embedder), example.group, example.is_posed)
        for example in profile.examples
    ]
    return HandshapeClassifier(models.dictionary, labels, user_examples, user_shapes_only=profile.affsam is not None)
