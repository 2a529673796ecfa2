"""The computations that a session sends to worker threads. A request is a snapshot, and holds no Qt object."""

from dataclasses import dataclass

from handshape.annotation.eaf import Eaf
from handshape.annotation.label_index import LabelIndex
from handshape.annotation.lexicon import Lexicon
from handshape.annotation.model import Annotation
from handshape.annotation.ranking import LabelRanker
from handshape.annotation.suggestions import propose_annotations
from handshape.annotation.tier_mapping import TierMapping
from handshape.annotation.track_features import TrackFeatures
from handshape.classification.scores import LabelScore
from handshape.config.settings import Settings
from handshape.elan.time_map import FrameTimeMap
from handshape.geometry import Side
from handshape.results.track import Track


@dataclass(frozen=True)
class ProposalResult:
    request_id: int
    ranker: LabelRanker
    proposals: list[Annotation]


@dataclass(frozen=True)
class ProposalRequest:
    """Segment `track`, and propose a suggestion for each segment."""

    request_id: int
    track: Track
    time_map: FrameTimeMap
    settings: Settings
    label_indices: dict[Side, LabelIndex]
    lexicon: Lexicon
    eaf: Eaf
    tier_mapping: TierMapping

    def run(self) -> ProposalResult:
        ranker = LabelRanker(TrackFeatures(self.track, self.time_map), self.settings, self.label_indices, self.lexicon)
        return ProposalResult(self.request_id, ranker, propose_annotations(ranker, self.eaf, self.tier_mapping))


@dataclass(frozen=True)
class RankingResult:
    """`scores[i]` are the ranked labels of `suggestions[i]`. `flagged_ids` depart from the lexicon."""

    request_id: int
    ranker: LabelRanker
    suggestions: list[Annotation]
    scores: list[tuple[LabelScore, ...]]
    flagged_ids: set[str]


@dataclass(frozen=True)
class RankingRequest:
    """Rank the labels of the suggestions among `annotations` again, and check them all against the lexicon."""

    request_id: int
    ranker: LabelRanker
    annotations: list[Annotation]

    def run(self) -> RankingResult:
        ranker, suggestions = self.ranker, [annotation for annotation in self.annotations if annotation.is_suggestion]
        checks = {annotation.id: ranker.check_lexicon(annotation) for annotation in self.annotations}
        flagged_ids = {annotation_id for annotation_id, check in checks.items() if check and check.is_flagged}
        return RankingResult(self.request_id, ranker, suggestions, ranker.rank_labels(suggestions), flagged_ids)
