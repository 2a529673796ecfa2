"""Groups and orders the gallery's items."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from handshape.annotation.model import Annotation
from handshape.annotation.track_features import SegmentSummary
from handshape.inventory import normalize_label
from handshape.temporal.clustering import cluster_descriptors, compute_leave_one_out_distances, find_outliers
from handshape_app.gui.annotator.session import AnnotationSession

MAX_SIMILAR_ITEMS = 200


class GalleryItem(NamedTuple):
    session: AnnotationSession
    annotation: Annotation
    summary: SegmentSummary
    is_outlier: bool = False

    @property
    def gloss(self) -> str:
        return self.session.document.get_gloss(self.annotation)

    @property
    def key(self) -> tuple[AnnotationSession, str]:
        """Identifies the item across changes of its label."""
        return self.session, self.annotation.id


STATUS_FILTERS: dict[str, Callable[[GalleryItem], bool]] = {
    "All": lambda item: True,
    "Pending": lambda item: item.annotation.is_pending,
    "Decided": lambda item: not item.annotation.is_pending,
    "Unlike the lexicon": lambda item: item.session.is_flagged(item.annotation),
}


class GalleryGroup(NamedTuple):
    name: str
    items: list[GalleryItem]

    @property
    def count_texts(self) -> list[str]:
        pending_count = sum(item.annotation.is_pending for item in self.items)
        return [f"{len(self.items):,} in all", f"{pending_count:,} to go" if pending_count else "all decided"]


def collect_gallery_items(sessions: Iterable[AnnotationSession]) -> list[GalleryItem]:
    """Return an item for every visible annotation in which the hand was detected."""
    return [
        GalleryItem(session, annotation, summary)
        for session in sessions
        if session.features
        for annotation in session.get_all_visible_annotations()
        if (summary := session.features.summarize(annotation))
    ]


def filter_items(items: Iterable[GalleryItem], query: str, status: str) -> list[GalleryItem]:
    """Return the items of a `status` in `STATUS_FILTERS` that match every word of `query`.

    A word matches an item's label, hand or field exactly, or a part of its gloss or file name.
    """
    words = normalize_label(query).casefold().split()

    def is_match(item: GalleryItem) -> bool:
        annotation = item.annotation
        names = (
            *annotation.top_label.casefold().replace("/", " ").split(),
            annotation.top_label.casefold(),
            *annotation.role,
        )
        text = f"{item.gloss} {item.session.document.path.stem}".casefold()
        return all(word in names or (len(word) > 1 and word in text) for word in words)

    return [item for item in items if STATUS_FILTERS[status](item) and (not words or is_match(item))]


def _stack_descriptors(items: Sequence[GalleryItem]) -> np.ndarray:
    """Return the unit descriptors, (items, dimensions)."""
    return np.array([item.summary.descriptor for item in items])


def _make_group(name: str, items: list[GalleryItem]) -> GalleryGroup:
    """Order `items` by decreasing distance from the rest, so that outliers are visible without scrolling."""
    distances = compute_leave_one_out_distances(_stack_descriptors(items))
    is_outlier, order = find_outliers(distances).tolist(), np.argsort(-distances, kind="stable").tolist()
    return GalleryGroup(name, [items[index]._replace(is_outlier=is_outlier[index]) for index in order])


def _group_by_name(items: Sequence[GalleryItem], get_name: Callable[[GalleryItem], str]) -> list[GalleryGroup]:
    items_by_name = defaultdict(list)
    for item in items:
        items_by_name[get_name(item)].append(item)
    return [_make_group(name, items_by_name[name]) for name in sorted(items_by_name)]


def group_by_label(items: Sequence[GalleryItem]) -> list[GalleryGroup]:
    return _group_by_name(items, lambda item: item.annotation.top_label or "No label")


def group_by_gloss(items: Sequence[GalleryItem]) -> list[GalleryGroup]:
    return _group_by_name(items, lambda item: item.gloss or "No gloss")


def group_by_similarity(items: Sequence[GalleryItem]) -> list[GalleryGroup]:
    """Return clusters, largest first, each named by its three most frequent labels."""
    if not items:
        return []
    clusters = defaultdict(list)
    for item, cluster_index in zip(items, cluster_descriptors(_stack_descriptors(items)).tolist(), strict=True):
        clusters[cluster_index].append(item)
    groups = []
    for members in sorted(clusters.values(), key=len, reverse=True):
        label_counts = Counter(item.annotation.top_label or "no label" for item in members)
        groups.append(_make_group(", ".join(label for label, _ in label_counts.most_common(3)), members))
    return groups


def rank_by_similarity(items: Sequence[GalleryItem], descriptor: np.ndarray) -> list[GalleryGroup]:
    """Return one group of at most `MAX_SIMILAR_ITEMS`, by decreasing cosine similarity to `descriptor`."""
    order = np.argsort(-_stack_descriptors(items) @ descriptor, kind="stable").tolist() if items else []
    return [GalleryGroup("Most similar", [items[index] for index in order[:MAX_SIMILAR_ITEMS]])]
