"""Segments, describes and looks up the signs of a track."""

from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape.results.track import Track
from handshape.signs.articulation import classify_location, is_symmetrical
from handshape.signs.dictionary import SignDictionary
from handshape.signs.frames import SIDES, extract_sign_frames
from handshape.signs.handshapes import make_sign_hand, observe_hand
from handshape.signs.model import Sign, SignHand, SignType
from handshape.signs.phonology import get_phonology
from handshape.signs.segmentation import SignSegmenter, Stroke
from handshape.signs.templates import extract_template

MIN_SAME_SHAPE_PROBABILITY = 0.6


class SignAnalyzer:
    """Immutable, and safe to share between threads. Without a `dictionary`, signs are not looked up."""

    def __init__(self, track: Track, dictionary: SignDictionary | None = None) -> None:
        if not len(track):
            raise HandshapeError(f"{track.path}: the track has no frames")
        self._dictionary = dictionary or SignDictionary()
        self._dictionary.check_settings(track.settings)
        self.frames = extract_sign_frames(track)
        self.segmenter = SignSegmenter(self.frames)
        self._settings = track.settings

    def find_signs(self) -> list[Sign]:
        """Return every sign of the track, in time order."""
        return [sign for stroke in self.segmenter.find_strokes() if (sign := self.describe_stroke(stroke))]

    def describe_interval(self, frames: range, dominant: Side | None = None) -> Sign | None:
        """Return the one sign in `frames`, which may include rest and transitions, or None if no hand is in view.

        With `dominant`, that hand is the dominant one, and must be in view.
        """
        stroke = self.segmenter.find_stroke(self._clip(frames), None if dominant is None else SIDES.index(dominant))
        return self.describe_stroke(stroke) if stroke else None

    def describe_hand(self, frames: range, side: Side) -> SignHand | None:
        """Return a hand's shapes over exactly `frames`, active or not, or None if it is never in view."""
        classifier = self._settings.classifier
        if (observation := observe_hand(self.frames, self._clip(frames), SIDES.index(side), classifier)) is None:
            return None
        posterior = get_phonology(classifier.shapes).compute_pair_posterior(observation.evidence)
        return make_sign_hand(self.frames, observation, posterior, classifier.shapes)

    def describe_stroke(self, stroke: Stroke) -> Sign | None:
        """Describe and look up a stroke. Return None if its dominant hand is never in view."""
        frames, classifier = self.frames, self._settings.classifier
        phonology = get_phonology(classifier.shapes)
        if (dominant := observe_hand(frames, stroke.frames, stroke.dominant, classifier)) is None:
            return None
        template = extract_template(frames, stroke)
        evidence, sign_type, nondominant = dominant.evidence, SignType.ONE_HANDED, None
        if stroke.is_two_handed and (other := observe_hand(frames, stroke.frames, 1 - stroke.dominant, classifier)):
            if is_symmetrical(template):
                sign_type = SignType.SYMMETRICAL
            elif phonology.compute_same_shape_probability(evidence, other.evidence) > MIN_SAME_SHAPE_PROBABILITY:
                sign_type = SignType.ASYMMETRICAL_SAME_HANDSHAPE
            else:
                sign_type = SignType.ASYMMETRICAL_DIFFERENT_HANDSHAPE
            if sign_type is SignType.ASYMMETRICAL_DIFFERENT_HANDSHAPE:
                other_evidence = phonology.constrain_passive_hand(other.evidence)
            else:
                other_evidence = phonology.fuse_hands(other.evidence, evidence)
                evidence = phonology.fuse_hands(evidence, other.evidence)
            nondominant = make_sign_hand(
                frames, other, phonology.compute_pair_posterior(other_evidence), classifier.shapes
            )
        posterior = phonology.compute_pair_posterior(evidence)
        features = phonology.get_features(posterior)
        return Sign(
            frames=stroke.frames,
            start_time=float(frames.boundaries[stroke.frames.start]),
            end_time=float(frames.boundaries[stroke.frames.stop]),
            dominant=make_sign_hand(frames, dominant, posterior, classifier.shapes),
            nondominant=nondominant,
            selected_fingers=features.selected_fingers,
            flexion=features.flexion,
            spread=features.spread,
            thumb_position=features.thumb_position,
            sign_type=sign_type,
            location=classify_location(template),
            template=template,
            matches=self._dictionary.look_up(template),
        )

    def _clip(self, frames: range) -> range:
        start = min(max(frames.start, 0), len(self.frames))
        return range(start, max(min(frames.stop, len(self.frames)), start))


def find_signs(track: Track, dictionary: SignDictionary | None = None) -> list[Sign]:
    """Return every sign of `track`, in time order, looked up in `dictionary` if one is given."""
    return SignAnalyzer(track, dictionary).find_signs()
