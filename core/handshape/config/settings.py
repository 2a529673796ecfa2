"""The options that determine a track."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from importlib.metadata import version

from handshape.affsam.dynamics import Dynamics
from handshape.affsam.model import AffSam
from handshape.classification.classifier import CLASSIFIER_PARAMETERS, HandshapeClassifier
from handshape.classification.open_set import OPEN_SET_PARAMETERS
from handshape.classification.smoothing import SMOOTHING_PARAMETERS
from handshape.config import profile_model, shape_selection
from handshape.config.embedding_parameters import EMBEDDING_PARAMETERS
from handshape.config.fitting_parameters import (
    BLOCK_MATCHING_PARAMETERS,
    HIDDEN_HAND_PARAMETERS,
    OCCLUSION_PARAMETERS,
    FittingParameters,
)
from handshape.config.models import Models, load_default_models
from handshape.config.profiles import Profile
from handshape.config.propagation_parameters import PROPAGATION_PARAMETERS
from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.errors import HandshapeError
from handshape.geometry import Region, Side
from handshape.inventory import DEFAULT_SHAPE_SET
from handshape.storage.digests import compute_digest

# These affect a track, or only its labels, but are not options.
CONSTANT_PARAMETERS = (
    TRACKING_PARAMETERS,
    OCCLUSION_PARAMETERS,
    EMBEDDING_PARAMETERS,
    PROPAGATION_PARAMETERS,
    BLOCK_MATCHING_PARAMETERS,
    HIDDEN_HAND_PARAMETERS,
)
LABELING_PARAMETERS = (CLASSIFIER_PARAMETERS, OPEN_SET_PARAMETERS, SMOOTHING_PARAMETERS)
_SEPARATELY_DIGESTED_FIELDS = ("region", "models", "profile", "shapes")


@dataclass(frozen=True)
class Settings:
    """Immutable options. The properties only cache what `profile_model` and `shape_selection` derive from them.

    `mirrored` declares footage that was recorded as in a mirror. `region` is the part of the image that contains the
    signer. `shapes` selects the labels: a list of them, the set `asl` or `all` together with the labels of `profile`,
    or `taught` for the profile's alone.

    Every field is part of the cache key. One that holds parameters must therefore have a complete `repr`.
    """

    mirrored: bool = False
    region: Region | None = None
    models: Models = field(default_factory=load_default_models)
    profile: Profile = field(default_factory=Profile)
    shapes: str | Sequence[str] = DEFAULT_SHAPE_SET
    fitting: FittingParameters = field(default_factory=FittingParameters)

    def to_image_side(self, side: Side) -> Side:
        """Convert between the signer's own side and the side that the hand appears to be. Its own inverse."""
        return side.other if self.mirrored else side

    def get_bounds(self, height: int, width: int) -> Region:
        """Return the part of a `width` x `height` image in which hands are tracked."""
        image_bounds = Region(0, 0, width, height)
        bounds = image_bounds if self.region is None else image_bounds.intersect(Region(*self.region))
        if not (bounds.width and bounds.height):
            raise HandshapeError(f"the region {tuple(self.region or ())} holds none of the {width}x{height} image")
        return bounds

    def resolve_label(self, text: str) -> str:
        """Return the label that a user's `text` denotes under this profile."""
        return shape_selection.resolve_label(text, self.profile)

    @cached_property
    def affsam(self) -> AffSam:
        """The model that is fitted: the profile's or the shipped one, adapted to the signer."""
        return profile_model.load_adapted_affsam(self.profile, self.models)

    @cached_property
    def dynamics(self) -> Dynamics:
        return profile_model.scale_dynamics(self.models, self.affsam)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The labels that `shapes` selects. Unlike `classifier`, this runs no network."""
        return shape_selection.select_labels(self.shapes, self.profile, self.models)

    @cached_property
    def classifier(self) -> HandshapeClassifier:
        return shape_selection.build_classifier(self.labels, self.profile, self.models)

    @cached_property
    def model_digest(self) -> str:
        """Identifies the shipped models and the fitted Aff-SAM. Coefficients are comparable only if it is equal."""
        return compute_digest((self.models.digest, profile_model.compute_affsam_digest(self.profile, self.models)))

    @cached_property
    def tracking_fingerprint(self) -> str:
        """A digest of everything that determines a track except its labels, which `renamed` can recompute."""
        names = [option.name for option in fields(self) if option.name not in _SEPARATELY_DIGESTED_FIELDS]
        options = {name: getattr(self, name) for name in names}
        region = self.region and tuple(self.region)
        return compute_digest((version("handshape"), self.model_digest, region, options, CONSTANT_PARAMETERS))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything that determines a track."""
        examples = [(example.id, example.label, example.group, example.is_posed) for example in self.profile.examples]
        return compute_digest((self.tracking_fingerprint, self.labels, examples, LABELING_PARAMETERS))
