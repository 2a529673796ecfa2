"""The networks and learned models that tracking needs, loaded together and checked against their manifest."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from handshape.affsam.dynamics import Dynamics
from handshape.affsam.model import AffSam
from handshape.classification.dictionary import Dictionary
from handshape.config.manifest import verify_manifest
from handshape.networks.appearance import AppearanceNetwork
from handshape.networks.detector import Detector
from handshape.networks.embedder import LIVE_CROP_SCALE, REGION_CROP_SCALE, Embedder, PoseNetwork
from handshape.networks.segmenter import Segmenter
from handshape.storage.digests import compute_digest
from handshape_resources import MODELS_DIRECTORY


@dataclass(frozen=True, eq=False)
class Models:
    """Immutable, so safe to share between trackers and threads. `file_digests` maps each file's name to its SHA-256."""

    detector: Detector
    segmenter: Segmenter
    embedder: Embedder
    live_embedder: PoseNetwork
    affsam: AffSam
    dynamics: Dynamics
    dictionary: Dictionary
    directory: Path
    file_digests: dict[str, str]

    @classmethod
    def load(cls, directory: Path) -> "Models":
        """Raise `HandshapeError` if a file in `directory` does not match the manifest there."""
        file_digests = verify_manifest(directory)
        segmenter, appearance = (
            Segmenter(directory / "segmenter.onnx"),
            AppearanceNetwork(directory / "appearance.onnx"),
        )
        digest = compute_digest([file_digests[name] for name in ("pose.onnx", "appearance.onnx")])[:16]
        full = PoseNetwork(directory / "pose.onnx", REGION_CROP_SCALE)
        live = PoseNetwork(directory / "pose-live.onnx", LIVE_CROP_SCALE)
        return cls(
            detector=Detector(directory / "detector.onnx"),
            segmenter=segmenter,
            embedder=Embedder(full, live, appearance, segmenter, digest),
            live_embedder=live,
            affsam=AffSam.load(directory / "affsam.npz"),
            dynamics=Dynamics.load(directory / "dynamics.npz"),
            dictionary=Dictionary.load(directory / "dictionary.npz"),
            directory=directory,
            file_digests=file_digests,
        )

    @cached_property
    def digest(self) -> str:
        """A digest of all the model files."""
        return compute_digest(self.file_digests)

    @cached_property
    def segmentation_digest(self) -> str:
        """A digest of the files that a profile's own Aff-SAM depends on: the segmenter, and the Aff-SAM it imitates."""
        return compute_digest((self.file_digests["segmenter.onnx"], self.file_digests["affsam.npz"]))


@cache
def load_default_models() -> Models:
    return Models.load(MODELS_DIRECTORY)
