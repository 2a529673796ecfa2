"""Digests of values and of video content."""

import hashlib
from pathlib import Path

import numpy as np

DIGEST_SAMPLE_COUNT, DIGEST_SAMPLE_BYTES = 32, 2**16  # evenly spaced blocks of a video that are hashed


def compute_digest(value: object) -> str:
    """Return a digest of `repr(value)`, which must therefore be complete and deterministic."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def compute_video_digest(path: Path) -> str:
    """Return a digest of the size and sampled content, which survives a move. It takes constant time."""
    size = path.stat().st_size
    digest = hashlib.blake2b(str(size).encode(), digest_size=16)
    with path.open("rb") as file:
        for start in np.linspace(0, max(size - DIGEST_SAMPLE_BYTES, 0), DIGEST_SAMPLE_COUNT, dtype=np.int64).tolist():
            file.seek(start)
            digest.update(file.read(DIGEST_SAMPLE_BYTES))
    return digest.hexdigest()
