"""A user's profile: labelled example hands, a signer adaptation, and optionally an Aff-SAM trained on the examples.

Examples are stored as images, so that a profile outlives the networks. Their descriptors are stored
too, only as a cache, under the digest of the embedder that computed them.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike, fsencode
from pathlib import Path

import cv2
import numpy as np
from platformdirs import user_data_path

from handshape.affsam.model import AffSam
from handshape.config.descriptor_cache import DESCRIPTOR_CACHE
from handshape.errors import HandshapeError
from handshape.geometry import Box, Side
from handshape.inventory import normalize_label, validate_label
from handshape.networks.crops import extract_crop, get_crop_to_image
from handshape.networks.embedder import Embedder
from handshape.storage.files import (
    check_output,
    is_archive_of_kind,
    load_arrays,
    lock_file,
    make_directory,
    save_arrays,
)

FORMAT_KIND, FORMAT_VERSION = "handshape profile", 2
SUFFIX, DEFAULT_PROFILE_NAME = ".profile", "default"
CROP_SIZE, EXAMPLE_CROP_SCALE = 160, 2.0  # of a new example, in pixels and in hand sizes
ADAPTATION_KEY = "adaptation"
"""The key of the examples that were enrolled together with the profile's adaptation."""
DESCRIPTORS_PREFIX = "described-"
JPEG_SIGNATURE = b"\xff\xd8"


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled hand, as the JPEG of a square crop, mirrored to be a right hand.

    `source` is text for display. `key` identifies what enrolled the example, such as one annotation.
    The crop is `crop_size` pixels and `crop_scale` hand sizes wide. Frames of one segment share a `group`.
    """

    label: str
    jpeg: bytes
    source: str = ""
    key: str = ""
    crop_size: int = CROP_SIZE
    crop_scale: float = EXAMPLE_CROP_SCALE
    group: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", validate_label(normalize_label(self.label)))
        object.__setattr__(self, "source", fsencode(self.source).decode(errors="backslashreplace"))

    @cached_property
    def id(self) -> str:
        """A digest of the image and `key`: the same hand, taught again under the same key, replaces its label."""
        return hashlib.sha256(self.jpeg + self.key.encode(errors="backslashreplace")).hexdigest()[:10]

    @property
    def image(self) -> np.ndarray:
        """The crop as RGB uint8, in which the hand is at `box`."""
        image = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        if image is None:
            raise HandshapeError(f"the image of the profile's example {self.id} ({self.label}) cannot be decoded")
        return image

    @property
    def is_posed(self) -> bool:
        """False for the example of an annotation."""
        return self.key in ("", ADAPTATION_KEY)

    @property
    def box(self) -> Box:
        centre = (self.crop_size - 1) / 2
        return Box(centre, centre, self.crop_size / self.crop_scale)


def get_descriptors(example: Example, embedder: Embedder) -> np.ndarray:
    """Return the descriptors (views, d) of an example, computing them unless they are cached."""
    if (descriptors := DESCRIPTOR_CACHE.get_entries(example).get(embedder.digest)) is None:
        views = embedder.embed_views(example.image, example.box, Side.RIGHT)
        descriptors = np.array([view.descriptor for view in views], np.float16)
        DESCRIPTOR_CACHE.set_entry(example, embedder.digest, descriptors)
    return descriptors


def example_at(picture: np.ndarray, box: Box, side: Side, label: str, source: str = "", key: str = "") -> Example:
    """Return an example of the hand in `box` of the RGB image `picture`.

    `side` is the side that the hand appears to be: see `Settings.to_image_side`.
    """
    crop_to_image = get_crop_to_image(box, Side(side) is Side.LEFT, CROP_SIZE, EXAMPLE_CROP_SCALE)
    crop = extract_crop(picture, crop_to_image, CROP_SIZE, CROP_SIZE)
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(crop, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 95])
    return Example(label, jpeg.tobytes(), source, key)


def group_examples(examples: Sequence[Example]) -> list[Example]:
    """Return the examples, marked as frames of one segment."""
    return [replace(example, group=examples[0].id) for example in examples]


def _migrate_format_1(arrays: dict[str, np.ndarray]) -> None:
    """Add the arrays that format 1 lacks. It had one crop geometry, and only `sources` recorded their origin."""
    sources = arrays["sources"]
    is_annotation = [bool(re.search(r" hand, [-0-9.]+ to [-0-9.]+ s$", str(source))) for source in sources]
    arrays["keys"] = np.where(sources == "live: adapting", ADAPTATION_KEY, np.where(is_annotation, sources, ""))
    arrays["groups"] = np.array([re.sub(r" at [0-9.]+ s$", "", str(source)) for source in sources], str)
    arrays["crop_sizes"], arrays["crop_spans"] = np.full(len(sources), 160), np.full(len(sources), 2.0)


def _read_examples(arrays: dict[str, np.ndarray]) -> tuple[Example, ...]:
    """Raise `ValueError` or `TypeError` if the arrays are inconsistent."""
    if "keys" not in arrays:
        _migrate_format_1(arrays)
    *chunks, remainder = np.split(arrays["jpegs"], np.cumsum(arrays["lengths"]))
    if len(remainder) or [len(chunk) for chunk in chunks] != arrays["lengths"].tolist():
        raise ValueError("'lengths' does not match 'jpegs'")
    labels, sources, keys, groups = (map(str, arrays[name]) for name in ("labels", "sources", "keys", "groups"))
    sizes, spans = map(int, arrays["crop_sizes"]), map(float, arrays["crop_spans"])
    rows = zip(labels, map(np.ndarray.tobytes, chunks), sources, keys, sizes, spans, groups, strict=True)
    examples = tuple(Example(*row) for row in rows)
    for example in examples:
        if not (example.jpeg.startswith(JPEG_SIGNATURE) and example.crop_size > 0 and 0 < example.crop_scale < np.inf):
            raise ValueError(f"the image of example {example.id} is invalid")
    for name, descriptors in arrays.items():
        # Invalid cached descriptors are computed again.
        is_cache = name.startswith(DESCRIPTORS_PREFIX) and descriptors.ndim == 3 and len(descriptors) == len(examples)
        if is_cache and np.isfinite(descriptors).all():
            for example, views in zip(examples, descriptors, strict=True):
                DESCRIPTOR_CACHE.set_entry(example, name.removeprefix(DESCRIPTORS_PREFIX), views)
    return examples


def _read_models(arrays: dict[str, np.ndarray]) -> tuple[np.ndarray | None, AffSam | None]:
    """Return the adaptation and the Aff-SAM. Raise `ValueError` or `TypeError` if either is malformed."""
    adaptation = arrays.get("adaptation")
    if adaptation is not None and not (adaptation.shape == (2, 2) and 0 < np.linalg.det(adaptation) < np.inf):
        raise ValueError("'adaptation' is not an invertible 2x2 matrix")
    affsam = AffSam.from_arrays(arrays) if arrays.keys() & {"mean", "eigenimages"} else None
    if affsam and affsam.eigenimages.shape != (len(affsam.standard_deviations), *affsam.mean.shape):
        raise ValueError("'eigenimages' does not match 'spreads' and 'mean'")
    return adaptation, affsam


@dataclass(frozen=True, eq=False)
class Profile:
    """`adaptation` (2, 2) is the linear map from the model's proportions to those of the signer's hand.

    A profile with an `affsam` was made by training, and classifies only its own labels. That model was trained on the
    examples in `training_ids`, under `Models.segmentation_digest` equal to `segmentation_digest`.
    """

    examples: tuple[Example, ...] = ()
    adaptation: np.ndarray | None = None
    affsam: AffSam | None = None
    training_ids: frozenset[str] = frozenset()
    segmentation_digest: str = ""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(example.label for example in self.examples))

    def with_examples(self, examples: Iterable[Example]) -> "Profile":
        return replace(self, examples=tuple({example.id: example for example in (*self.examples, *examples)}.values()))

    def without_examples(self, ids: Iterable[str]) -> "Profile":
        removed_ids = set(ids)
        return replace(self, examples=tuple(example for example in self.examples if example.id not in removed_ids))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Profile":
        arrays = load_arrays(Path(path), FORMAT_KIND, FORMAT_VERSION)
        try:
            examples, (adaptation, affsam) = _read_examples(arrays), _read_models(arrays)
            # Format 1 records neither of these.
            training_ids = arrays.get("training_ids", [example.id for example in examples] if affsam else [])
            segmentation_digest = str(arrays.get("segmentation_digest", ""))
            return cls(examples, adaptation, affsam, frozenset(map(str, training_ids)), segmentation_digest)
        except (ValueError, TypeError, OverflowError, IndexError) as error:
            raise HandshapeError(f"{path}: is a damaged {FORMAT_KIND} file: {error}") from error

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the profile. An existing file that is not a profile is replaced only with `overwrite`."""
        path, examples = Path(path), self.examples
        entries = [DESCRIPTOR_CACHE.get_entries(example) for example in examples]
        digests = set.intersection(*map(set, entries)) if entries else set()
        make_directory(path.parent)
        with lock_file(path):
            check_output(path, lambda existing: is_archive_of_kind(existing, FORMAT_KIND), overwrite)
            save_arrays(
                path,
                FORMAT_KIND,
                FORMAT_VERSION,
                labels=np.array([example.label for example in examples], str),
                sources=np.array([example.source for example in examples], str),
                keys=np.array([example.key for example in examples], str),
                groups=np.array([example.group for example in examples], str),
                crop_sizes=np.array([example.crop_size for example in examples], int),
                crop_spans=np.array([example.crop_scale for example in examples], float),
                jpegs=np.frombuffer(b"".join(example.jpeg for example in examples), np.uint8),
                lengths=np.array([len(example.jpeg) for example in examples], int),
                training_ids=np.array(sorted(self.training_ids), str),
                segmentation_digest=self.segmentation_digest,
                **{DESCRIPTORS_PREFIX + digest: np.array([entry[digest] for entry in entries]) for digest in digests},
                **({} if self.adaptation is None else {"adaptation": self.adaptation}),
                **({} if self.affsam is None else self.affsam.to_arrays()),
            )

    def save_changes(self, path: str | PathLike[str], since: "Profile") -> "Profile":
        """Apply to the file the changes from `since` to this profile, keeping what other writers stored meanwhile."""
        old_labels = {example.id: example.label for example in since.examples}
        make_directory(Path(path).parent)
        with lock_file(Path(path)):
            stored = Profile.load(path) if Path(path).exists() else since
            merged = stored.without_examples(old_labels.keys() - {example.id for example in self.examples})
            merged = merged.with_examples(new for new in self.examples if old_labels.get(new.id) != new.label)
            if self.adaptation is not since.adaptation:
                merged = replace(merged, adaptation=self.adaptation)
            merged.save(path)
        return merged


def profile_path(name: str = DEFAULT_PROFILE_NAME) -> Path:
    """Return `name` as a path if it ends in `.profile`, or else that profile's path in the user's data directory."""
    if name.lower().endswith(SUFFIX):
        return Path(name)
    if not name or Path(name).name != name:
        raise HandshapeError(f"{name!r} is neither a profile's name nor a file that ends in {SUFFIX}")
    return user_data_path("handshape", appauthor=False) / "profiles" / f"{name}{SUFFIX}"
