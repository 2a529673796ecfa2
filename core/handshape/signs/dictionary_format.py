"""The sign dictionary's file: a versioned archive of arrays. docs/signs.md lists them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from handshape.config.profiles import JPEG_SIGNATURE
from handshape.errors import HandshapeError
from handshape.results.state import KEYPOINT_COUNT
from handshape.signs.entries import HandCrop, SignEntry
from handshape.signs.templates import STEP_COUNT, SignTemplate
from handshape.storage.files import is_archive_of_kind, load_arrays, save_arrays

FORMAT_KIND, FORMAT_VERSION = "handshape sign dictionary", 1
DESCRIPTOR_QUANTUM, KEYPOINT_QUANTUM = 1 / 127, 1 / 100


def is_dictionary_file(path: Path) -> bool:
    return is_archive_of_kind(path, FORMAT_KIND)


def _quantize(values: list[np.ndarray], quantum: float) -> np.ndarray:
    return np.clip(np.round(np.array(values) / quantum), -127, 127).astype(np.int8)


def write_entries(path: Path, entries: Sequence[SignEntry], embedder_digest: str) -> None:
    """Write `entries`, whose descriptors come from the embedder with `embedder_digest`."""
    templates = [entry.template for entry in entries]
    crops = [crop for entry in entries for crop in entry.crops]
    save_arrays(
        path,
        FORMAT_KIND,
        FORMAT_VERSION,
        embedder=embedder_digest,
        glosses=np.array([entry.gloss for entry in entries], str),
        sources=np.array([entry.source for entry in entries], str),
        distance_offsets=np.array([entry.distance_offset for entry in entries], np.float32),
        hand_counts=np.array([template.hand_count for template in templates], np.int8),
        hand_counts_known=np.array([template.is_hand_count_known for template in templates], bool),
        positions=np.array([template.positions for template in templates], np.float16),
        keypoints=_quantize([template.keypoints for template in templates], KEYPOINT_QUANTUM),
        descriptors=_quantize([template.descriptors for template in templates], DESCRIPTOR_QUANTUM),
        crop_counts=np.array([len(entry.crops) for entry in entries], int),
        crop_roles=np.array([crop.role for crop in crops], np.int8),
        crop_steps=np.array([crop.step for crop in crops], np.float32),
        crop_scales=np.array([crop.scale for crop in crops], np.float32),
        crop_lengths=np.array([len(crop.jpeg) for crop in crops], int),
        crop_jpegs=np.frombuffer(b"".join(crop.jpeg for crop in crops), np.uint8),
    )


def _split(values: Sequence, lengths: np.ndarray, name: str) -> list:
    """Split `values` into consecutive parts. Raise `ValueError` unless the `lengths`, called `name`, cover them."""
    if (lengths < 0).any() or lengths.sum() != len(values):
        raise ValueError(f"{name!r} does not match its data")
    return [
        values[stop - length : stop] for length, stop in zip(lengths.tolist(), lengths.cumsum().tolist(), strict=True)
    ]


def _read_templates(arrays: dict[str, np.ndarray]) -> list[SignTemplate]:
    positions = arrays["positions"].astype(np.float32)
    keypoints = arrays["keypoints"].astype(np.float32) * KEYPOINT_QUANTUM
    descriptors = arrays["descriptors"].astype(np.float32) * DESCRIPTOR_QUANTUM
    for name, values, shape in (
        ("positions", positions, (2,)),
        ("keypoints", keypoints, (KEYPOINT_COUNT, 3)),
        ("descriptors", descriptors, descriptors.shape[-1:]),
    ):
        if len(values) and not (values.shape[1:] == (STEP_COUNT, 2, *shape) and np.isfinite(values).all()):
            raise ValueError(f"{name!r} has the shape {values.shape}, or values that are not finite")
    if not np.isin(arrays["hand_counts"], (1, 2)).all():
        raise ValueError("'hand_counts' has a value other than 1 and 2")
    counts, are_known = map(int, arrays["hand_counts"]), map(bool, arrays["hand_counts_known"])
    return [SignTemplate(*row) for row in zip(positions, keypoints, descriptors, counts, are_known, strict=True)]


def _read_entries(arrays: dict[str, np.ndarray]) -> list[SignEntry]:
    """Raise `ValueError` or `TypeError` if the arrays are inconsistent."""
    jpegs = _split(arrays["crop_jpegs"].tobytes(), arrays["crop_lengths"], "crop_lengths")
    roles, steps, scales = (arrays[name].tolist() for name in ("crop_roles", "crop_steps", "crop_scales"))
    crops = tuple(HandCrop(*row) for row in zip(roles, steps, jpegs, scales, strict=True))
    if not all(
        crop.jpeg.startswith(JPEG_SIGNATURE) and 0 <= crop.step < STEP_COUNT and crop.scale > 0 for crop in crops
    ):
        raise ValueError("a crop is invalid")
    glosses, sources = map(str, arrays["glosses"]), map(str, arrays["sources"])
    if not np.isfinite(offsets := arrays["distance_offsets"]).all():
        raise ValueError("'distance_offsets' has values that are not finite")
    crop_groups = _split(crops, arrays["crop_counts"], "crop_counts")
    rows = zip(glosses, _read_templates(arrays), sources, crop_groups, map(float, offsets), strict=True)
    try:
        entries = [SignEntry(*row) for row in rows]
    except HandshapeError as error:
        raise ValueError(error) from error
    for entry in entries:
        if entry.crops and {crop.role for crop in entry.crops} != set(range(entry.template.hand_count)):
            raise ValueError(f"the crops of {entry.gloss!r} do not match its hands")
    return entries


def read_entries(path: Path) -> tuple[list[SignEntry], str]:
    """Return a file's entries and its embedder's digest. Raise `HandshapeError` if it is unreadable or damaged."""
    try:
        arrays = load_arrays(path, FORMAT_KIND, FORMAT_VERSION)
    except OSError as error:
        raise HandshapeError(f"{path}: cannot be read: {error.strerror or error}") from error
    try:
        return _read_entries(arrays), str(arrays["embedder"])
    except (ValueError, TypeError, IndexError) as error:
        raise HandshapeError(f"{path}: is a damaged {FORMAT_KIND} file: {error}") from error
